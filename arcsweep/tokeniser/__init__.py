"""Cuts raw text into sentences, tokens and words, as the treebank that it was trained on does.

A text is cut into `windows`, and `cleaning` and `hyphens` make each one plain. Its `characters` each get one of the
`labels`. The classifiers give them, from `word_features` and `sentence_features`, once `lines` and `casing` have read
how the text is written. `rules`, `multiword`, `joining` and `whole_words` correct them. `sentences` then turns the
labels into CoNLL-U. `training` makes a tokeniser from a treebank, and from the `mess` that it makes of it.
A model that has a pretrained encoder may also give its classifiers `advice`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

import numpy as np

from arcsweep.annotation.sentence import Sentence
from arcsweep.files.arrays import load_arrays, save_arrays
from arcsweep.forking import between_forks
from arcsweep.tokeniser.advice import Adviser, TextAdvice
from arcsweep.tokeniser.advice.questions import CutChoice
from arcsweep.tokeniser.casing import hide_idle_case
from arcsweep.tokeniser.characters import EDGE_BREAKS, PARAGRAPH, SPACE, Characters
from arcsweep.tokeniser.classifier import class_logits, no_weights
from arcsweep.tokeniser.cleaning import PlainText
from arcsweep.tokeniser.hyphens import find_mends
from arcsweep.tokeniser.joining import Joiner
from arcsweep.tokeniser.labels import GAP, JOINED, NOTHING, SENTENCE, TOKEN
from arcsweep.tokeniser.lines import TextLines
from arcsweep.tokeniser.multiword.splitter import Splitter
from arcsweep.tokeniser.rules import (
    after_short_line,
    cut_list_markers,
    hide_quote_marks,
    keep_bare_addresses,
    keep_whole,
    restore_quote_marks,
)
from arcsweep.tokeniser.sentence_features import sentence_examples
from arcsweep.tokeniser.sentences import assemble
from arcsweep.tokeniser.sequences import Array, previous_values
from arcsweep.tokeniser.spacing import rebuild, word_offsets
from arcsweep.tokeniser.tokens import TokenArrays
from arcsweep.tokeniser.untidy import UntidyModel
from arcsweep.tokeniser.whole_words import TextCuts, WholeWords
from arcsweep.tokeniser.windows import Stretch, WindowBatch, pieces, window_batches
from arcsweep.tokeniser.word_features import word_examples

__all__ = ["Tokeniser", "rebuild", "word_offsets"]

VERSION = 4  # Raise it when training gives another tokeniser, so that cached ones are trained again.
END_BONUS = 0.7  # Logits in favour of ending any sentence. The classifier alone ends too few.
SHORT_LINE_BONUS = 4.0  # Logits in favour of ending one after a short line. It is for a classifier that sees no lines.


@dataclass(frozen=True)
class Tokeniser:
    """One classifier cuts between characters, into tokens and their words. Another cuts between tokens.

    Attributes:
        word_weights: (n_rows, 3) the weights of the first classifier, for `NOTHING`, `WORD` and `TOKEN`.
        sentence_weights: (n_rows, 2) the weights of the second, for going on with a sentence and for starting one.
        lexicon: (n_slots, n_columns) what training saw of the word whose hash falls in each slot.
        contractions: The words of tokens that are always read one way. A stored tokeniser may have such a table, but
            training leaves it empty.
        splitter: Has the last say on a token's words. There is one if the treebank has multiword tokens.
        joiner: Finds the spaces inside words. There is one if the treebank has such words.
        ambiguous: The forms that the treebank has both as one word and as several, each with those words.
        hyphen_weights: (n_rows, 2) the weights for dropping and for keeping a hyphen at a line end.
        untidy: What it learnt from messy text. One that was stored without this cuts plain text as it always did.
        whole_words: The words of a user's lexicon, if it has been given one. They are not saved.
        adviser: What lets a parser's encoder have a say. It is not saved either: a model keeps it in a file of its own.
    """

    word_weights: Array
    sentence_weights: Array
    lexicon: Array
    contractions: dict[str, list[str]]
    splitter: Splitter | None = None
    joiner: Joiner | None = None
    ambiguous: dict[str, list[str]] = field(default_factory=dict)
    hyphen_weights: Array = field(default_factory=lambda: no_weights(n_classes=2))
    untidy: UntidyModel | None = None
    whole_words: WholeWords | None = None
    adviser: Adviser | None = None

    def keeping_whole(self, forms: Iterable[str]) -> Self:
        """Return a tokeniser that does not cut these forms where they stand as words. They replace any earlier ones.

        A form that the treebank has both whole and cut is left to the classifiers, if its parts are among the forms.
        """
        return replace(self, whole_words=WholeWords(forms, self.ambiguous))

    def advised_by(self, adviser: Adviser | None) -> Self:
        """Return a tokeniser that has this adviser in place of any other. With None, it reads through no encoder."""
        return self if adviser is self.adviser else replace(self, adviser=adviser)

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
        batches = window_batches(texts, clean=partial(self._clean, presegmented=presegmented))
        stretches = chain.from_iterable(self._label(batch, presegmented) for batch in batches)
        for _, stretches_of_text in groupby(stretches, attrgetter("text_number")):
            yield assemble(pieces(stretches_of_text), self.contractions, sentence_line_ends=1 if presegmented else 2)

    @between_forks()
    def _clean(self, source: str, presegmented: bool) -> PlainText:
        """Return a window's text as it would be typed plainly. If a line is a sentence, no word goes past its end."""
        return PlainText(source, [] if presegmented else find_mends(source, self.hyphen_weights, self.lexicon))

    @between_forks()
    def _label(self, batch: WindowBatch, presegmented: bool) -> Iterator[Stretch]:
        """Decide what starts at each character of a batch, and return the labelled part of each of its windows."""
        source = hide_quote_marks(batch.text)
        text = Characters.of(source, paragraph_line_ends=1 if presegmented else 2).with_wide_breaks(batch.edges)
        lines = TextLines(source, text, batch.mended_lines) if self.untidy else None
        seen = text  # The text as the classifiers see it. Only the splitter sees all of its case.
        if lines:
            text = lines.text
            seen = hide_idle_case(text)

        advice = TextAdvice(self.adviser, source, text)
        labels = self._label_words(seen, advice)
        labels[text.offsets.searchsorted(batch.token_starts, "right") - 1] = TOKEN
        is_kept_whole = self._apply_rules(source, text, labels, lines)
        readings = {}
        if self.splitter:
            tokens = TokenArrays(text, labels)
            readings = self.splitter.split(source, tokens, labels, is_kept_whole, self.lexicon, advice)
        is_joined = self._find_joins(seen, labels, is_kept_whole, advice)
        is_joined_by_lexicon = np.zeros(len(labels), bool)
        if self.whole_words:
            cuts = TextCuts(source, text, labels, is_joined, is_kept_whole, readings)
            is_joined_by_lexicon = self.whole_words.restore(cuts)
        if not presegmented:
            self._mark_sentences(seen, labels, lines, is_joined, advice)
        labels[(is_joined & (labels == TOKEN)) | is_joined_by_lexicon] = JOINED

        labels_by_offset = np.full(len(source) + 1, NOTHING)
        labels_by_offset[text.offsets[EDGE_BREAKS:]] = labels[EDGE_BREAKS:]  # The first breaks are before the text.
        if source != batch.text:
            restore_quote_marks(batch.text, text, labels_by_offset)
        return batch.stretches(labels_by_offset, readings)

    def _label_words(self, text: Characters, advice: TextAdvice) -> Array:
        """Return (n_items,) labels for the gaps, tokens and words of a text."""
        labels = np.where(text.kinds <= SPACE, GAP, TOKEN)
        examples = word_examples(text, self.lexicon, knows_mess=self.untidy is not None)
        logits = class_logits(self.word_weights, examples)
        labels[examples.places] = advice.on_places(CutChoice.CUTS, examples.places, logits).argmax(1)
        return labels

    def _apply_rules(self, source: str, text: Characters, labels: Array, lines: TextLines | None) -> Array:
        """Correct (n_items,) labels in place, and return flags for the items of URLs and other such tokens."""
        is_kept_whole = keep_whole(source, text, labels)
        if self.untidy and lines:
            keep_bare_addresses(source, text, labels, is_kept_whole, self.lexicon)
            cut_list_markers(lines.markers, text, labels, self.untidy.splits_list_numbers)
        return is_kept_whole

    def _find_joins(self, text: Characters, labels: Array, is_kept_whole: Array, advice: TextAdvice) -> Array:
        """Return (n_items,) flags for the items that follow a space inside a word. None is beside a URL or the like."""
        is_joined = np.zeros(len(is_kept_whole), bool)
        if self.joiner:
            places = self.joiner.joins(TokenArrays(text, labels), self.lexicon, advice)
            before_gap = places - 2
            is_joined[places] = ~is_kept_whole[places] & ~is_kept_whole[before_gap]
        return is_joined

    def _mark_sentences(
        self, text: Characters, labels: Array, lines: TextLines | None, is_joined: Array, advice: TextAdvice
    ) -> None:
        """Change (n_items,) labels in place, to mark the tokens that start a sentence.

        None starts just after a list's marker, nor at a line end before an item that the (n_items,) `is_joined` flags.
        """
        examples, is_untidy = sentence_examples(text, labels, self.lexicon, lines)
        logits = class_logits(self.sentence_weights, examples)
        is_tidy = ~is_untidy  # An adviser has learnt from tidy text alone.
        logits[is_tidy] = advice.on_places(CutChoice.SENTENCES, examples.places[is_tidy], logits[is_tidy])
        if self.untidy and lines:
            logits[is_untidy] = class_logits(self.untidy.sentence_weights, examples.select(is_untidy))
            goes_on = lines.follows_marker | (is_joined & previous_values(text.line_ends > 0))
            bonuses = np.where(goes_on[examples.places], -np.inf, 0)
        else:
            bonuses = SHORT_LINE_BONUS * after_short_line(text, examples.places)
        go_on, end = logits.T
        is_end = end + END_BONUS + bonuses > go_on
        labels[examples.places[is_end]] = SENTENCE
        # `assemble` sees blank lines for itself, but not those that hold quote marks, nor the breaks in a list.
        is_break = text.kinds == PARAGRAPH
        is_lone_break = ~is_break[:-2] & is_break[1:-1] & ~is_break[2:]
        labels[2:][is_lone_break] = SENTENCE

    def save(self, path: Path) -> None:
        """Write the tokeniser as one safetensors file."""
        arrays = {
            "word_weights": self.word_weights,
            "sentence_weights": self.sentence_weights,
            "hyphen_weights": self.hyphen_weights,
            "lexicon": self.lexicon,
        }
        facts: dict[str, Any] = {"contractions": self.contractions, "ambiguous": self.ambiguous}
        for part in (self.splitter, self.untidy):
            if part:
                part_arrays, part_facts = part.stored()
                arrays |= part_arrays
                facts |= part_facts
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
            arrays.get("hyphen_weights", no_weights(n_classes=2)),
            UntidyModel.from_stored(arrays, facts),
        )
