"""One model, as a replica holds it."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import arcsweep
from arcsweep.annotation.provenance import SYNTHETIC_WARNING
from arcsweep.family import WordMapping, capabilities
from arcsweep.files.hashes import folder_hash
from arcsweep.model import Model
from arcsweep.model.unseen import TrainingWords


@dataclass(frozen=True)
class Served:
    """A model that has parsed a text, so that it is known to work and no request waits for its first use."""

    domain: str  # What requests call it. Outside a registry's default corpus, that is `CORPUS.DOMAIN`.
    version: str
    folder: Path
    model: Model
    unmapped: Model  # The same object if there is no mapper.

    @classmethod
    def load(cls, folder: Path, domain: str = "", version: str = "", device: str = "cpu") -> Self:
        """A model from outside the registry is known by its manifest's domain, and by its folder's name and hash."""
        model = unmapped = arcsweep.load(folder, device)
        if isinstance(model.parser, WordMapping) and _maps_words(model.parser, model.vectors.keys):
            unmapped = replace(model, parser=model.parser.unmapped())
        for variant in (model, unmapped):
            variant.parse_text("Here is one sentence, with a comma. And it's followed by another!")
        domain = domain or model.manifest.domain or folder.name
        return cls(domain, version or f"{folder.name}@{folder_hash(folder)[:12]}", folder, model, unmapped)

    @property
    def corpus(self) -> str:
        return self.model.manifest.corpus

    @property
    def own_domain(self) -> str:
        """Its domain, without the name of its corpus."""
        return self.domain.removeprefix(f"{self.corpus}.")

    @property
    def is_synthetic(self) -> bool:
        return self.model.manifest.synthetic

    @property
    def warning(self) -> dict[str, str]:
        """The keys that every JSON reply of this model has beside its result."""
        return {"warning": SYNTHETIC_WARNING} if self.is_synthetic else {}

    @cached_property
    def is_slow(self) -> bool:
        return capabilities(self.model.manifest.family).has_encoder

    @cached_property
    def training_words(self) -> TrainingWords:
        return TrainingWords(self.model)


def _maps_words(parser: WordMapping, pretrained: list[str]) -> bool:
    """Whether any of the rarest pretrained words that training did not see gets a mapped vector."""
    seen = set(parser.vocabulary())
    return "mapped" in parser.embed([word for word in pretrained if word not in seen][-100:])[1].tolist()
