"""The biaffine parser as a family. Naming it imports no torch, so sweeps that do not train it pay nothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self
from weakref import WeakValueDictionary

from arcsweep.biaffine.config import BiaffineConfig
from arcsweep.config import Config
from arcsweep.family import Arcs, Capabilities, Fit, Training
from arcsweep.files import folder_hash
from arcsweep.treebank import Treebank
from arcsweep.vectors import Vectors

if TYPE_CHECKING:
    from arcsweep.biaffine.network import Network

_loaded = WeakValueDictionary[tuple[str, str], "Network"]()


@dataclass(frozen=True)
class BiaffineParser:
    config_type: ClassVar[type[Config]] = BiaffineConfig
    capabilities: ClassVar[Capabilities] = Capabilities(
        trains_on_gpu=True, parses_on_gpu=True, needs_tags=False, has_encoder=True, keeps_arcs=True, can_teach=True
    )
    uses_gpu: ClassVar[bool] = capabilities.trains_on_gpu
    uses_encoder: ClassVar[bool] = capabilities.has_encoder

    network: "Network"

    @classmethod
    def fit(cls, config: BiaffineConfig, training: Training) -> Iterator[Fit[Self]]:
        """Each parser that it yields changes as training goes on. Save one to keep it."""
        from arcsweep.biaffine.training import train

        return (Fit(cls(fit.parser), fit.progress, fit.metrics) for fit in train(config, training))

    def parse(self, bank: Treebank) -> Arcs:
        from arcsweep.biaffine.decoding import parse

        return parse(self.network, bank)

    def save(self, folder: Path) -> None:
        self.network.save(folder)

    @classmethod
    def load(cls, folder: Path, vectors: Vectors, device: str = "cpu") -> Self:
        """The models of several domains often hold one network, which is then in memory once."""
        from arcsweep.biaffine.network import Network

        key = folder_hash(folder), device
        return cls(_loaded.get(key) or _loaded.setdefault(key, Network.load(folder).to(device)))
