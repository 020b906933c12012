"""The features that the first-order parsers score, and the value that each takes.

`arcsweep.parsers.linear.features` says what a template is. The arcs' templates follow McDonald, Crammer and Pereira
(2005).
"""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from arcsweep.compiled import compiled
from arcsweep.parsers.linear.candidates import N_SPANS, REACH, CandidateArcs
from arcsweep.parsers.linear.features import DEPENDENT_SIDE, HEAD_SIDE, TAG_ATOMS, WordFeatures
from arcsweep.parsers.linear.key_table import Keys
from arcsweep.treebank import Floats, Ints


def for_both_tags(*groups: tuple[float, Iterable[str]]) -> dict[str, float]:
    """Return each template with its features' value, reading `tag` once as `upos` and once as `xpos`.

    Args:
        groups: Pairs of a value and the templates that have it. Models depend on their order.
    """
    return {
        template.replace("tag", tag): value
        for tag in TAG_ATOMS
        for value, templates in groups
        for template in templates
    }


WORD_TEMPLATES = for_both_tags(
    (1, ["form", "", "tag", "tag-1", "tag+1"]),
    (0.5, ["upos-1 upos", "upos upos+1"]),
    (0.7, ["last1", "last2"]),
    (0.5, ["last3", "first1", "first4", "shape"]),
)
ARC_TEMPLATES = for_both_tags(
    (1, ["|", "tag |", "| tag", "tag | tag"]),
    (0.3, ["form |", "| form", "form tag |", "| form tag"]),
    (0.5, ["form | tag", "tag | form", "form tag | tag", "tag | form tag"]),
    (0.5, ["last2 tag | tag", "tag | last2 tag"]),
    (1, ["form | form", "form tag | form tag"]),
    (1, ["tag tag+1 | tag-1 tag", "tag-1 tag | tag-1 tag", "tag tag+1 | tag tag+1"]),
    (1, ["tag-1 tag | tag tag+1", "tag-1 tag | tag", "tag tag+1 | tag"]),
    (1, ["tag | tag-1 tag", "tag | tag tag+1"]),
)
# Each of these is joined with each distinct tag that lies between the arc's two words.
BETWEEN_TEMPLATES = for_both_tags((1.5, ["tag | tag"]))

WORD_VALUES = np.array(list(WORD_TEMPLATES.values()), np.float32)
_ARC_VALUES = np.array([*ARC_TEMPLATES.values(), *BETWEEN_TEMPLATES.values()], np.float32)
# The lowest byte of an arc's key is the number of its template.
_TEMPLATE_BITS = 255

# An arc's feature has three variants: bare, with the arc's direction, and with its direction and distance.
DIRECTED = 1.5  # The scale of the second variant.
SPANNED = 0.6  # The scale of the third.
_SAME_DIRECTION = np.tile(np.eye(2), (N_SPANS // 2, N_SPANS // 2))
# `KERNEL[a, b]` is the inner product of the variants of one feature on two arcs, whose spans are `a` and `b`.
KERNEL = (1 + DIRECTED**2 * _SAME_DIRECTION + SPANNED**2 * np.eye(N_SPANS)).astype(np.float32)


def values_of(keys: Keys) -> Floats:
    """Return the value of each of these features of arcs, in the shape of `keys`."""
    values: Floats = _ARC_VALUES[keys & _TEMPLATE_BITS]
    return values


class _KeyParts(NamedTuple):
    """What each word adds, by exclusive or, to the keys of an arc.

    Attributes:
        as_head: (n_words + 1, n_templates). The `BETWEEN_TEMPLATES` come last.
        as_dependent: (n_words + 1, n_templates).
        between: (n_words + 1, 2). What its UPOS and its XPOS add where it lies between the arc's words.
        previous: (n_words + 1, 2). The last word before it with the same UPOS, and with the same XPOS, or -1.
    """

    as_head: Keys
    as_dependent: Keys
    between: Keys
    previous: Ints


class ArcFeatures(WordFeatures):
    """The features of one treebank's words, and of any arcs between them."""

    def arc_keys(self, arcs: CandidateArcs) -> tuple[Ints, Keys]:
        """Return (n_arcs + 1,) `starts` and flat `keys`. Arc `i` has the features `keys[starts[i]:starts[i + 1]]`."""
        return _arc_keys(*self._parts, arcs.words, arcs.head_words, arcs.offsets)

    @cached_property
    def _parts(self) -> _KeyParts:
        templates = [*ARC_TEMPLATES, *BETWEEN_TEMPLATES]
        as_head = (self.word_keys(templates, HEAD_SIDE) & ~_TEMPLATE_BITS) | np.arange(len(templates))
        as_dependent = self.word_keys(templates, DEPENDENT_SIDE) & ~_TEMPLATE_BITS
        between = self.word_keys(TAG_ATOMS) & ~_TEMPLATE_BITS
        previous = np.full(between.shape, -1, np.int32)
        for tag_set, tags in enumerate(between.T):
            order = np.argsort(tags, kind="stable")
            previous[order[1:], tag_set] = np.where(np.diff(tags[order]) == 0, order[:-1], -1)
        return _KeyParts(as_head, as_dependent, between, previous)


@compiled
def _arc_keys(
    as_head: Keys, as_dependent: Keys, between: Keys, previous: Ints, words: Ints, head_words: Ints, offsets: Ints
) -> tuple[Ints, Keys]:
    """Compute `ArcFeatures.arc_keys` from the fields of `_KeyParts` and three (n_arcs,) arrays of `CandidateArcs`."""
    n_tag_sets = between.shape[1]
    n_plain = as_head.shape[1] - n_tag_sets
    most_keys = 0
    for offset in offsets:
        most_keys += n_plain + n_tag_sets * min(abs(offset), REACH)
    starts = np.zeros(len(words) + 1, np.int32)
    keys = np.empty(most_keys, np.int64)
    end = 0
    for arc, word in enumerate(words):
        head = as_head[head_words[arc]]
        dependent = as_dependent[word]
        plain_keys = keys[end : end + n_plain]
        for template in range(n_plain):
            plain_keys[template] = head[template] ^ dependent[template]
        end += n_plain

        far_end = word - max(-REACH, min(offsets[arc], REACH))
        left = min(word, far_end)
        right = max(word, far_end)
        for tag_set in range(n_tag_sets):
            pair = head[n_plain + tag_set] ^ dependent[n_plain + tag_set]
            for middle in range(left + 1, right):
                keys[end] = pair ^ between[middle, tag_set]
                # A tag counts once, so the key of one that came before is overwritten. This needs no branch.
                end += previous[middle, tag_set] <= left
        starts[arc + 1] = end
    return starts, keys[:end]
