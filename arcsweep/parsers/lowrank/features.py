"""Features of words and arcs, as hashed keys. Nothing here depends on a language or a tag set.

A template names atoms, such as `upos` or `upos-1` for the word before. An arc's has the form `head's | dependent's`.
"""

import hashlib
import unicodedata
from collections.abc import Collection
from functools import cached_property

import numpy as np

from arcsweep.compiled import compiled
from arcsweep.parsers.linear.candidates import N_SPANS, REACH, CandidateArcs
from arcsweep.parsers.linear.key_table import Keys
from arcsweep.treebank import Floats, Ints, Treebank

TAGS = ("upos", "xpos")
SPELLING = ("form", "first1", "first4", "last1", "last2", "last3", "shape")


def for_both_tags(templates: dict[str, float]) -> dict[str, float]:
    """Read `tag` once as `upos` and once as `xpos`."""
    return {template.replace("tag", tag): scale for tag in TAGS for template, scale in templates.items()}


# Templates with the value that their features take. Those of arcs follow McDonald, Crammer and Pereira (2005).
WORD_TEMPLATES = for_both_tags(
    {"form": 1, "": 1, "tag": 1, "tag-1": 1, "tag+1": 1, "upos-1 upos": 0.5, "upos upos+1": 0.5}
    | {"last1": 0.7, "last2": 0.7, "last3": 0.5, "first1": 0.5, "first4": 0.5, "shape": 0.5}
)
ARC_TEMPLATES = for_both_tags(
    {"|": 1, "tag |": 1, "| tag": 1, "tag | tag": 1}
    | dict.fromkeys(["form |", "| form", "form tag |", "| form tag"], 0.3)
    | dict.fromkeys(["form | tag", "tag | form", "form tag | tag", "tag | form tag"], 0.5)
    | dict.fromkeys(["last2 tag | tag", "tag | last2 tag"], 0.5)
    | dict.fromkeys(["form | form", "form tag | form tag"], 1)
    | dict.fromkeys(["tag tag+1 | tag-1 tag", "tag-1 tag | tag-1 tag", "tag tag+1 | tag tag+1"], 1)
    | dict.fromkeys(["tag-1 tag | tag tag+1", "tag-1 tag | tag", "tag tag+1 | tag"], 1)
    | dict.fromkeys(["tag | tag-1 tag", "tag | tag tag+1"], 1)
)
BETWEEN_TEMPLATES = for_both_tags({"tag | tag": 1.5})  # Joined with each distinct tag between the two words.
WORD_VALUES = np.array(list(WORD_TEMPLATES.values()), np.float32)
ARC_SCALES = np.array([*ARC_TEMPLATES.values(), *BETWEEN_TEMPLATES.values()], np.float32)

# An arc's feature has three variants: bare, with its direction, and with its direction and distance. These scale the
# last two. `KERNEL[a, b]` is the inner product of the variants of one feature on two arcs, of spans `a` and `b`.
DIRECTED, SPANNED = 1.5, 0.6
KERNEL = (1 + DIRECTED**2 * np.tile(np.eye(2), (N_SPANS // 2,) * 2) + SPANNED**2 * np.eye(N_SPANS)).astype(np.float32)


def hashed(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest(), signed=True)


def mixed(keys: Keys) -> Keys:
    """Scramble keys, so that joining atoms depends on their order."""
    product: Keys = (keys ^ (keys >> 31)) * 0x2545F4914F6CDD1D
    return product ^ (product >> 29 & 2**35 - 1)


def spelling(form: str) -> list[int]:
    """The atoms of a form, as `SPELLING` names them."""
    word = unicodedata.normalize("NFC", form).lower()
    shape = unicodedata.category(form[:1] or " ")
    return [hashed(part) for part in (word, word[:1], word[:4], word[-1:], word[-2:], word[-3:], shape)]


def scales_of(keys: Keys) -> Floats:
    """The value of each of these features of arcs. A key's lowest byte is the number of its template."""
    scales: Floats = ARC_SCALES[keys & 255]
    return scales


class Features:
    """The features of one treebank. Arrays with a row a word end with one more row, for the root."""

    def __init__(self, bank: Treebank) -> None:
        self.bank = bank
        columns = {tag: getattr(bank, tag).map(hashed, np.int64) for tag in TAGS}
        columns |= zip(SPELLING, bank.forms.map(spelling, np.int64).T, strict=True)
        self.atoms: dict[str, Keys] = {}
        for name, column in columns.items():
            before, after = np.roll(column, 1), np.roll(column, -1)
            before[bank.starts[:-1]] = after[bank.starts[1:] - 1] = hashed("\tedge")
            for suffix, values in (("", column), ("-1", before), ("+1", after)):
                self.atoms[name + suffix] = np.append(values, hashed("\troot"))

    def word_keys(self, templates: Collection[str], side: int = 0) -> Keys:
        """(n_words + 1, len(templates)): the keys of one side of each template."""
        keys = np.empty((len(self.bank.heads) + 1, len(templates)), np.int64)
        for number, template in enumerate(templates):
            column = np.full(len(keys), hashed(f"{side}{template}"))
            for atom in template.split("|")[side].split():
                column = mixed(column + self.atoms[atom])
            keys[:, number] = column
        return keys

    @cached_property
    def _parts(self) -> tuple[Keys, Keys, Keys, Ints]:
        """What each word adds to a key as head, as dependent and in between, and where its tags last came before."""
        templates = [*ARC_TEMPLATES, *BETWEEN_TEMPLATES]
        as_head, as_dependent = (self.word_keys(templates, side) & ~255 for side in (0, 1))
        between = self.word_keys(TAGS) & ~255
        previous = np.full(between.shape, -1, np.int32)
        for tags, places in zip(between.T, previous.T, strict=True):
            order = np.argsort(tags, kind="stable")
            places[order[1:]] = np.where(np.diff(tags[order]) == 0, order[:-1], -1)
        return as_head | np.arange(len(templates)), as_dependent, between, previous

    def arc_keys(self, arcs: CandidateArcs) -> tuple[Ints, Keys]:
        """`starts` and `keys`, where the features of arc `i` are `keys[starts[i]:starts[i + 1]]`."""
        return _arc_keys(*self._parts, arcs.words, arcs.head_words, arcs.offsets)


@compiled
def _arc_keys(
    as_head: Keys, as_dependent: Keys, between: Keys, previous: Ints, words: Ints, heads: Ints, offsets: Ints
) -> tuple[Ints, Keys]:
    n_layers = between.shape[1]
    n_plain = as_head.shape[1] - n_layers
    room = 0
    for offset in offsets:
        room += n_plain + n_layers * min(abs(offset), REACH)
    starts, keys, end = np.zeros(len(words) + 1, np.int32), np.empty(room, np.int64), 0
    for arc, word in enumerate(words):
        head, dependent, plain = as_head[heads[arc]], as_dependent[word], keys[end : end + n_plain]
        for template in range(n_plain):
            plain[template] = head[template] ^ dependent[template]
        end += n_plain
        far = word - max(-REACH, min(offsets[arc], REACH))
        left, right = min(word, far), max(word, far)
        for layer in range(n_layers):
            pair = head[n_plain + layer] ^ dependent[n_plain + layer]
            for middle in range(left + 1, right):
                keys[end] = pair ^ between[middle, layer]
                end += previous[middle, layer] <= left  # A tag counts once.
        starts[arc + 1] = end
    return starts, keys[:end]
