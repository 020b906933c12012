"""Gold sentences as the running text that the tokeniser learns from."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from arcsweep.annotation.sentence import FORM, MISC, UPOS, XPOS, Sentence, opens_paragraph, surface_tokens
from arcsweep.tokeniser.characters import PARAGRAPH_BREAK, SPACE, UPPER, Characters
from arcsweep.tokeniser.labels import GAP, NOTHING, SENTENCE, TOKEN, WORD
from arcsweep.tokeniser.lexicon import WordSightings
from arcsweep.tokeniser.multiword.affixes import Reading
from arcsweep.tokeniser.sentences import MAX_TOKEN_WORDS
from arcsweep.tokeniser.sequences import Array, previous_values
from arcsweep.tokeniser.spacing import NO_SPACE_AFTER
from arcsweep.tokeniser.tokens import TokenArrays, word_spans

# The characters that the Penn Treebank's escapes stand for.
_PENN = {"``": "“", "''": "”", "-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_NO_SPACE_BEFORE_IT = re.compile(r"[.,;:!?%)\]}”’»…]+|['’][a-z]{0,2}|n['’]t|-", re.IGNORECASE)
_NO_SPACE_AFTER_IT = re.compile(r"[(\[{“‘«$£#¿¡-]")


class _GoldPiece(NamedTuple):
    """A word or a gap of the running text."""

    text: str
    label: int
    tag: str = "_"
    fine_tag: str = "_"


class GoldText:
    """Some gold sentences as running text, with the right answer to each of the tokeniser's questions.

    Attributes:
        text: The items of the text.
        labels: (n_items,) their gold labels. Every space ends a token here, even one that is inside a word.
        is_joined: (n_items,) whether each item follows a space that is inside a word.
        words: What a lexicon needs to know of each word.
        tokens: The tokens that `labels` mark.
        tags: (n_tokens,) the number of the UPOS of each token's first word.
        readings: Each multiword token with its words, by its index in `tokens`.
    """

    def __init__(self, sentences: Sequence[Sentence], has_spacing: bool, tag_numbers: dict[str, int]) -> None:
        """Spell the sentences out. If their treebank does not mark spaces, as `has_spacing` says, they are guessed."""
        pieces = [piece for sentence in sentences for piece in _pieces(sentence, has_spacing)]
        source = "".join(piece.text for piece in pieces)
        piece_offsets = np.cumsum([0, *(len(piece.text) for piece in pieces[:-1])])
        self.text = Characters.of(source)

        # Each piece's label and tags go to its first character, and from there to the item that starts with it.
        by_offset = np.zeros((len(source) + 1, 3), np.int64)
        by_offset[piece_offsets] = [(label, tag_numbers[tag], tag_numbers[fine]) for _, label, tag, fine in pieces]
        item_labels = by_offset[self.text.offsets, 0]
        item_tags = by_offset[self.text.offsets, 1:]

        is_space = self.text.kinds <= SPACE
        least_labels = np.where(previous_values(is_space), TOKEN, NOTHING)
        self.labels = np.where(is_space, GAP, np.maximum(item_labels, least_labels))
        self.is_joined = (self.labels == TOKEN) & (item_labels == NOTHING)
        self.words = self._sight_words(item_tags)
        self.tokens = TokenArrays(self.text, self.labels)
        self.tags = item_tags[self.tokens.starts, 0]
        opens_token = [piece.label in (TOKEN, SENTENCE) for piece in pieces]
        self.readings = self._find_readings(sentences, piece_offsets[opens_token])

    def _sight_words(self, item_tags: Array) -> WordSightings:
        """Describe the words, given the (n_items, 2) numbers of the UPOS and XPOS that start at each item."""
        starts, ends = word_spans(self.labels)
        return WordSightings(
            hashes=self.text.spans(starts, ends),
            tags=item_tags[starts],
            is_inner=self.labels[starts] != SENTENCE,
            is_capitalised=self.text.kinds[starts] == UPPER,
        )

    def _find_readings(self, sentences: Sequence[Sentence], offsets: Array) -> dict[int, Reading]:
        """Return the multiword tokens that can be learnt, given the offset of each of the treebank's tokens."""
        token_offsets = self.text.offsets[self.tokens.starts].tolist()
        index_at = {offset: index for index, offset in enumerate(token_offsets)}
        gold_tokens = (token for sentence in sentences for token in surface_tokens(sentence))
        readings = {}
        for offset, (token, words) in zip(offsets.tolist(), gold_tokens, strict=True):
            if 1 < len(words) <= MAX_TOKEN_WORDS and len(token[FORM].split()) == 1 and offset in index_at:
                readings[index_at[offset]] = (_folded_form(token), tuple(_folded_form(word) for word in words))
        return readings


def _pieces(sentence: Sentence, has_spacing: bool) -> Iterator[_GoldPiece]:
    """Yield each word and each gap of a sentence. A token that its words do not spell is one piece."""
    if opens_paragraph(sentence):
        yield _GoldPiece(PARAGRAPH_BREAK, GAP)
    tokens = list(surface_tokens(sentence))
    forms = [_PENN.get(token[FORM], token[FORM]) for token, _ in tokens]
    spaces = [NO_SPACE_AFTER not in token[MISC] for token, _ in tokens] if has_spacing else _guess_spaces(forms)
    label = SENTENCE
    for form, (_, words), has_space_after in zip(forms, tokens, spaces, strict=True):
        parts = [word[FORM] for word in words]
        if "".join(parts) != form:
            parts = [form]
        for part, word in zip(parts, words, strict=False):
            fine_tag = word[UPOS] if word[XPOS] == "_" else word[XPOS]
            yield _GoldPiece(part, label, word[UPOS], fine_tag)
            label = WORD
        label = TOKEN
        if has_space_after:
            yield _GoldPiece(" ", GAP)


def _guess_spaces(forms: list[str]) -> list[bool]:
    """Return whether a space follows each token, by the usual typography, for treebanks that do not say."""
    spaces = []
    is_quoting = False
    for form, following in pairwise(forms):
        if form == '"':
            is_quoting = not is_quoting
        touch = (
            _is_written_without_spaces(form[-1])
            or _is_written_without_spaces(following[0])
            or (is_quoting and '"' in (form, following))
            or _NO_SPACE_AFTER_IT.fullmatch(form)
            or _NO_SPACE_BEFORE_IT.fullmatch(following)
        )
        spaces.append(not touch)
    return [*spaces, True]


def _is_written_without_spaces(character: str) -> bool:
    is_hangul = "가" <= character <= "힣"
    return unicodedata.east_asian_width(character) in "WF" and not is_hangul


def _folded_form(cells: list[str]) -> str:
    return cells[FORM].lower().replace("’", "'")
