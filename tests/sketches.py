"""Sentences that are written on one line, for tests. They are model-written."""

from arcsweep.annotation.sentence import Sentence


def sketched(sketch):
    """Each word is `FORM/UPOS/HEAD/DEPREL`. `=LEMMA` may follow the form, and `/FEATS` and `/DEPS` the label."""
    words = []
    for number, word in enumerate(sketch.split(), 1):
        spelling, upos, head, label, feats, deps, *_ = [*word.split("/"), "_", "_"]
        form, _, lemma = spelling.partition("=")
        words.append([str(number), form, lemma or form, upos, "_", feats, head, label, deps, "_"])
    return Sentence(words)
