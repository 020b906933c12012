"""A trained sentiment model, and its folder."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError

from arcsweep.errors import InputError
from arcsweep.files.arrays import load_arrays, save_arrays
from arcsweep.nn.weights import weights_of
from arcsweep.sentiment.batch import Batch
from arcsweep.sentiment.config import SentimentConfig
from arcsweep.sentiment.forest import Forest
from arcsweep.sentiment.networks import Network
from arcsweep.vectors import Vectors

FORMAT = 1
FILE = "sentiment.safetensors"
_SENTENCES_AT_ONCE = 128


@dataclass(frozen=True)
class Classifier:
    config: SentimentConfig
    words: list[str]  # The keys of the training words. Word `i` has offset `i + 1`.
    network: Network
    vectors: Vectors

    @property
    def device(self) -> torch.device:
        return self.network.offsets.device

    def scorer(self, forest: Forest) -> Callable[[Batch], torch.Tensor]:
        """A function from a batch of this forest's nodes to their (nodes, classes) scores."""
        keys = [self.vectors.key(form) for form in forest.forms.values]
        index = {word: row for row, word in enumerate(self.words, 1)}
        pretrained = torch.from_numpy(self.vectors.lookup(keys)).to(self.device)
        rows = torch.tensor([index.get(key, 0) for key in keys], device=self.device)

        def score(batch: Batch) -> torch.Tensor:
            forms = torch.from_numpy(forest.forms.codes[batch.words]).to(self.device)
            scores: torch.Tensor = self.network(pretrained.index_select(0, forms), rows.index_select(0, forms), batch)
            return scores

        return score

    @torch.no_grad()
    def predict(self, forest: Forest) -> NDArray[np.int64]:
        """Each sentence's class: 0 to 4, or for the binary task 0 for negative and 1 for positive."""
        self.network.eval()
        score, classes = self.scorer(forest), np.empty(len(forest), np.int64)
        for start in range(0, len(forest), _SENTENCES_AT_ONCE):
            sentences = np.arange(start, min(start + _SENTENCES_AT_ONCE, len(forest)))
            roots = score(Batch.of(forest, sentences, self.device))[-len(sentences) :]
            classes[sentences] = roots.argmax(1).cpu().numpy()
        return classes

    def correct(self, forest: Forest) -> NDArray[np.bool_]:
        """Whether each sentence that the task uses is classed rightly, in the order of `forest.scored`."""
        right: NDArray[np.bool_] = self.predict(forest) == forest.targets(self.config.classes)[forest.heads == 0]
        return right[forest.scored(self.config.classes)]

    def save(self, folder: Path) -> None:
        """Write the model into a folder, without the pretrained vectors."""
        facts = {"config": self.config.model_dump(), "words": self.words, "vectors": self._fingerprint()}
        save_arrays(folder / FILE, weights_of(self.network), format=FORMAT, **facts)

    @classmethod
    def load(cls, folder: Path, vectors: Vectors, device: str = "cpu") -> Self:
        """`vectors` may be any table that gives the training words the vectors that they had."""
        try:
            weights, facts = load_arrays(folder / FILE)
            if facts["format"] > FORMAT:
                raise InputError(f"its format, {facts['format']}, is newer than this release reads. Upgrade Arcsweep")
            config = SentimentConfig.model_validate(facts["config"])
            classifier = cls(config, facts["words"], Network(config, len(facts["words"]), vectors.dim), vectors)
            if classifier._fingerprint() != facts["vectors"]:
                raise InputError("it was trained with other word vectors. Give it those")
            classifier.network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
        except (OSError, ValueError, KeyError, SafetensorError) as error:
            raise InputError(f"{folder} cannot be opened as a sentiment model: {error}.") from error
        classifier.network.to(device)
        return classifier

    def _fingerprint(self) -> str:
        return self.vectors.restricted(self.words).digest
