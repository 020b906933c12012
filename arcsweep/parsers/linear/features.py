"""Features of words, as hashed keys. Nothing here depends on a language or a tag set.

An *atom* is one fact about a word, such as `upos`, or `upos-1` for that of the word before. A *template* names atoms,
and gives each word one feature. An arc's template has the form `head's atoms | dependent's atoms`.

Models store the keys, so the way in which they are hashed must never change.
"""

import hashlib
import unicodedata
from collections.abc import Collection

import numpy as np

from arcsweep.parsers.linear.candidates import CandidateArcs
from arcsweep.parsers.linear.key_table import Keys
from arcsweep.treebank import Treebank

TAG_ATOMS = ("upos", "xpos")
SPELLING_ATOMS = ("form", "first1", "first4", "last1", "last2", "last3", "shape")
# The sides of an arc's template. A word's template has only the first.
HEAD_SIDE, DEPENDENT_SIDE = 0, 1
# The templates with which a labeller reads the arcs from a word to its children.
CHILD_TEMPLATES = ["upos | form", "upos | upos", "upos | xpos"]


def mixed(keys: Keys) -> Keys:
    """Return each key scrambled, so that joining atoms by addition depends on their order."""
    product: Keys = (keys ^ (keys >> 31)) * 0x2545F4914F6CDD1D
    return product ^ ((product >> 29) & (2**35 - 1))


class WordFeatures:
    """The features of one treebank's words. Every array that has a row for each word ends with one for the root.

    Attributes:
        bank: The sentences.
        atoms: The (n_words + 1,) hashes of each atom, by its name.
    """

    def __init__(self, bank: Treebank) -> None:
        self.bank = bank
        self.atoms: dict[str, Keys] = {}
        self._add_atom("upos", bank.upos.map(_hashed, np.int64))
        self._add_atom("xpos", bank.xpos.map(_hashed, np.int64))
        spellings = bank.forms.map(_spelling_atoms, np.int64)
        for name, hashes in zip(SPELLING_ATOMS, spellings.T, strict=True):
            self._add_atom(name, hashes)

    def _add_atom(self, name: str, hashes: Keys) -> None:
        """Keep the (n_words,) hashes of an atom, and also as those of the word before and the word after."""
        before = np.roll(hashes, 1)
        before[self.bank.starts[:-1]] = _hashed("\tedge")
        after = np.roll(hashes, -1)
        after[self.bank.starts[1:] - 1] = _hashed("\tedge")
        for suffix, shifted in (("", hashes), ("-1", before), ("+1", after)):
            self.atoms[name + suffix] = np.append(shifted, _hashed("\troot"))

    def word_keys(self, templates: Collection[str], side: int = HEAD_SIDE) -> Keys:
        """Return the (n_words + 1, len(templates)) keys of one side of each template."""
        keys = np.empty((len(self.bank.heads) + 1, len(templates)), np.int64)
        for number, template in enumerate(templates):
            column = np.full(len(keys), _hashed(f"{side}{template}"))
            for atom in template.split("|")[side].split():
                column = mixed(column + self.atoms[atom])
            keys[:, number] = column
        return keys

    def pair_keys(self, templates: Collection[str], arcs: CandidateArcs) -> Keys:
        """Return the (n_arcs, len(templates)) sums of the head's key and the dependent's. They are not yet mixed."""
        of_heads = self.word_keys(templates, HEAD_SIDE)[arcs.head_words]
        of_dependents = self.word_keys(templates, DEPENDENT_SIDE)[arcs.words]
        return of_heads + of_dependents


def _hashed(text: str) -> int:
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def _spelling_atoms(form: str) -> list[int]:
    """Return the hashes of a form's `SPELLING_ATOMS`. Its shape is the Unicode category of its first character."""
    word = unicodedata.normalize("NFC", form).lower()
    shape = unicodedata.category(form[:1] or " ")
    return [_hashed(part) for part in (word, word[:1], word[:4], word[-1:], word[-2:], word[-3:], shape)]
