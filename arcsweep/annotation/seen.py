"""Which annotated sentences a model learnt from, so that it is never scored on them or asked for them again."""

import unicodedata
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from arcsweep.files.hashes import digest
from arcsweep.treebank import Treebank


def sentence_key(forms: Iterable[str]) -> str:
    """A hash of a sentence's words, however their accents are stored. Models store it, so it must never change."""
    return digest([unicodedata.normalize("NFC", form) for form in forms])[:16]


def sentence_keys(bank: Treebank) -> list[str]:
    return list(map(sentence_key, bank.split(bank.forms.tolist())))


def draw(key: str) -> float:
    """A sentence's own random number, from 0 up to 1. It decides its split, whatever else its file holds."""
    return int(key[:8], 16) / 16**8


class Seen(BaseModel, frozen=True):
    """Sentences by their keys. A cross-validated model also has the heads and labels that each got when held out."""

    trained_on: list[str] = []
    held_out: dict[str, tuple[list[int], list[str]]] = {}
    folds_hold_passages: bool = False  # If not, its folds split documents, which flatters the held-out parses.

    def including(self, *banks: Treebank) -> "Seen":
        return Seen(trained_on=sorted({*self.trained_on, *(key for bank in banks for key in sentence_keys(bank))}))

    def are_new(self, bank: Treebank) -> NDArray[np.bool_]:
        """For each sentence, whether it is none of those that were learnt from."""
        known = set(self.trained_on)
        return np.array([key not in known for key in sentence_keys(bank)], np.bool_)

    def with_held_out(self, parsed: Treebank, folds_hold_passages: bool = True) -> "Seen":
        arcs = zip(parsed.split(parsed.heads.tolist()), parsed.split(parsed.labels.tolist()), strict=True)
        held_out = dict(zip(sentence_keys(parsed), arcs, strict=True))
        return Seen(trained_on=self.trained_on, held_out=held_out, folds_hold_passages=folds_hold_passages)
