"""The biaffine parser as a family. Naming it imports no torch, so sweeps that do not train it pay nothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self
from weakref import WeakValueDictionary

from arcsweep.config import Config
from arcsweep.family import Arcs, Capabilities, Fit, Training
from arcsweep.files.arrays import Arrays
from arcsweep.files.hashes import folder_hash
from arcsweep.morphology import NO_MORPHOLOGY, Morphology
from arcsweep.morphology.prediction import Inflects
from arcsweep.parsers.classes import Classes
from arcsweep.parsers.graph.biaffine.config import BiaffineConfig
from arcsweep.treebank import Treebank
from arcsweep.vectors import Vectors

if TYPE_CHECKING:
    from arcsweep.parsers.graph.biaffine.network import Network

_loaded = WeakValueDictionary[tuple[str, str], "Network"]()


@dataclass(frozen=True)
class BiaffineParser(Inflects):
    config_type: ClassVar[type[Config]] = BiaffineConfig
    capabilities: ClassVar[Capabilities] = Capabilities(
        trains_on_gpu=True,
        parses_on_gpu=True,
        needs_tags=False,
        has_encoder=True,
        keeps_arcs=True,
        can_teach=True,
        can_be_tuned=True,
    )

    network: "Network"
    morphology: Morphology = NO_MORPHOLOGY

    @property
    def config(self) -> BiaffineConfig:
        return self.network.config

    @property
    def classes(self) -> Classes:
        return self.network.classes

    @property
    def weights(self) -> Arrays:
        """Those that are not pretrained."""
        from arcsweep.nn.weights import weights_of

        return weights_of(self.network.layers)

    @classmethod
    def fit(cls, config: BiaffineConfig, training: Training) -> Iterator[Fit[Self]]:
        """Each parser that it yields changes as training goes on. Save one to keep it."""
        from arcsweep.parsers.graph.biaffine.training import train

        for fit in train(config, training):
            yield Fit(cls(fit.parser, fit.parser.layers.known), fit.progress, fit.metrics)

    def parse(self, bank: Treebank) -> Arcs:
        return self.parse_around_arcs(bank.without_arcs())

    def parse_around_arcs(self, bank: Treebank) -> Arcs:
        from arcsweep.parsers.graph.biaffine.decoding import parse_with_states

        return self.inflected_arcs(bank, *parse_with_states(self.network, bank))

    def save(self, folder: Path) -> None:
        self.network.save(folder)

    @classmethod
    def load(cls, folder: Path, vectors: Vectors, device: str = "cpu") -> Self:
        """The models of several domains often hold one network, which is then in memory once."""
        from arcsweep.parsers.graph.biaffine.network import Network

        key = folder_hash(folder), device
        network = _loaded.get(key) or _loaded.setdefault(key, Network.load(folder).to(device))
        return cls(network, network.layers.known)
