"""Cuts raw text into sentences, tokens and words, as the treebank that it was trained on does."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np

from arcsweep.conllu import Sentence
from arcsweep.files import load_arrays, save_arrays
from arcsweep.tokeniser.characters import (
    GAP,
    JOINED,
    NOTHING,
    PARAGRAPH,
    READING,
    SENTENCE,
    SPACE,
    TOKEN,
    Array,
    Characters,
)
from arcsweep.tokeniser.classifier import score
from arcsweep.tokeniser.features import sentence_examples, word_examples
from arcsweep.tokeniser.joining import Joiner
from arcsweep.tokeniser.rules import QUOTE_MARKS, after_short_line, keep_whole
from arcsweep.tokeniser.sentences import MAX_SENTENCE_WORDS, assemble, rebuild, word_offsets
from arcsweep.tokeniser.splitting import Splitter
from arcsweep.tokeniser.tokens import Tokens

__all__ = ["MAX_SENTENCE_WORDS", "Tokeniser", "rebuild", "word_offsets"]

VERSION = 2  # Raise it when training gives another tokeniser, so that cached ones are trained again.
WINDOW = 2**15  # Characters labelled at a time,
MARGIN = 2**11  # and the context that is read on each side of them.
# Logits in favour of ending a sentence. The classifier alone ends too few, and has never seen a line end.
END_BONUS, SHORT_LINE_BONUS = 0.7, 4.0


@dataclass(frozen=True)
class Tokeniser:
    """One classifier cuts between characters, into tokens and their words. Another cuts between tokens.

    A splitter, if there is one, has the last say on a token's words.
    """

    word_weights: Array
    sentence_weights: Array
    lexicon: Array  # (slots, 3): what training saw of the word whose hash falls in each slot.
    contractions: dict[str, list[str]]  # Tokens that are always read one way. Only older tokenisers have any.
    splitter: Splitter | None = None  # If the treebank has multiword tokens.
    joiner: Joiner | None = None  # If it has words that hold spaces.

    def segment(self, lines: Iterable[str]) -> Iterator[Sentence]:
        """Stream the sentences of a text, given in pieces of any size that keep their line ends."""
        return assemble(self._pieces(lines, presegmented=False), self.contractions, sentence_line_ends=2)

    def segment_lines(self, lines: Iterable[str]) -> Iterator[Sentence]:
        """As `segment`, for a text with one sentence a line."""
        return assemble(self._pieces(lines, presegmented=True), self.contractions, sentence_line_ends=1)

    def _pieces(self, lines: Iterable[str], presegmented: bool) -> Iterator[tuple[int, str]]:
        """The text, cut before each labelled character. A piece may span windows."""
        label, held = GAP, list[str]()
        for window, start, end in _windows(lines):
            labels, readings = self._label(window, presegmented)
            labels, text = labels[start:end], window[start:end]
            cuts = np.flatnonzero(labels)
            first, *rest = (text[a:b] for a, b in pairwise([0, *cuts.tolist(), len(text)]))
            held.append(first)
            if rest:
                yield label, "".join(held)
                found = list(zip(labels[cuts].tolist(), rest, strict=True))
                for offset in sorted((offset for offset in readings if start <= offset < end), reverse=True):
                    found.insert(cuts.searchsorted(offset - start), (READING, readings[offset]))
                label, *held = found.pop()
                yield from found
        yield label, "".join(held)

    def _label(self, window: str, presegmented: bool) -> tuple[Array, dict[int, str]]:
        """What starts at each character, and the words of tokens that they do not spell, by the token's offset."""
        unquoted = QUOTE_MARKS.sub(lambda match: " " * len(match[0]), window) if ">" in window else window
        text = Characters.of(unquoted, paragraph_line_ends=1 if presegmented else 2)
        labels = np.where(text.kinds <= SPACE, GAP, TOKEN)
        places, features, guesses = word_examples(text, self.lexicon)
        labels[places] = score(self.word_weights, features, guesses).argmax(1)
        kept = keep_whole(unquoted, text, labels)
        tokens = Tokens(text, labels)
        readings = self.splitter.split(unquoted, tokens, labels, kept, self.lexicon) if self.splitter else {}
        if not presegmented:
            places, features, guesses = sentence_examples(text, labels, self.lexicon)
            stay, cut = score(self.sentence_weights, features, guesses).T
            labels[places[cut + END_BONUS + SHORT_LINE_BONUS * after_short_line(text, places) > stay]] = SENTENCE
            # `assemble` sees blank lines for itself, but not those that hold quote marks.
            labels[np.flatnonzero(text.kinds[1:-1] == PARAGRAPH) + 2] = SENTENCE
        if self.joiner:
            places = self.joiner.joins(tokens, self.lexicon)
            labels[places[(labels[places] == TOKEN) & ~kept[places] & ~kept[places - 2]]] = JOINED
        spread = np.full(len(window) + 1, NOTHING)
        spread[text.offsets[1:]] = labels[1:]
        if unquoted != window:
            _restore_quote_marks(window, text, spread)
        return spread, readings

    def save(self, path: Path) -> None:
        arrays, facts = self.splitter.stored() if self.splitter else ({}, {})
        arrays |= self.joiner.stored() if self.joiner else {}
        arrays |= {name: getattr(self, name) for name in ("word_weights", "sentence_weights", "lexicon")}
        save_arrays(path, arrays, contractions=self.contractions, **facts)

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays, facts = load_arrays(path)
        return cls(
            arrays["word_weights"],
            arrays["sentence_weights"],
            arrays["lexicon"],
            facts["contractions"],
            Splitter.from_stored(arrays, facts),
            Joiner.from_stored(arrays),
        )


def _restore_quote_marks(window: str, text: Characters, labels: Array) -> None:
    """The classifiers saw the marks as spaces. Make them tokens, of the sentence that follows them."""
    for marks in QUOTE_MARKS.finditer(window):
        following = text.offsets[min(int(text.offsets.searchsorted(marks.end())), len(text.offsets) - 1)]
        for run in re.compile(">+").finditer(window, *marks.span()):
            labels[run.start()] = TOKEN
            if labels[following] == SENTENCE:
                labels[run.start()], labels[following] = SENTENCE, TOKEN
            labels[run.end()] = labels[run.end()] or GAP
        if labels[following] == JOINED:
            labels[following] = TOKEN


def _windows(lines: Iterable[str]) -> Iterator[tuple[str, int, int]]:
    """Overlapping windows, with the part of each to label. They are the same however the text was cut into `lines`."""
    held, size, start = list[str](), 0, 0
    for line in lines:
        held.append(line)
        size += len(line)
        if size >= start + WINDOW + MARGIN:
            text = "".join(held)
            while start + WINDOW + MARGIN <= size:
                left = max(start - MARGIN, 0)
                yield text[left : start + WINDOW + MARGIN], start - left, start - left + WINDOW
                start += WINDOW
            held, size, start = [text[start - MARGIN :]], size - start + MARGIN, MARGIN
    yield "".join(held), start, size
