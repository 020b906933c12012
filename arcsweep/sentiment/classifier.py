"""A trained sentiment model, and the folder in which it is stored."""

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
from arcsweep.sentiment.batch import TreeBatch
from arcsweep.sentiment.config import SentimentConfig
from arcsweep.sentiment.forest import Forest
from arcsweep.sentiment.networks import SentimentNetwork
from arcsweep.vectors import Vectors

FORMAT = 1
FILE = "sentiment.safetensors"
_SENTENCES_AT_ONCE = 128


@dataclass(frozen=True)
class SentimentClassifier:
    """A sentiment network, with the words that it was trained on and their pretrained vectors."""

    config: SentimentConfig
    words: list[str]  # The training words, as keys of the vectors. Word `i` has row `i + 1` of the network's offsets.
    network: SentimentNetwork
    vectors: Vectors

    @property
    def device(self) -> torch.device:
        return self.network.offsets.device

    @torch.no_grad()
    def predict(self, forest: Forest) -> NDArray[np.int64]:
        """Return each sentence's class, (sentences,): 0 to 4, or in the binary task 0 for negative and 1 otherwise."""
        self.network.eval()
        scorer = NodeScorer(self, forest)
        classes = np.empty(len(forest), np.int64)
        for start in range(0, len(forest), _SENTENCES_AT_ONCE):
            sentences = np.arange(start, min(start + _SENTENCES_AT_ONCE, len(forest)))
            scores = scorer.scores(TreeBatch.of(forest, sentences, self.device))
            root_scores = scores[-len(sentences) :]
            classes[sentences] = root_scores.argmax(1).cpu().numpy()
        return classes

    def correct(self, forest: Forest) -> NDArray[np.bool_]:
        """Return whether each sentence that the task uses is classed rightly, in the order of `forest.scored`."""
        is_right: NDArray[np.bool_] = self.predict(forest) == forest.sentence_targets(self.config.classes)
        return is_right[forest.scored(self.config.classes)]

    def save(self, folder: Path) -> None:
        """Write the model into a folder, without the pretrained vectors."""
        facts = {"config": self.config.model_dump(), "words": self.words, "vectors": self._vectors_digest()}
        save_arrays(folder / FILE, weights_of(self.network), format=FORMAT, **facts)

    @classmethod
    def load(cls, folder: Path, vectors: Vectors, device: str = "cpu") -> Self:
        """Read what `save` wrote. `vectors` may be any table that gives the training words the vectors they had."""
        try:
            weights, facts = load_arrays(folder / FILE)
            if facts["format"] > FORMAT:
                raise InputError(f"its format, {facts['format']}, is newer than this release reads. Upgrade Arcsweep")
            config = SentimentConfig.model_validate(facts["config"])
            network = SentimentNetwork(config, len(facts["words"]), vectors.dim)
            classifier = cls(config, facts["words"], network, vectors)
            if classifier._vectors_digest() != facts["vectors"]:
                raise InputError("it was trained with other word vectors. Give it those")
            network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
        except (OSError, ValueError, KeyError, SafetensorError) as error:
            raise InputError(f"{folder} cannot be opened as a sentiment model: {error}.") from error
        network.to(device)
        return classifier

    def _vectors_digest(self) -> str:
        """Return the hash of the training words' pretrained vectors."""
        return self.vectors.restricted(self.words).digest


class NodeScorer:
    """Runs a classifier's network on the nodes of one forest, whose distinct forms it looks up only once."""

    def __init__(self, classifier: SentimentClassifier, forest: Forest) -> None:
        self._network = classifier.network
        self._device = classifier.device
        self._form_codes = forest.forms.codes
        keys = [classifier.vectors.key(form) for form in forest.forms.values]
        offset_rows = {word: row for row, word in enumerate(classifier.words, 1)}
        self._pretrained = torch.from_numpy(classifier.vectors.lookup(keys)).to(self._device)
        self._offset_rows = torch.tensor([offset_rows.get(key, 0) for key in keys], device=self._device)

    def scores(self, batch: TreeBatch) -> torch.Tensor:
        """Return (nodes, classes) for a batch of the forest's nodes."""
        forms = torch.from_numpy(self._form_codes[batch.words]).to(self._device)
        pretrained = self._pretrained.index_select(0, forms)
        offset_rows = self._offset_rows.index_select(0, forms)
        scores: torch.Tensor = self._network(pretrained, offset_rows, batch)
        return scores
