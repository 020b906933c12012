"""The biaffine parser as a family. Importing it imports no torch, so sweeps that do not train it pay nothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self
from weakref import WeakValueDictionary

import numpy as np

from arcsweep.config import Config
from arcsweep.decoders import Decoder
from arcsweep.family import Arcs, Capabilities, Fit, Training
from arcsweep.files.arrays import Arrays
from arcsweep.files.hashes import folder_hash
from arcsweep.morphology import NO_MORPHOLOGY, Morphology
from arcsweep.morphology.prediction import Inflects
from arcsweep.nn.targets import TagPair
from arcsweep.parsers.classes import Classes
from arcsweep.parsers.graph.biaffine.config import BiaffineConfig
from arcsweep.parsers.graph.prediction import best_parse
from arcsweep.parsers.graph.voting import Reading
from arcsweep.treebank import Floats, Treebank
from arcsweep.vectors import Vectors

if TYPE_CHECKING:
    from arcsweep.parsers.graph.biaffine.network import BiaffineNetwork

# The networks that are in memory, by the hash of their folder and by their device.
_loaded_networks = WeakValueDictionary[tuple[str, str], "BiaffineNetwork"]()


@dataclass(frozen=True)
class BiaffineParser(Inflects):
    """A graph parser that tags and parses with a fine-tuned pretrained encoder. It needs torch to parse."""

    config_type: ClassVar[type[Config]] = BiaffineConfig
    capabilities: ClassVar[Capabilities] = Capabilities(
        trains_on_gpu=True,
        parses_on_gpu=True,
        needs_tags=False,
        has_encoder=True,
        keeps_arcs=True,
        can_teach=True,
        can_be_tuned=True,
        can_vote=True,
    )

    network: "BiaffineNetwork"
    morphology: Morphology = NO_MORPHOLOGY

    @property
    def config(self) -> BiaffineConfig:
        return self.network.config

    @property
    def classes(self) -> Classes:
        return self.network.classes

    @property
    def tag_names(self) -> list[TagPair]:
        return self.classes.tag_names

    @property
    def decoder(self) -> Decoder:
        assert self.config.decoder, "training chooses a decoder if the config names none"
        return self.config.decoder

    @property
    def vectors(self) -> Vectors:
        """The empty table, since the encoder takes the place of word vectors."""
        return Vectors.none()

    @property
    def weights(self) -> Arrays:
        """The weights of the layers above the encoder."""
        from arcsweep.nn.weights import weights_of

        return weights_of(self.network.layers)

    @classmethod
    def fit(cls, config: BiaffineConfig, training: Training) -> Iterator[Fit[Self]]:
        """Train, and yield the parser after each epoch. It changes as training goes on, so save one to keep it."""
        from arcsweep.parsers.graph.biaffine.training import train

        for fit in train(config, training):
            network = fit.parser
            yield Fit(cls(network, network.layers.known_morphology), fit.progress, fit.metrics)

    def parse(self, bank: Treebank) -> Arcs:
        """Tag and parse sentences. Any heads that they have are ignored."""
        return self.parse_around_arcs(bank.without_arcs())

    def parse_around_arcs(self, bank: Treebank) -> Arcs:
        """Tag and parse sentences. Words that have heads in `bank` keep them, and their labels unless those are `_`."""
        from arcsweep.parsers.graph.biaffine.decoding import project_sentences

        outputs, sources = project_sentences(self.network, bank)
        return best_parse(self, bank, outputs, sources)

    def read(self, bank: Treebank) -> Reading:
        from arcsweep.parsers.graph.biaffine.decoding import read_sentences

        return read_sentences(self.network, bank)

    def score_labels(self, word_states: Floats, head_states: Floats) -> Floats:
        from arcsweep.parsers.graph.biaffine.decoding import score_labels

        return score_labels(self.network, word_states, head_states)

    def score_tags(self, word_states: Floats) -> Floats:
        from arcsweep.parsers.graph.biaffine.decoding import apply_layer

        return apply_layer(self.network, self.network.layers.tagger, word_states)

    def inflections(self, word_states: Floats) -> Floats:
        from arcsweep.parsers.graph.biaffine.decoding import apply_layer

        if not self.morphology:
            return word_states[:, :0]
        return apply_layer(self.network, self.network.layers.inflection, word_states)

    def save(self, folder: Path) -> None:
        self.network.save(folder)

    @classmethod
    def load(cls, folder: Path, vectors: Vectors, device: str = "cpu") -> Self:
        """Read a saved parser. The models of several domains often hold one network, which is then in memory once."""
        from arcsweep.parsers.graph.biaffine.network import BiaffineNetwork

        key = (folder_hash(folder), device)
        network = _loaded_networks.get(key)
        if network is None:
            network = _loaded_networks.setdefault(key, BiaffineNetwork.load(folder).to(device))
        return cls(network, network.layers.known_morphology)

    @staticmethod
    def precompile() -> None:
        """Compile the loop that only this family uses. It needs no torch."""
        from arcsweep.parsers.graph.shortlist import Shortlist, list_block

        shortlist = Shortlist.empty(Treebank.of_words([["One"]]))
        list_block(shortlist, 0, 0, np.zeros((1, 2), np.float32))
