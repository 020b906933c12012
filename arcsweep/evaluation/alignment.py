"""Pairs the words of two analyses of one text, as the CoNLL 2018 shared task defines it."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import regex

from arcsweep.annotation.plain import plain_text
from arcsweep.annotation.sentence import FORM, Sentence, surface_tokens

Span = tuple[int, int]  # A start and an end in `Text.characters`.
_SPACES = regex.compile(r"\p{Zs}")


class SpannedWord(NamedTuple):
    """A word, with the span of its token."""

    start: int
    end: int
    in_multiword: bool  # Whether it is one of the words of a multiword token.
    form: str  # Its form in lower case.


@dataclass(frozen=True)
class Text:
    """What a file's tokens spell, with no spaces, and where its sentences, tokens and words lie in that."""

    characters: str
    sentences: list[Span]
    tokens: list[Span]
    words: list[SpannedWord]

    @classmethod
    def of(cls, sentences: Sequence[Sentence]) -> Self:
        """Spell out some sentences, with their accents decomposed."""
        token_forms = []
        sentence_spans = []
        token_spans = []
        words = []
        end = 0
        for sentence in sentences:
            sentence_start = end
            for token, token_words in surface_tokens(sentence):
                form = _SPACES.sub("", _decomposed_form(token))
                start = end
                end += len(form)
                token_forms.append(form)
                token_spans.append((start, end))
                if token is token_words[0]:
                    words.append(SpannedWord(start, end, False, form.lower()))
                else:
                    words += [SpannedWord(start, end, True, _decomposed_form(word).lower()) for word in token_words]
            sentence_spans.append((sentence_start, end))
        return cls("".join(token_forms), sentence_spans, token_spans, words)


def _decomposed_form(columns: list[str]) -> str:
    return unicodedata.normalize("NFD", plain_text(columns[FORM]))


def align(gold: Sequence[SpannedWord], system: Sequence[SpannedWord]) -> Iterator[tuple[int, int]]:
    """Yield the gold index and the system's index of each pair of words, in order.

    Plain words pair by their spans. Those in or across multiword tokens pair by their forms.
    """
    gold_index = 0
    system_index = 0
    while gold_index < len(gold) and system_index < len(system):
        gold_word = gold[gold_index]
        system_word = system[system_index]
        if gold_word.in_multiword or system_word.in_multiword:
            gold_run, system_run = _multiword_runs(gold, system, gold_index, system_index)
            gold_forms = [gold[index].form for index in gold_run]
            system_forms = [system[index].form for index in system_run]
            for in_gold, in_system in _longest_common_subsequence(gold_forms, system_forms):
                yield gold_run[in_gold], system_run[in_system]
            gold_index = gold_run.stop
            system_index = system_run.stop
        elif (gold_word.start, gold_word.end) == (system_word.start, system_word.end):
            yield gold_index, system_index
            gold_index += 1
            system_index += 1
        elif gold_word.start <= system_word.start:
            gold_index += 1
        else:
            system_index += 1


def _multiword_runs(
    gold: Sequence[SpannedWord], system: Sequence[SpannedWord], gold_index: int, system_index: int
) -> tuple[range, range]:
    """Return the indices on each side of the words that a multiword token covers, with any others that overlap it.

    The word at one of the two given indices is in that token.
    """
    gold_word = gold[gold_index]
    system_word = system[system_index]
    end = gold_word.end if gold_word.in_multiword else system_word.end
    # A plain word that began before the multiword token is not in its run.
    if not gold_word.in_multiword and gold_word.start < system_word.start:
        gold_index += 1
    if not system_word.in_multiword and system_word.start < gold_word.start:
        system_index += 1

    gold_start = gold_index
    system_start = system_index
    while _is_within(gold, gold_index, end) or _is_within(system, system_index, end):
        gold_is_next = system_index == len(system) or (
            gold_index < len(gold) and gold[gold_index].start <= system[system_index].start
        )
        if gold_is_next:
            word = gold[gold_index]
            gold_index += 1
        else:
            word = system[system_index]
            system_index += 1
        if word.in_multiword:
            end = max(end, word.end)
    return range(gold_start, gold_index), range(system_start, system_index)


def _is_within(words: Sequence[SpannedWord], index: int, end: int) -> bool:
    """Say whether there is a word at this index that ends by `end`, or whose multiword token begins before it."""
    if index == len(words):
        return False
    word = words[index]
    return word.end <= end or (word.in_multiword and word.start < end)


def _longest_common_subsequence(gold: Sequence[str], system: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yield the pairs of indices of such a subsequence. Of several, it is the one that passes over gold words first."""
    # `longest[row][column]` is the length of the longest one in `gold[row:]` and `system[column:]`.
    longest = [[0] * (len(system) + 1) for _ in range(len(gold) + 1)]
    for row in reversed(range(len(gold))):
        for column in reversed(range(len(system))):
            if gold[row] == system[column]:
                longest[row][column] = longest[row + 1][column + 1] + 1
            else:
                longest[row][column] = max(longest[row + 1][column], longest[row][column + 1])

    row = 0
    column = 0
    while longest[row][column]:
        if gold[row] == system[column]:
            yield row, column
            row += 1
            column += 1
        elif longest[row + 1][column] == longest[row][column]:
            row += 1
        else:
            column += 1
