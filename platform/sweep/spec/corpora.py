"""The corpus that a request names, split as the sweep needs it, and the treebanks that `--also` adds."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from arcsweep.annotation.seen import Seen, draw, sentence_key
from arcsweep.annotation.sentence import HEAD, Sentence
from arcsweep.conllu import read_gold, to_treebank
from arcsweep.corpora import Corpus
from arcsweep.corpora.custom import read_files
from arcsweep.corpora.downloads import Store
from arcsweep.corpora.duplicates import wording
from arcsweep.corpora.folds import cross_validated, every_sentence
from arcsweep.corpora.licence_files import licences_beside
from arcsweep.corpora.splits import HELD_OUT_SHARE, Unit, hold_out
from arcsweep.corpora.ud import read_treebank, treebank_names
from arcsweep.errors import InputError
from arcsweep.treebank import Treebank
from platform.store.home import read_corpus
from platform.sweep.spec.request import Request

FOLDS = 5  # The default for a corpus with no dev sentences of its own,
FOLDED_SIZES = range(10, 1_000)  # if it has so many distinct ones.

log = logging.getLogger(__name__)


def named_corpus(request: Request, store: Store) -> Corpus:
    if request.train:
        return read_files(request.train, request.dev, request.test, request.encoding, request.holds_out)
    return read_corpus(request.corpus or "gum-ewt", store, request.encoding, request.holds_out)


def as_swept(corpus: Corpus, request: Request) -> Corpus:
    """With the request's domains, name and folds, and no dev sentence that a trial would also learn from."""
    corpus = replace(corpus.narrowed(request.domain), name=request.corpus_name or corpus.name)
    corpus = replace(corpus, language=request.language or corpus.language)
    if request.sizes:  # A curve is drawn for the domains alone.
        dev, test = ({d: part[d] for d in corpus.domains if d in part} for part in (corpus.dev, corpus.test))
        corpus = replace(corpus, dev=dev, test=test)
    if request.holds_out == Unit.PASSAGE and len(corpus.dev) == 1:
        corpus = _divided_if_dev_is_training(corpus)
    is_small = len(set(map(wording, corpus.undivided))) in FOLDED_SIZES
    if (folds := request.folds or (FOLDS if is_small and request.may_fold else 1)) > 1:
        corpus = cross_validated(corpus, folds, request.holds_out)
    corpus.check()
    if folds > 1 or request.holds_out == Unit.SENTENCE:
        return corpus
    remedy = "Give dev sentences that training lacks."
    return without_dev_seen(corpus, _seen_in_training(corpus), "The training data holds", remedy)


def _seen_in_training(corpus: Corpus) -> Seen:
    return Seen(trained_on=[sentence_key(sentence.forms) for sentence in corpus.train])


def _divided_if_dev_is_training(corpus: Corpus) -> Corpus:
    """A dev set that is wholly in the training data can score nothing, so the corpus is split as one with none is."""
    ((domain, dev),) = corpus.dev.items()
    if unseen(dev, _seen_in_training(corpus)):
        return corpus
    log.info("The training data holds every dev sentence, so the sweep goes on as with no dev file.")
    train, held_out = hold_out(corpus.train, Path(corpus.name))
    return replace(corpus, train=train, dev={domain: held_out}, undivided=corpus.train)


def unseen(sentences: list[Sentence], seen: Seen) -> list[Sentence]:
    known = set(seen.trained_on)
    return [sentence for sentence in sentences if sentence_key(sentence.forms) not in known]


def without_dev_seen(corpus: Corpus, seen: Seen, who_saw: str, remedy: str) -> Corpus:
    """Leave sentences that were learnt from out of dev, so that they play no part in any choice.

    `who_saw` opens the messages, as in "The teacher learnt from". `remedy` is for a domain that has no sentence left.
    """
    dev = {name: unseen(part, seen) for name, part in corpus.dev.items()}
    for name, part in dev.items():
        if not _has_heads(part):
            cause = who_saw[0].lower() + who_saw[1:]
            raise InputError(f"{cause} every {name} dev sentence, so nothing could be scored fairly. {remedy}")
    counts = [f"{name} {len(whole) - len(dev[name])}" for name, whole in corpus.dev.items() if dev[name] != whole]
    if counts:
        log.info("%s some dev sentences, so no trial is scored on those: %s.", who_saw, ", ".join(counts))
    return replace(corpus, dev=dev)


def presumed_seen(corpus: Corpus) -> Seen:
    """What a model of this corpus is taken to have learnt from, if it is from before models recorded that."""
    keys = [sentence_key(sentence.forms) for sentence in corpus.undivided or corpus.train]
    return Seen(trained_on=sorted({key for key in keys if not corpus.undivided or draw(key) > HELD_OUT_SHARE}))


def _has_heads(sentences: list[Sentence]) -> bool:
    return any(word[HEAD] != "_" for sentence in sentences for word in sentence.words)


@dataclass(frozen=True)
class Related:
    bank: Treebank
    licences: dict[str, str]
    files: list[Path]  # Those that were given by their paths.

    @classmethod
    def read(cls, store: Store, request: Request, corpus: Corpus) -> Self | None:
        """All of `--also` together, less any sentence that the corpus has in any split."""
        own = {wording(one) for part in (every_sentence(corpus), *corpus.test.values()) for one in part}
        sentences, licences = list[Sentence](), dict[str, str]()
        for source in request.also:
            treebanks = [read_treebank(name, store, request.holds_out) for name in treebank_names(source)]
            found = [one for bank in treebanks for one in bank.train] or read_gold(Path(source), request.encoding)
            if not _has_heads(new := [sentence for sentence in found if wording(sentence) not in own]):
                raise InputError(f"--also: {source} has no annotated sentence that the corpus lacks. Leave it out.")
            sentences += new
            for bank in treebanks:
                licences |= bank.licences
        files = [Path(source) for source in request.also if not treebank_names(source)]
        licences |= licences_beside(files)
        return cls(to_treebank(sentences), licences, files) if sentences else None
