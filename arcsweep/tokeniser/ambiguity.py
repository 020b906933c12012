"""Finds the forms that a treebank has both as one word and as several, as French has "des"."""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

from arcsweep.annotation.plain import usual_spelling
from arcsweep.annotation.sentence import FORM, MISC, Sentence, surface_tokens
from arcsweep.tokeniser.spacing import NO_SPACE_AFTER

MAX_BEGINNING = 50  # The most characters that come before the last token of such a form.


def ambiguous_forms(sentences: Sequence[Sentence]) -> dict[str, list[str]]:
    """Return each such form in lower case, with the words that it first was where it was not one."""
    forms = {_folded(word[FORM]) for sentence in sentences for word in sentence.words}
    beginnings = {form[:length] for form in forms for length in range(1, min(len(form), MAX_BEGINNING + 1))}
    ambiguous: dict[str, list[str]] = {}
    for sentence in sentences:
        for written, words in _runs_of_tokens(sentence, beginnings):
            if len(words) > 1 and written in forms:
                ambiguous.setdefault(written, [usual_spelling(word[FORM]) for word in words])
    return ambiguous


def _runs_of_tokens(sentence: Sentence, beginnings: Collection[str]) -> Iterator[tuple[str, list[list[str]]]]:
    """Yield the text and the words of each token, and of each run of tokens that has one of these beginnings."""
    open_runs: list[tuple[str, list[list[str]]]] = []
    for token, words in surface_tokens(sentence):
        form = _folded(token[FORM])
        gap = "" if NO_SPACE_AFTER in token[MISC] else " "
        runs = [(form, words)]
        for beginning, earlier_words in open_runs:
            runs.append((beginning + form, earlier_words + words))
        yield from runs
        open_runs = [(written + gap, words) for written, words in runs if written + gap in beginnings]


@lru_cache(maxsize=2**14)
def _folded(form: str) -> str:
    return usual_spelling(form).lower()
