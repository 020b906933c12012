"""The compact parser as a family."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

from arcsweep.config import Config
from arcsweep.decoders import Decoder
from arcsweep.family import VECTOR_SOURCES, Arcs, Capabilities, Fit, Training
from arcsweep.files.arrays import Arrays, load_arrays, save_arrays
from arcsweep.files.integrity import check_fit
from arcsweep.mapper import Mapper
from arcsweep.mapper.mapped import MapsWords, load_mapping
from arcsweep.morphology import Morphology
from arcsweep.morphology.prediction import Inflects
from arcsweep.nn.precomputed import WordTable
from arcsweep.nn.targets import TagPair
from arcsweep.parsers.classes import Classes
from arcsweep.parsers.graph.compact.config import CompactConfig
from arcsweep.parsers.graph.compact.lexicon import CompactLexicon
from arcsweep.parsers.graph.compact.runner import CompactRunner
from arcsweep.parsers.graph.narrowing import NarrowsLayers
from arcsweep.parsers.graph.prediction import best_parse
from arcsweep.parsers.graph.voting import Reading
from arcsweep.treebank import Column, Floats, Ints, Treebank
from arcsweep.vectors import Vectors

NETWORK_FILE = "network.safetensors"


@dataclass(frozen=True)
class CompactParser(MapsWords, Inflects, NarrowsLayers):
    """A graph parser that tags and parses with a small BiLSTM. It trains with torch and parses without."""

    config_type: ClassVar[type[Config]] = CompactConfig
    capabilities: ClassVar[Capabilities] = Capabilities(
        trains_on_gpu=True,
        needs_tags=False,
        keeps_arcs=True,
        takes_mapper=True,
        can_be_taught=True,
        can_be_tuned=True,
        can_be_narrowed=True,
        can_vote=True,
    )

    config: CompactConfig
    lexicon: CompactLexicon
    classes: Classes
    morphology: Morphology
    weights: Arrays
    vectors: Vectors
    mapper: Mapper | None = None
    mapped_below: float = 1

    @classmethod
    def fit(cls, config: CompactConfig, training: Training) -> Iterator[Fit[Self]]:
        """Train, and yield the parser after each pass over the trees. Until the last, its weights are averaged."""
        # These import torch.
        from arcsweep.nn.weights import weights_of
        from arcsweep.parsers.graph.compact.training import train

        for fit in train(config, training):
            network = fit.parser.network
            weights = weights_of(network) if fit.progress >= 1 else fit.parser.averaged_weights()
            parser = cls(
                network.config, network.lexicon, network.classes, network.known_morphology, weights, training.vectors
            )
            yield Fit(parser, fit.progress, fit.metrics)

    def parse(self, bank: Treebank) -> Arcs:
        """Tag and parse sentences. Words that have heads in `bank` keep them, and their labels unless those are `_`."""
        tables, word_places, sources = self._look_up(bank.forms)
        return best_parse(self, bank, self._runner.project(bank, tables, word_places), sources)

    @property
    def tag_names(self) -> list[TagPair]:
        return self.classes.tag_names

    @property
    def decoder(self) -> Decoder:
        assert self.config.decoder, "training chooses a decoder if the config names none"
        return self.config.decoder

    def read(self, bank: Treebank) -> Reading:
        tables, word_places, sources = self._look_up(bank.forms)
        shortlist, states = self._runner.read(bank, tables, word_places)
        return Reading(shortlist, states, sources)

    def score_labels(self, word_states: Floats, head_states: Floats) -> Floats:
        return self._runner.scorer.score_labels(word_states, head_states)

    def score_tags(self, word_states: Floats) -> Floats:
        return self._runner.scorer.score_tags(word_states)

    def inflections(self, word_states: Floats) -> Floats:
        return self._runner.scorer.inflections(word_states)

    def _look_up(self, forms: Column) -> tuple[tuple[Floats, Floats], Ints, Column]:
        """Return the two tables of rows, the words' (n_words,) places in them, and the source of each word's vector."""
        tables, form_places, form_sources = self._words.look_up(forms.values, self._word_rows)
        return tables, form_places[forms.codes], Column(VECTOR_SOURCES, form_sources[forms.codes])

    def _word_rows(self, forms: list[str]) -> tuple[Floats, Ints]:
        """Return the forms' (n_forms, 2, gates) rows, and the index of each one's vector's source."""
        trained, sources = self.embed(forms)
        feature_starts, features = self.lexicon.spelt(forms)
        return self._runner.words(trained, self.vectors.of_forms(forms), feature_starts, features), sources.codes

    @cached_property
    def _runner(self) -> CompactRunner:
        return CompactRunner(self.config, self.weights, inflects=bool(self.morphology))

    @cached_property
    def _words(self) -> WordTable:
        return WordTable(self.lexicon.common, self._runner.root)

    def save(self, folder: Path) -> None:
        save_arrays(
            folder / NETWORK_FILE,
            self.weights,
            config=self.config.model_dump(),
            lexicon=asdict(self.lexicon),
            classes=asdict(self.classes),
            morphology=asdict(self.morphology),
        )
        self.save_mapping(folder)

    @classmethod
    def load(cls, folder: Path, vectors: Vectors) -> Self:
        weights, facts = load_arrays(folder / NETWORK_FILE)
        config = CompactConfig(**CompactConfig.upgraded(facts["config"]))
        lexicon = CompactLexicon(**facts["lexicon"])
        classes = Classes(**facts["classes"])
        vector_dim = len(weights["project"]) - weights["words"].shape[1]
        check_fit(NETWORK_FILE, vector_dim, "the word vectors", vectors.dim)
        mapper, mapped_below = load_mapping(folder, vectors, weights)
        return cls(config, lexicon, classes, Morphology.read(facts), weights, vectors, mapper, mapped_below)
