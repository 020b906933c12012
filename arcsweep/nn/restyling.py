"""Rewrites training sentences in the styles that people write in, which treebanks mostly lack.

"The bank cut its rates ." may become "the bank cut its rates" or "• THE BANK CUT ITS RATES .", and may also give the
headline "Bank Cuts Rates". The words keep their tags, lemmas and arcs.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from arcsweep.annotation.plain import lower
from arcsweep.nn.headlines import headlines
from arcsweep.scores import Flags, Indices
from arcsweep.treebank import Column, Treebank, concatenate, spans, starts_of


def _capitalised(form: str) -> str:
    """Give a word a capital, unless it is a clitic such as `n't`."""
    is_clitic = form[1:2] in ("'", "’")
    return form if is_clitic else form[:1].upper() + form[1:]


_CASES: list[Callable[[str], str]] = [str, lower, _capitalised, str.upper]
_AS_WRITTEN, _LOWER, _TITLE, _CAPITALS = range(len(_CASES))
_CASE_SHARES = [0.1, 0.45, 0.3, 0.15]  # Among the restyled sentences, in the order of `_CASES`.
_HEADLINE_CASE_SHARES = [0.2, 0.0, 0.7, 0.1]
_HEADLINE_FACTOR = 5  # A sentence that can give a headline does so at this multiple of the rate.
_NO_STOP_SHARE = 0.5
_SMILEY_SHARE = 0.1  # Among those that keep their stop, the share in which a smiley takes its place.
_LIST_ITEM_SHARE = 0.1
_SMALL_WORDS_SHARE = 0.3  # Among those in Title Case, the share in which short function words get no capital.

_FUNCTION_TAGS = ("ADP", "DET", "CCONJ", "PART")
_LONGEST_SMALL_WORD = 3
_BULLETS = ["-", "•", "*", "–", "·", "▪"]
_NUMBERS = ["1.", "2.", "3.", "4.", "7.", "10.", "1)", "2)", "3)", "a)", "b)"]
_SMILEYS = [":)", ":-)", ":(", ";)", ":D", "🙂", "😂", "👍", "❤️", "🎉"]
ADDED_FORMS = [*_BULLETS, *_NUMBERS, *_SMILEYS]
_IS_NUMBER = regex.compile(r"\d{1,2}[.)]")
_PUNCTUATION = regex.compile(r"\p{P}+")


class Restyled(NamedTuple):
    """Some sentences, of which a share are in another style."""

    bank: Treebank
    words: Indices  # (n_words,): for each word, one in the old sentences that is tagged and inflected as it is.


def restyle(bank: Treebank, rate: float, rng: np.random.Generator) -> Restyled:
    """Give each sentence another style at this rate, and add headlines. At a rate of 0, no random number is drawn."""
    if not rate:
        return Restyled(bank, np.arange(len(bank.heads)))
    parts = [_in_other_styles(bank, rate, rng), _some_headlines(bank, _HEADLINE_FACTOR * rate, rng)]
    return Restyled(concatenate([part.bank for part in parts]), np.concatenate([part.words for part in parts]))


def _in_other_styles(bank: Treebank, rate: float, rng: np.random.Generator) -> Restyled:
    is_restyled = rng.random(len(bank)) < rate

    def some_restyled(share: float) -> Flags:
        return is_restyled & (rng.random(len(bank)) < share)

    cases = np.where(is_restyled, rng.choice(len(_CASES), len(bank), p=_CASE_SHARES), _AS_WRITTEN)
    is_stop = _final_stops(bank) & _leaves(bank)
    is_smiley = is_stop & some_restyled(_SMILEY_SHARE).repeat(bank.lengths)
    is_kept = ~(is_stop & some_restyled(_NO_STOP_SHARE).repeat(bank.lengths))

    smiling = _with_smileys(_recased(bank, cases, rng), is_smiley, rng)
    listed = _with_list_marks(smiling.bank.only(is_kept), some_restyled(_LIST_ITEM_SHARE), rng)
    return Restyled(listed.bank, smiling.words[is_kept][listed.words])


def _some_headlines(bank: Treebank, rate: float, rng: np.random.Generator) -> Restyled:
    every, words = headlines(bank, rng)
    chosen = np.flatnonzero(rng.random(len(every)) < rate)
    places, _ = spans(every.starts, chosen)
    cases = rng.choice(len(_CASES), len(chosen), p=_HEADLINE_CASE_SHARES)
    return Restyled(_recased(every.select(chosen), cases, rng, opens_with_capital=True), words[places])


def _recased(
    bank: Treebank, cases: NDArray[np.integer], rng: np.random.Generator, opens_with_capital: bool = False
) -> Treebank:
    """Return each sentence in its own case. `cases` is (n_sentences,), and indexes `_CASES`."""
    has_small_words = (cases == _TITLE) & (rng.random(len(bank)) < _SMALL_WORDS_SHARE)
    is_small = _small_words(bank) & has_small_words.repeat(bank.lengths)
    word_cases = np.where(is_small, _AS_WRITTEN, cases.repeat(bank.lengths))
    if opens_with_capital:
        word_cases[bank.starts[:-1]] = np.maximum(cases, _TITLE)
    return replace(bank, forms=_in_cases(bank.forms, word_cases))


def _in_cases(forms: Column, cases: NDArray[np.integer]) -> Column:
    """Return each word in its own case. `cases` is (n_words,), and indexes `_CASES`."""
    pairs, places = np.unique(forms.codes * len(_CASES) + cases, return_inverse=True)
    codes, pair_cases = np.divmod(pairs, len(_CASES))
    recased = [_CASES[case](forms.values[code]) for code, case in zip(codes.tolist(), pair_cases.tolist(), strict=True)]
    return Column.of(recased).take(places)


def _final_stops(bank: Treebank) -> Flags:
    """Flag each sentence's last word, if it is punctuation that also ends the most sentences."""
    last_words = bank.starts[1:] - 1
    commonest = np.bincount(bank.forms.codes[last_words]).argmax()
    is_stop = np.zeros(len(bank.heads), np.bool_)
    if _PUNCTUATION.fullmatch(bank.forms.values[commonest]):
        is_stop[last_words] = bank.forms.codes[last_words] == commonest
    return is_stop


