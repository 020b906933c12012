"""Scores a model from a treebank's raw text, as the CoNLL 2018 shared task did."""

from collections.abc import Sequence

from arcsweep.annotation.blocks import read_blocks
from arcsweep.annotation.keep import Keep
from arcsweep.annotation.sentence import FORM, MISC, Sentence, surface_tokens
from arcsweep.evaluation import conll18
from arcsweep.evaluation.alignment import Text
from arcsweep.model import Model
from arcsweep.pipeline.completion import complete
from arcsweep.tokeniser import Tokeniser


def text_of(sentence: Sentence) -> str:
    """What its tokens spell, after a blank line if it opens a paragraph."""
    opens = any(line.startswith(("# newpar", "# newdoc")) for _, line in sentence.others)
    tokens = (token for token, _ in surface_tokens(sentence))
    return "\n\n" * opens + "".join(token[FORM] + " " * ("SpaceAfter=No" not in token[MISC]) for token in tokens)


def score_raw_text(model: Model, gold: Sequence[Sentence]) -> tuple[str, dict[str, float] | None]:
    """The parse as CoNLL-U, and its F1 scores. It has none if gold words hold characters that no token can."""
    sentences = list(model.tokeniser.segment(map(text_of, gold)))
    parsed = "".join(one.text for one in complete(model, sentences, Keep(), False, "the raw text"))
    return parsed, _scores(gold, list(read_blocks(parsed.split("\n"), "the parse")))


def segmentation_score(tokeniser: Tokeniser, gold: Sequence[Sentence]) -> float:
    """The F1 of words, and a tenth of that of sentences, whose errors cost a parser about so much less."""
    scores = _scores(gold, list(tokeniser.segment(map(text_of, gold))))
    return scores["Words"] + scores["Sentences"] / 10 if scores else 0


def _scores(gold: Sequence[Sentence], system: Sequence[Sentence]) -> dict[str, float] | None:
    return conll18.score(gold, system).f1 if Text.of(gold).characters == Text.of(system).characters else None
