"""Cuts raw text into sentences, tokens and words, as the treebank that it was trained on does.

A text is cut into `windows`, whose `characters` each get one of the `labels`. The classifiers give them, from
`word_features` and `sentence_features`, and `rules`, `multiword` and `joining` correct them. `sentences` then turns the
labels into CoNLL-U. `training` makes a tokeniser from a treebank.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

import numpy as np

from arcsweep.annotation.sentence import Sentence
from arcsweep.files.arrays import load_arrays, save_arrays
from arcsweep.forking import between_forks
from arcsweep.tokeniser.characters import EDGE_BREAKS, PARAGRAPH, SPACE, Characters
from arcsweep.tokeniser.classifier import class_logits
from arcsweep.tokeniser.joining import Joiner
from arcsweep.tokeniser.labels import GAP, JOINED, NOTHING, SENTENCE, TOKEN
from arcsweep.tokeniser.multiword.splitter import Splitter
from arcsweep.tokeniser.rules import after_short_line, hide_quote_marks, keep_whole, restore_quote_marks
from arcsweep.tokeniser.sentence_features import sentence_examples
from arcsweep.tokeniser.sentences import assemble
from arcsweep.tokeniser.sequences import Array
from arcsweep.tokeniser.spacing import rebuild, word_offsets
from arcsweep.tokeniser.tokens import TokenArrays
from arcsweep.tokeniser.whole_words import TextCuts, WholeWords
from arcsweep.tokeniser.windows import Stretch, WindowBatch, pieces, window_batches
from arcsweep.tokeniser.word_features import word_examples

__all__ = ["Tokeniser", "rebuild", "word_offsets"]

VERSION = 3  # Raise it when training gives another tokeniser, so that cached ones are trained again.
END_BONUS = 0.7  # Logits in favour of ending any sentence. The classifier alone ends too few.
SHORT_LINE_BONUS = 4.0  # Logits in favour of ending one after a short line. The classifier has never seen a line end.


@dataclass(frozen=True)
class Tokeniser:
    """One classifier cuts between characters, into tokens and their words. Another cuts between tokens.

    Attributes:
        word_weights: (n_rows, 3) the weights of the first classifier, for `NOTHING`, `WORD` and `TOKEN`.
        sentence_weights: (n_rows, 2) the weights of the second, for going on with a sentence and for starting one.
        lexicon: (n_slots, 3) what training saw of the word whose hash falls in each slot.
        contractions: The words of tokens that are always read one way. A stored tokeniser may have such a table, but
            training leaves it empty.
        splitter: Has the last say on a token's words. There is one if the treebank has multiword tokens.
        joiner: Finds the spaces inside words. There is one if the treebank has such words.
        ambiguous: The forms that the treebank has both as one word and as several, each with those words.
        whole_words: The words of a user's lexicon, if it has been given one. They are not saved.
    """

    word_weights: Array
    sentence_weights: Array
    lexicon: Array
    contractions: dict[str, list[str]]
    splitter: Splitter | None = None
    joiner: Joiner | None = None
    ambiguous: dict[str, list[str]] = field(default_factory=dict)
    whole_words: WholeWords | None = None

    def keeping_whole(self, forms: Iterable[str]) -> Self:
        """Return a tokeniser that does not cut these forms where they stand as words. They replace any earlier ones.

        A form that the treebank has both whole and cut is left to the classifiers, if its parts are among the forms.
        """
        return replace(self, whole_words=WholeWords(forms, self.ambiguous))

    def segment(self, lines: Iterable[str]) -> Iterator[Sentence]:
        """Stream the sentences of a text, given in pieces of any size that keep their line ends."""
        return chain.from_iterable(self.segment_streams([lines]))

    def segment_lines(self, lines: Iterable[str]) -> Iterator[Sentence]:
        """Stream the sentences of a text that has one sentence a line. It is given as for `segment`."""
        return chain.from_iterable(self.segment_streams([lines], presegmented=True))

    def segment_texts(self, texts: Iterable[str], presegmented: bool = False) -> Iterator[list[Sentence]]:
        """Stream the sentences of each text, the same as if it came alone. Short texts are cut many at a time.

        Args:
            texts: Whole texts.
            presegmented: Whether they have one sentence a line.
        """
        return map(list, self.segment_streams(([text] for text in texts), presegmented))

    def segment_streams(
        self, texts: Iterable[Iterable[str]], presegmented: bool = False
    ) -> Iterator[Iterator[Sentence]]:
        """Do as `segment_texts` for texts that come in pieces. Read each text's sentences before those of the next."""
        stretches = chain.from_iterable(self._label(batch, presegmented) for batch in window_batches(texts))
        for _, stretches_of_text in groupby(stretches, attrgetter("text_number")):
            yield assemble(pieces(stretches_of_text), self.contractions, sentence_line_ends=1 if presegmented else 2)

    @between_forks()
    def _label(self, batch: WindowBatch, presegmented: bool) -> Iterator[Stretch]:
        """Decide what starts at each character of a batch, and return the labelled part of each of its windows."""
        source = hide_quote_marks(batch.text)
        text = Characters.of(source, paragraph_line_ends=1 if presegmented else 2).with_wide_breaks(batch.edges)
        labels = self._label_words(text)
        is_kept_whole = keep_whole(source, text, labels)
        tokens = TokenArrays(text, labels)
        readings = self.splitter.split(source, tokens, labels, is_kept_whole, self.lexicon) if self.splitter else {}
        is_joined = self._find_joins(tokens, is_kept_whole)
        is_in_lexicon_word = np.zeros(len(labels), bool)
        if self.whole_words:
            cuts = TextCuts(source, text, labels, is_joined, is_kept_whole, readings)
            is_in_lexicon_word = self.whole_words.restore(cuts)
        if not presegmented:
            self._mark_sentences(text, labels)
        labels[(is_joined & (labels == TOKEN)) | is_in_lexicon_word] = JOINED

        labels_by_offset = np.full(len(source) + 1, NOTHING)
        labels_by_offset[text.offsets[EDGE_BREAKS:]] = labels[EDGE_BREAKS:]  # The first breaks are before the text.
        if source != batch.text:
            restore_quote_marks(batch.text, text, labels_by_offset)
        return batch.stretches(labels_by_offset, readings)

    def _label_words(self, text: Characters) -> Array:
        """Return (n_items,) labels for the gaps, tokens and words of a text."""
        labels = np.where(text.kinds <= SPACE, GAP, TOKEN)
        examples = word_examples(text, self.lexicon)
        labels[examples.places] = class_logits(self.word_weights, examples).argmax(1)
        return labels

    def _find_joins(self, tokens: TokenArrays, is_kept_whole: Array) -> Array:
        """Return (n_items,) flags for the items that follow a space inside a word. None is beside a URL or the like."""
        is_joined = np.zeros(len(is_kept_whole), bool)
        if self.joiner:
            places = self.joiner.joins(tokens, self.lexicon)
            before_gap = places - 2
            is_joined[places] = ~is_kept_whole[places] & ~is_kept_whole[before_gap]
        return is_joined

    def _mark_sentences(self, text: Characters, labels: Array) -> None:
        """Change (n_items,) labels in place, to mark the tokens that start a sentence."""
        examples = sentence_examples(text, labels, self.lexicon)
        go_on, end = class_logits(self.sentence_weights, examples).T
        end = end + END_BONUS + SHORT_LINE_BONUS * after_short_line(text, examples.places)
        labels[examples.places[end > go_on]] = SENTENCE
        # `assemble` sees blank lines for itself, but not those that hold quote marks.
        is_break = text.kinds == PARAGRAPH
        is_lone_break = ~is_break[:-2] & is_break[1:-1] & ~is_break[2:]
        labels[2:][is_lone_break] = SENTENCE

    def save(self, path: Path) -> None:
        """Write the tokeniser as one safetensors file."""
        arrays = {"word_weights": self.word_weights, "sentence_weights": self.sentence_weights, "lexicon": self.lexicon}
        facts: dict[str, Any] = {"contractions": self.contractions, "ambiguous": self.ambiguous}
        if self.splitter:
            split_arrays, split_facts = self.splitter.stored()
            arrays |= split_arrays
            facts |= split_facts
        if self.joiner:
            arrays |= self.joiner.stored()
        save_arrays(path, arrays, **facts)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read the file that `save` wrote."""
        arrays, facts = load_arrays(path)
        return cls(
            arrays["word_weights"],
            arrays["sentence_weights"],
            arrays["lexicon"],
            facts["contractions"],
            Splitter.from_stored(arrays, facts),
            Joiner.from_stored(arrays),
            facts.get("ambiguous", {}),
        )