def _small_words(bank: Treebank) -> Flags:
    is_function_word: Flags = bank.upos.map(_FUNCTION_TAGS.__contains__, np.bool_)
    is_short: Flags = bank.forms.map(len) <= _LONGEST_SMALL_WORD
    return is_function_word & is_short


def _leaves(bank: Treebank) -> Flags:
    """Flag the words that are attached to another word, and have no dependent."""
    is_leaf = bank.heads > 0
    is_leaf[bank.head_words[is_leaf]] = False
    return is_leaf


def _with_smileys(bank: Treebank, is_smiley: Flags, rng: np.random.Generator) -> Restyled:
    """Put an emoticon or an emoji in the place of each flagged word, if the treebank shows how one is annotated."""
    words = np.arange(len(bank.heads))
    examples = np.flatnonzero(bank.forms.map(_SMILEYS.__contains__, np.bool_) & _leaves(bank))
    if not len(examples):
        return Restyled(bank, words)
    places = np.flatnonzero(is_smiley)
    words[places] = _typical(bank, examples)
    smiling = bank.rearranged(bank.starts, words, bank.heads)
    forms = smiling.forms.changed(places, rng.choice(_SMILEYS, len(places)).tolist())
    return Restyled(replace(smiling, forms=forms), words)


def _with_list_marks(bank: Treebank, is_item: Flags, rng: np.random.Generator) -> Restyled:
    """Open the sentences that `is_item` flags with a bullet or a number, which depends on their root.

    A mark is annotated as one of the treebank's own is, so a kind that the treebank never has is not added.
    """
    marks = _annotated_marks(bank)
    roots = np.maximum.reduceat(np.where(bank.heads == 0, bank.positions, 0), bank.starts[:-1])
    is_item = is_item & (roots > 0) & bool(marks)
    first_words = bank.starts[:-1][is_item]
    chosen = [marks[number] for number in rng.integers(len(marks) or 1, size=len(first_words))]

    words = np.insert(np.arange(len(bank.heads)), first_words, [word for _, word in chosen])
    moved_heads = bank.heads + (is_item.repeat(bank.lengths) & (bank.heads > 0))
    heads = np.insert(moved_heads, first_words, roots[is_item] + 1)
    listed = bank.rearranged(starts_of(bank.lengths + is_item), words, heads)
    mark_places = first_words + np.arange(len(first_words))
    return Restyled(replace(listed, forms=listed.forms.changed(mark_places, [form for form, _ in chosen])), words)


def _annotated_marks(bank: Treebank) -> list[tuple[str, int]]:
    """Return each list mark that can be added, with the index of a word that shows how it is annotated."""
    is_opener = (bank.positions == 1) & (bank.heads > 0)
    is_dash = bank.forms.map(_BULLETS.__contains__, np.bool_) & _leaves(bank)
    # With no bullets of its own, a treebank would annotate one as it does a dash.
    bullets = np.flatnonzero(is_dash & is_opener if (is_dash & is_opener).any() else is_dash)
    numbers = np.flatnonzero(is_opener & bank.forms.map(_IS_NUMBER.fullmatch, np.bool_))
    marks = []
    for forms, examples in ((_BULLETS, bullets), (_NUMBERS, numbers)):
        if len(examples):
            marks += [(form, _typical(bank, examples)) for form in forms]
    return marks


def _typical(bank: Treebank, words: NDArray[np.integer]) -> int:
    """Return one of these words that has the commonest tags and label among them."""
    codes = np.stack([column.codes[words] for column in (bank.upos, bank.xpos, bank.labels)], 1)
    _, firsts, counts = np.unique(codes, axis=0, return_index=True, return_counts=True)
    return int(words[firsts[counts.argmax()]])
