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

_WARM_UP_TEXT = "Here is one sentence, with a comma. And it's followed by another!"
_PROBE_WORDS = 100  # How many unseen words are looked up to learn whether a parser maps any.


@dataclass(frozen=True)
class Served:
    """A model that has parsed a text, so that it is known to work and no request waits for its first use.

    Attributes:
        domain: What requests call the model. Outside a registry's default corpus, that is `CORPUS.DOMAIN`.
        version: What replies call it: its URI in the registry, or else its folder's name and hash.
        folder: Where its files are.
        model: The model itself.
        unmapped: The model without its mapper. If it has none, this is the same object as `model`.
    """

    domain: str
    version: str
    folder: Path
    model: Model
    unmapped: Model

    @classmethod
    def load(cls, folder: Path, domain: str = "", version: str = "", device: str = "cpu") -> Self:
        """Load a model and warm it up. Without `domain` and `version`, those come from the folder itself."""
        model = arcsweep.load(folder, device)
        unmapped = model
        if isinstance(model.parser, WordMapping) and _maps_words(model.parser, model.vectors.words):
            unmapped = replace(model, parser=model.parser.unmapped())
        for variant in (model, unmapped):
            variant.parse_text(_WARM_UP_TEXT)
        domain = domain or model.manifest.domain or folder.name
        version = version or f"{folder.name}@{folder_hash(folder)[:12]}"
        return cls(domain, version, folder, model, unmapped)

    @property
    def corpus(self) -> str:
        return self.model.manifest.corpus

    @property
    def own_domain(self) -> str:
        """The model's domain, without the name of its corpus."""
        return self.domain.removeprefix(f"{self.corpus}.")

    @property
    def is_synthetic(self) -> bool:
        return self.model.manifest.synthetic

    @property
    def warning(self) -> dict[str, str]:
        """The key that a synthetic model adds to each JSON reply. For a real model this is empty."""
        return {"warning": SYNTHETIC_WARNING} if self.is_synthetic else {}

    @property
    def reply_fields(self) -> dict[str, str]:
        """The keys with which each of the model's JSON replies under `/v1` starts."""
        return {"model": self.version, "domain": self.domain, **self.warning}

    @cached_property
    def is_slow(self) -> bool:
        """Whether the model has a pretrained encoder, and so belongs in the slow lane."""
        return capabilities(self.model.network_family).has_encoder

    @cached_property
    def training_words(self) -> TrainingWords:
        return TrainingWords(self.model)


def _maps_words(parser: WordMapping, pretrained: list[str]) -> bool:
    """Return whether any of the rarest pretrained words that training did not see gets a mapped vector."""
    seen = set(parser.vocabulary())
    unseen = [word for word in pretrained if word not in seen]
    _, vector_sources = parser.embed(unseen[-_PROBE_WORDS:])
    return "mapped" in vector_sources.tolist()
