"""Gold sentences as the running text that the tokeniser learns from."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from arcsweep.annotation.sentence import FORM, MISC, UPOS, XPOS, Sentence, surface_tokens
from arcsweep.tokeniser.affixes import Reading
from arcsweep.tokeniser.characters import GAP, NOTHING, SENTENCE, SPACE, TOKEN, UPPER, WORD, Characters
from arcsweep.tokeniser.features import word_spans
from arcsweep.tokeniser.sentences import MAX_TOKEN_WORDS
from arcsweep.tokeniser.tokens import Tokens

_PENN = {"``": "“", "''": "”", "-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_CLOSES = re.compile(r"[.,;:!?%)\]}”’»…]+|['’][a-z]{0,2}|n['’]t|-", re.IGNORECASE)
_OPENS = re.compile(r"[(\[{“‘«$£#¿¡-]")


def _guess_spaces(forms: list[str]) -> list[bool]:
    """Whether a space follows each token, by the usual typography, for treebanks that do not say."""
    spaces, quoted = [], False
    for form, following in pairwise(forms):
        quoted ^= form == '"'
        wide = any(unicodedata.east_asian_width(c) in "WF" and not "가" <= c <= "힣" for c in form[-1] + following[0])
        inside_quote = quoted and '"' in (form, following)
        spaces.append(not (wide or inside_quote or _OPENS.fullmatch(form) or _CLOSES.fullmatch(following)))
    return [*spaces, True]


def _pieces(sentence: Sentence, has_spacing: bool) -> Iterator[tuple[str, int, str, str]]:
    """The text, label and two tags of each word and each gap."""
    if any(line.startswith(("# newpar", "# newdoc")) for _, line in sentence.others):
        yield "\n\n", GAP, "_", "_"
    tokens = list(surface_tokens(sentence))
    forms = [_PENN.get(token[FORM], token[FORM]) for token, _ in tokens]
    spaces = ["SpaceAfter=No" not in token[MISC] for token, _ in tokens] if has_spacing else _guess_spaces(forms)
    label = SENTENCE
    for form, (_, words), space in zip(forms, tokens, spaces, strict=True):
        parts = [word[FORM] for word in words]
        for part, word in zip(parts if "".join(parts) == form else [form], words, strict=False):
            yield part, label, word[UPOS], word[UPOS] if word[XPOS] == "_" else word[XPOS]
            label = WORD
        label = TOKEN
        if space:
            yield " ", GAP, "_", "_"


class Fold:
    """Sentences as running text, with its gold labels and tokens, and what a lexicon needs of each word."""

    def __init__(self, sentences: Sequence[Sentence], has_spacing: bool, tag_ids: dict[str, int]) -> None:
        pieces = [piece for sentence in sentences for piece in _pieces(sentence, has_spacing)]
        lengths = [len(piece[0]) for piece in pieces]
        spread = np.zeros((sum(lengths) + 1, 3), np.int64)
        spread[np.cumsum([0, *lengths[:-1]])] = [(label, tag_ids[a], tag_ids[b]) for _, label, a, b in pieces]
        self.text = Characters.of("".join(piece[0] for piece in pieces))
        gold, space = spread[self.text.offsets], self.text.kinds <= SPACE
        self.labels = np.where(space, GAP, np.maximum(gold[:, 0], TOKEN * np.roll(space, 1)))
        starts, ends = word_spans(self.labels)
        inner, upper = self.labels[starts] != SENTENCE, self.text.kinds[starts] == UPPER
        self.words = self.text.spans(starts, ends), gold[starts, 1:], inner, upper
        self.joined = (self.labels == TOKEN) & (gold[:, 0] == NOTHING)  # What follows a space inside a word.
        self.tokens = Tokens(self.text, self.labels)
        self.tags = gold[self.tokens.starts, 1]  # Of each token's first word.
        offsets = np.cumsum([0, *lengths[:-1]])[[piece[1] in (TOKEN, SENTENCE) for piece in pieces]]
        numbers = {offset: number for number, offset in enumerate(self.text.offsets[self.tokens.starts].tolist())}
        written = (token for sentence in sentences for token in surface_tokens(sentence))
        self.readings: dict[int, Reading] = {  # Of the multiword tokens, by their numbers.
            numbers[offset]: (_folded(token), tuple(map(_folded, words)))
            for offset, (token, words) in zip(offsets.tolist(), written, strict=True)
            if 1 < len(words) <= MAX_TOKEN_WORDS and len(token[FORM].split()) == 1 and offset in numbers
        }


def _folded(columns: list[str]) -> str:
    return columns[FORM].lower().replace("’", "'")
