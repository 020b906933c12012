"""Turns sentences into an encoder's input: word pieces, in windows that fit, in batches of like length."""

import copy
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.utils.rnn import pad_sequence

from arcsweep.parsers.graph.training import alike
from arcsweep.treebank import Treebank

MAX_WINDOW = 512
_LONGEST_FORM = 100  # Only a few of a word's pieces are used.
_WORD_MARK = "▁"  # SentencePiece's sign for a space, which a tokenizer with no decoder leaves as it is.

Pieced = list[list[int]]  # The pieces of each word of a sentence.


@dataclass(frozen=True)
class Batch:
    ids: torch.Tensor  # (windows, pieces)
    attended: torch.Tensor  # Likewise. It is false for padding.
    firsts: torch.Tensor  # (sentences, words): where in the flattened `ids` each word is read.
    is_word: torch.Tensor  # Likewise. It is false for padding.
    lasts: torch.Tensor | None = None  # Likewise, where each word's last piece is, if words are read at both ends.


class Pieces:
    def __init__(
        self, tokenizer: Any, encoder_config: Any, most: int, both_ends: bool = False, skip_word_marks: bool = True
    ) -> None:
        """A word keeps its first `most` pieces. With `both_ends` the last of those gives way to its very last.

        Some tokenizers often begin a word with a piece that only marks its start. With `skip_word_marks` the encoder
        still sees that piece, but it does not count among the `most`, and the word is read at the next one.
        """
        self._cutter = copy.deepcopy(tokenizer.backend_tokenizer)
        self._most = most
        self._both_ends = both_ends
        self._skip_word_marks = skip_word_marks
        self._cutter.no_padding()
        self._cutter.no_truncation()
        self._cutter.encode_special_tokens = True  # The word "[SEP]" is text like any other,
        self._special = set(tokenizer.all_special_ids)  # even where the ordinary vocabulary holds it too.
        self.unknown, self._padding = tokenizer.unk_token_id or 0, tokenizer.pad_token_id or 0
        probe = self._cutter.encode("a")
        inside = [place for place, sequence in enumerate(probe.sequence_ids) if sequence is not None] or [0]
        self._before, self._after = probe.ids[: inside[0]], probe.ids[inside[-1] + 1 :]
        positions = getattr(encoder_config, "max_position_embeddings", 0)  # RoBERTa reserves two. XLNet gives -1.
        window = min(tokenizer.model_max_length, positions - 2 if positions > 0 else MAX_WINDOW, MAX_WINDOW)
        self.room: int = window - len(self._before) - len(self._after)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._skip_word_marks = False  # For the pickles of earlier releases, which do not say.
        vars(self).update(state)
        self._cutter.encode_special_tokens = True  # A tokenizer forgets this when it is pickled or copied.

    def of(self, bank: Treebank) -> list[Pieced]:
        """Every word gets at least one piece. Some tokenizers mark a word's start by the space before it."""
        forms = (unicodedata.normalize("NFC", form[:_LONGEST_FORM]) for form in bank.forms.values)
        texts = (" " + form.encode(errors="replace").decode() for form in forms)
        cut = [self._kept(self._cutter.encode(text, add_special_tokens=False).ids) for text in texts]
        cut = [[self.unknown if piece in self._special else piece for piece in word] or [self.unknown] for word in cut]
        return bank.split([cut[code] for code in bank.forms.codes.tolist()])

    def _kept(self, word: list[int]) -> list[int]:
        start = self._first_read(word)
        marks, letters = word[:start][-1:], word[start:]
        if self._both_ends:
            return marks + letters[:-1][: self._most - 1] + letters[-1:]
        return marks + letters[: self._most]

    def _first_read(self, word: list[int]) -> int:
        """The place among a word's pieces at which it is read. A word of nothing but marks is read at the last."""
        place = 0
        while self._skip_word_marks and place < len(word) - 1 and self._is_word_mark(word[place]):
            place += 1
        return place

    def _is_word_mark(self, piece: int) -> bool:
        text: str = self._cutter.decode([piece], skip_special_tokens=False)
        return not text.replace(_WORD_MARK, "").strip()

    def batch(self, sentences: list[Pieced], device: torch.device) -> Batch:
        """A long sentence gets windows that overlap by half, and each piece is read where it is nearest the middle."""
        windows: list[list[int]] = []
        rows, columns, stride = [], [], max(self.room // 2, 1)
        for words in sentences:
            pieces = list(chain.from_iterable(words))
            starts = range(0, max(len(pieces) - self.room, 0) + stride, stride)
            bounds = torch.tensor([0, *accumulate(map(len, words))])
            skipped = torch.tensor([self._first_read(word) for word in words], dtype=torch.long)
            ends = torch.stack([bounds[:-1] + skipped, bounds[1:] - 1], 1)
            chosen = ((ends - stride // 2) // stride).clamp(0, len(starts) - 1)
            rows.append(len(windows) + chosen)
            columns.append(len(self._before) + ends - chosen * stride)
            windows += [[*self._before, *pieces[start : start + self.room], *self._after] for start in starts]
        ids = pad_sequence(list(map(torch.tensor, windows)), True, self._padding)
        firsts, lasts = (pad_sequence(rows, True) * ids.shape[1] + pad_sequence(columns, True)).unbind(2)
        parts = [ids, filled(windows), firsts, filled(sentences), *[lasts] * self._both_ends]
        return Batch(*(part.to(device) for part in parts))


def filled(rows: list[Any]) -> torch.Tensor:
    """Where these rows, once padded to one length, are not padding."""
    lengths = torch.tensor(list(map(len, rows)))
    return torch.arange(int(lengths.max())) < lengths[:, None]


def by_length(sentences: list[Pieced], words: int, rng: np.random.Generator | None = None) -> Iterator[NDArray[Any]]:
    """The sentences' indices, in batches of about so many words that need little padding. `rng` varies them."""
    sizes = np.array([sum(map(len, sentence)) for sentence in sentences], float)
    return alike(sizes, np.array(list(map(len, sentences))), words, rng)
