"""Cuts raw text into sentences, tokens and words, as the treebank that it was trained on does."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from typing import Self

import numpy as np

from arcsweep.annotation.sentence import Sentence
from arcsweep.files.arrays import load_arrays, save_arrays
from arcsweep.forking import between_forks
from arcsweep.tokeniser.characters import (
    EDGE_BREAKS,
    GAP,
    JOINED,
    NOTHING,
    PARAGRAPH,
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
from arcsweep.tokeniser.sentences import assemble, rebuild, word_offsets
from arcsweep.tokeniser.splitting import Splitter
from arcsweep.tokeniser.tokens import Tokens
from arcsweep.tokeniser.windows import Batch, pieces, window_batches

__all__ = ["Tokeniser", "rebuild", "word_offsets"]

VERSION = 2  # Raise it when training gives another tokeniser, so that cached ones are trained again.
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
        return chain.from_iterable(self.segment_streams([lines]))

    def segment_lines(self, lines: Iterable[str]) -> Iterator[Sentence]:
        """As `segment`, for a text with one sentence a line."""
        return chain.from_iterable(self.segment_streams([lines], presegmented=True))

    def segment_texts(self, texts: Iterable[str], presegmented: bool = False) -> Iterator[list[Sentence]]:
        """The sentences of each text, the same as if it came alone. Short texts are cut many at a time."""
        return map(list, self.segment_streams(([text] for text in texts), presegmented))

    def segment_streams(
        self, texts: Iterable[Iterable[str]], presegmented: bool = False
    ) -> Iterator[Iterator[Sentence]]:
        """The same for texts that come in pieces. Read each text's sentences before those of the next."""
        labelled = (one for batch in window_batches(texts) for one in batch.cut(*self._label(batch, presegmented)))
        for _, stretches in groupby(labelled, attrgetter("number")):
            yield assemble(pieces(stretches), self.contractions, sentence_line_ends=1 if presegmented else 2)

    @between_forks()
    def _label(self, batch: Batch, presegmented: bool) -> tuple[Array, dict[int, str]]:
        """What starts at each character, and the words of tokens that they do not spell, by the token's offset."""
        window = batch.text
        unquoted = QUOTE_MARKS.sub(lambda match: " " * len(match[0]), window) if ">" in window else window
        text = Characters.of(unquoted, paragraph_line_ends=1 if presegmented else 2).parted(batch.edges)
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
            breaks = text.kinds == PARAGRAPH
            labels[2:][~breaks[:-2] & breaks[1:-1] & ~breaks[2:]] = SENTENCE
        if self.joiner:
            places = self.joiner.joins(tokens, self.lexicon)
            labels[places[(labels[places] == TOKEN) & ~kept[places] & ~kept[places - 2]]] = JOINED
        spread = np.full(len(window) + 1, NOTHING)
        spread[text.offsets[EDGE_BREAKS:]] = labels[EDGE_BREAKS:]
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
