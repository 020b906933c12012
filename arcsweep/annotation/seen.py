"""Which annotated sentences and words a model learnt from. It is never scored on those sentences, or asked for them."""

import unicodedata
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from arcsweep.annotation.plain import lower, usual_spelling
from arcsweep.files.hashes import digest
from arcsweep.treebank import Treebank


def sentence_key(forms: Iterable[str]) -> str:
    """Return a hash of a sentence's words, however their accents are stored. Models hold it, so it must not change."""
    return digest([unicodedata.normalize("NFC", form) for form in forms])[:16]


def sentence_keys(bank: Treebank) -> list[str]:
    """Return the `sentence_key` of each sentence."""
    return [sentence_key(forms) for forms in bank.split(bank.forms.tolist())]


def word_key(form: str) -> str:
    """Return a hash of a word, whatever its capitals and its typography. Models hold it, so it must not change."""
    return sentence_key([lower(usual_spelling(form))])


def draw(key: str) -> float:
    """Turn a sentence's key into a random number from 0 up to 1. It decides the split, whatever else the file holds."""
    return int(key[:8], 16) / 16**8


class Seen(BaseModel, frozen=True):
    """A model's record of its training sentences.

    Attributes:
        trained_on: The `sentence_key` of each sentence that it learnt from.
        words: The `word_key` of each of their words. It is empty if they were not all recorded.
        held_out: For a cross-validated model, the heads and labels that each sentence got when it was held out, by key.
        folds_hold_passages: Whether its folds kept passages whole. If they split documents, the held-out parses are
            flattered.
    """

    trained_on: list[str] = []
    words: list[str] = []
    held_out: dict[str, tuple[list[int], list[str]]] = {}
    folds_hold_passages: bool = False

    def including(self, *banks: Treebank) -> "Seen":
        """Return the record of a model that also learnt from these sentences. It has no held-out parses."""
        keys = set(self.trained_on)
        words = set(self.words)
        for bank in banks:
            keys.update(sentence_keys(bank))
            words.update(map(word_key, set(bank.forms.tolist())))
        lacks_earlier_words = self.trained_on and not self.words
        return Seen(trained_on=sorted(keys), words=[] if lacks_earlier_words else sorted(words))

    def with_sentences(self, keys: Iterable[str]) -> "Seen":
        """Return the record with more sentences on which the model must not be scored. It never met their words."""
        return self.model_copy(update={"trained_on": sorted({*self.trained_on, *keys})})

    def are_new(self, bank: Treebank) -> NDArray[np.bool_]:
        """Return (n_sentences,) flags for the sentences that the model did not learn from."""
        known = set(self.trained_on)
        return np.array([key not in known for key in sentence_keys(bank)], np.bool_)

    def with_held_out(self, parsed: Treebank, folds_hold_passages: bool = True) -> "Seen":
        """Return the record with the arcs of `parsed` as the held-out parses of those sentences."""
        heads = parsed.split(parsed.heads.tolist())
        labels = parsed.split(parsed.labels.tolist())
        arcs = zip(heads, labels, strict=True)
        held_out = dict(zip(sentence_keys(parsed), arcs, strict=True))
        return self.model_copy(update={"held_out": held_out, "folds_hold_passages": folds_hold_passages})
