"""Scores a model from a treebank's raw text, as the CoNLL 2018 shared task did."""

from collections.abc import Sequence

from arcsweep.annotation.blocks import read_blocks
from arcsweep.annotation.keep import Keep
from arcsweep.annotation.sentence import FORM, MISC, Sentence, opens_paragraph, surface_tokens
from arcsweep.evaluation import conll18
from arcsweep.evaluation.alignment import Text
from arcsweep.model import Model
from arcsweep.pipeline.completion import complete
from arcsweep.tokeniser import Tokeniser
from arcsweep.tokeniser.as_written import spell_as_written
from arcsweep.tokeniser.spacing import NO_SPACE_AFTER

SENTENCE_WORTH = 0.1  # An error in the F1 of sentences costs a parser about this share of one in that of words.


def text_of(sentence: Sentence) -> str:
    """Return the text that a sentence's tokens spell, after a blank line if it opens a paragraph."""
    pieces = ["\n\n"] if opens_paragraph(sentence) else []
    for token, _ in surface_tokens(sentence):
        pieces.append(token[FORM])
        if NO_SPACE_AFTER not in token[MISC]:
            pieces.append(" ")
    return "".join(pieces)


def score_raw_text(model: Model, gold: Sequence[Sentence]) -> tuple[str, dict[str, float] | None]:
    """Tokenise and parse the text of gold sentences, and score the result.

    Returns:
        The parse as CoNLL-U, and its F1 scores by the shared task's names. The scores are None if gold words hold
        characters that no token can. Its forms keep any ligatures and invisible characters, as the gold ones do.
    """
    sentences = _segment(model.tokeniser, gold)
    completed = complete(model, sentences, Keep(), confidence=False, source="the raw text")
    parse = "".join(sentence.text for sentence in completed)
    return parse, _f1_scores(gold, list(read_blocks(parse.split("\n"), "the parse")))


def segmentation_score(tokeniser: Tokeniser, gold: Sequence[Sentence]) -> float:
    """Return the F1 of words plus `SENTENCE_WORTH` of that of sentences."""
    scores = segmentation_f1(tokeniser, gold)
    return scores["Words"] + SENTENCE_WORTH * scores["Sentences"] if scores else 0


def segmentation_f1(tokeniser: Tokeniser, gold: Sequence[Sentence]) -> dict[str, float] | None:
    """Cut the text of gold sentences, and return the scores as `score_raw_text` does."""
    return _f1_scores(gold, _segment(tokeniser, gold))


def _segment(tokeniser: Tokeniser, gold: Sequence[Sentence]) -> list[Sentence]:
    """Cut the text of gold sentences into tokens that spell it as they do, which the official scorer requires."""
    text = "".join(map(text_of, gold))
    sentences = list(tokeniser.segment([text]))
    spell_as_written(sentences, text)
    return sentences


def _f1_scores(gold: Sequence[Sentence], system: Sequence[Sentence]) -> dict[str, float] | None:
    """Return the shared task's scores, or None if the two sides do not spell the same text."""
    if Text.of(gold).characters != Text.of(system).characters:
        return None
    return conll18.score(gold, system).f1
