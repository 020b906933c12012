"""A part-of-speech tagger that predicts UPOS and XPOS together from a window of five words."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import numpy as np

from arcsweep.files.arrays import Arrays, load_arrays, save_arrays
from arcsweep.forking import each_between_forks
from arcsweep.lexicon import NO_LEXICON, Lexicon
from arcsweep.morphology import NO_MORPHOLOGY, Morphology
from arcsweep.morphology.allowed import WordAnalyses
from arcsweep.morphology.prediction import Inflects, NetworkAnalyses
from arcsweep.nn.layers import padded_to_registers
from arcsweep.nn.precomputed import WordTable, project
from arcsweep.nn.spelling import Spelling
from arcsweep.nn.targets import TagPair
from arcsweep.scores import Indices
from arcsweep.tagger.kernels import MARGIN, WINDOW, classify_words
from arcsweep.treebank import Column, Floats, Ints, Treebank, concatenate
from arcsweep.vectors import Vectors


@dataclass(frozen=True)
class Tagger(Inflects):
    """A trained tagger, which runs without torch.

    A word's input is its pretrained vector beside the sum of its spelling features' vectors. One ReLU layer sees the
    whole window, and the tags, the lemmas and the morphological features are all predicted from it.

    Attributes:
        features: The hashes of the spelling features that it knows.
        common: The most frequent forms. What each adds to the hidden layer is computed once and kept.
        upos: The UPOS of each class.
        xpos: The XPOS of each class. A class is a pair of tags, so the two always agree.
        weights: Those of a `TaggerNetwork`, by name.
        morphology: The lemmas and the morphological features that it predicts.
    """

    features: list[int]
    common: list[str]
    upos: list[str]
    xpos: list[str]
    weights: Arrays
    morphology: Morphology = NO_MORPHOLOGY

    @property
    def vector_dim(self) -> int:
        """The size of the word vectors that it was trained with."""
        return len(self.weights["padding"]) - int(self.weights["features"].shape[1])

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling(self.features)

    @property
    def tag_names(self) -> list[TagPair]:
        """The UPOS and the XPOS of each class."""
        return list(zip(self.upos, self.xpos, strict=True))

    def tag(self, bank: Treebank, vectors: Vectors, lexicon: Lexicon = NO_LEXICON, keep_tags: bool = False) -> Treebank:
        """Return the same sentences with predicted tags, lemmas and features.

        Args:
            bank: The sentences.
            vectors: The pretrained vectors that it was trained with.
            lexicon: A word that it lists gets one of its analyses.
            keep_tags: If this is true, only the tags that are `_` are replaced.
        """
        chunks = bank.without_morphology().chunks()
        parts = list(each_between_forks(self._tag_chunk(chunk, vectors, lexicon, keep_tags) for chunk in chunks))
        tagged = parts[0] if len(parts) == 1 else concatenate(parts)
        return replace(bank, upos=tagged.upos, xpos=tagged.xpos, morphology=tagged.morphology)

    def analysis_scores(self, chunk: Treebank, vectors: Vectors) -> NetworkAnalyses:
        """Return the scores of all the analyses of some sentences' words. Nothing is computed until it is asked for."""
        return NetworkAnalyses(self.inflector, chunk.forms, partial(self._read, chunk, vectors))

    def save(self, path: Path) -> None:
        """Write the tagger as one safetensors file, without the pretrained vectors."""
        facts = {"features": self.features, "common": self.common, "upos": self.upos, "xpos": self.xpos}
        save_arrays(path, self.weights, **facts, morphology=asdict(self.morphology))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote."""
        weights, facts = load_arrays(path)
        return cls(facts["features"], facts["common"], facts["upos"], facts["xpos"], weights, Morphology.read(facts))

    def _tag_chunk(self, bank: Treebank, vectors: Vectors, lexicon: Lexicon, keep_tags: bool) -> Treebank:
        classes, states = self._classify(bank, vectors)
        upos, xpos = (tags.take(classes) for tags in self._tags_by_class)
        tagged = replace(bank, upos=upos, xpos=xpos, morphology=self.inflector.columns(bank.forms, classes, states))
        allowed = WordAnalyses(bank.forms, self.analysis_scores(bank, vectors), lexicon, bank if keep_tags else None)
        return allowed.conformed(tagged)

    def _read(self, bank: Treebank, vectors: Vectors, words: Indices) -> tuple[Floats, Floats]:
        """Return the (n, classes) logits and (n, hidden) states of n words, as `classify_words` computes them."""
        sentences = bank.starts.searchsorted(words, "right")[:, None] - 1
        windows = words[:, None] + np.arange(-MARGIN, MARGIN + 1)
        is_word = (windows >= bank.starts[sentences]) & (windows < bank.starts[sentences + 1])
        forms = bank.forms.take(windows[is_word])
        (kept, new), form_places, _ = self._word_table(vectors).look_up(
            forms.values, partial(self._table_rows, vectors)
        )
        places = np.zeros(windows.shape, np.int32)
        places[is_word] = form_places[forms.codes]

        slots = np.broadcast_to(np.arange(WINDOW), places.shape)
        is_new = places >= len(kept)
        rows = kept[np.where(is_new, 0, places), slots]
        rows[is_new] = new[places[is_new] - len(kept), slots[is_new]]
        states = np.maximum(rows.sum(1) + self.weights["hidden_bias"], 0)
        return states @ self.weights["output"] + self.weights["output_bias"], states

    def _classify(self, bank: Treebank, vectors: Vectors) -> tuple[Ints, Floats]:
        """Return each word's class, (words,), and its state, (words, hidden), or (words, 0) if no lemma needs that."""
        tables, places, _ = self._word_table(vectors).look_up(bank.forms.values, partial(self._table_rows, vectors))
        hidden_bias, _, output_bias = self._layers
        state_dim = len(hidden_bias) if self.morphology else 0
        states = np.empty((len(bank.heads), state_dim), np.float32)
        classes = np.empty(len(bank.heads), np.int32)
        scratch = (np.empty_like(hidden_bias), np.empty(len(hidden_bias), np.uint32), np.empty_like(output_bias))
        word_places = places[bank.forms.codes]
        classify_words(bank.starts, word_places, tables, self._layers, len(self.upos), states, classes, scratch)
        return classes, states

    def _word_table(self, vectors: Vectors) -> WordTable:
        """Return the table of what words add to the hidden layer. Each set of vectors has its own."""
        if vectors not in self._word_tables:
            padding_row = project(self.weights["padding"][None], self._window_weights)[0]
            self._word_tables[vectors] = WordTable(self.common, padding_row)
        return self._word_tables[vectors]

    def _table_rows(self, vectors: Vectors, forms: list[str]) -> tuple[Floats, Ints]:
        """Return what each form adds to the hidden layer from each slot, (forms, WINDOW, hidden), and unused notes."""
        fixed = vectors.of_forms(forms) * self.weights["vector_scale"]
        spelt = self.weights["features"].take(self.spelling.ids(forms).T, axis=0).sum(axis=0)
        rows = project(np.hstack([fixed, spelt]), self._window_weights)
        return rows, np.zeros(len(forms), np.int32)

    @cached_property
    def _word_tables(self) -> dict[Vectors, WordTable]:
        return {}

    @cached_property
    def _tags_by_class(self) -> tuple[Column, Column]:
        return Column.of(self.upos), Column.of(self.xpos)

    @cached_property
    def _window_weights(self) -> Floats:
        """The hidden layer's weights as (dim, WINDOW, hidden), which is how `project` takes them."""
        return np.ascontiguousarray(self.weights["window"].swapaxes(0, 1))

    @cached_property
    def _layers(self) -> tuple[Floats, Floats, Floats]:
        """The hidden bias, the output weights and the output bias, as `classify_words` takes them."""
        output, output_bias = padded_to_registers(self.weights["output"], self.weights["output_bias"])
        return self.weights["hidden_bias"].copy(), output, output_bias
