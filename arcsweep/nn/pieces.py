"""Turns sentences into a pretrained encoder's input: word pieces, in windows that fit the encoder."""

import copy
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from arcsweep.nn.batching import SentenceIndices, batches_by_length, cut_by_words
from arcsweep.treebank import Treebank

MAX_WINDOW = 512  # The most pieces in a window, whatever the encoder allows.
_LONGEST_FORM = 100  # A form is cut to so many letters, since only a few of its pieces are used.
_WORD_MARK = "▁"  # SentencePiece's sign for a space, which a tokenizer with no decoder leaves as it is.

SentencePieces = list[list[int]]  # The ids of the pieces of each word of a sentence.


@dataclass(frozen=True)
class PieceBatch:
    """Some sentences as an encoder's input, and the places in its output at which their words are read."""

    ids: Tensor  # (windows, pieces). A long sentence has several windows.
    attended: Tensor  # (windows, pieces). It is false for padding.
    firsts: Tensor  # (sentences, words): the place in the flattened `ids` at which each word is read.
    is_word: Tensor  # (sentences, words). It is false for padding.
    lasts: Tensor | None = None  # (sentences, words): the place of each word's last piece, if both ends are read.


class PieceCutter:
    """Cuts words into an encoder's pieces, and lays sentences of those out in windows.

    Attributes:
        unknown_id: The id of the piece that stands for whatever the tokenizer does not know.
        room: The number of pieces that fit in a window, besides the special ones around them.
    """

    def __init__(
        self,
        tokenizer: Any,
        encoder_config: Any,
        most_pieces: int,
        both_ends: bool = False,
        skip_word_marks: bool = True,
    ) -> None:
        """Set up the cutter for one encoder.

        Args:
            tokenizer: The encoder's fast Hugging Face tokenizer.
            encoder_config: Its Hugging Face config.
            most_pieces: A word keeps only its first pieces, up to so many.
            both_ends: Whether a word is read at its very last piece too, which then replaces the last that it keeps.
            skip_word_marks: Some tokenizers often begin a word with a piece that only marks its start. If this is
                true, the encoder still sees that piece, but it does not count among the `most_pieces`, and the word is
                read at the next one.
        """
        self._most_pieces = most_pieces
        self._both_ends = both_ends
        self._skip_word_marks = skip_word_marks
        self.unknown_id: int = tokenizer.unk_token_id or 0
        self._padding_id = tokenizer.pad_token_id or 0
        self._special_ids = set(tokenizer.all_special_ids)

        self._backend = copy.deepcopy(tokenizer.backend_tokenizer)
        self._backend.no_padding()
        self._backend.no_truncation()
        self._backend.encode_special_tokens = True  # The word "[SEP]" is then text like any other.
        self._opening_ids, self._closing_ids = _ids_around_text(self._backend)
        self.room = _window_size(tokenizer, encoder_config) - len(self._opening_ids) - len(self._closing_ids)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._backend.encode_special_tokens = True  # A tokenizer forgets this when it is pickled or copied.

    def cut(self, bank: Treebank) -> list[SentencePieces]:
        """Return the pieces of each sentence. Every word gets at least one."""
        pieces_by_form = [self._cut_form(form) for form in bank.forms.values]
        return bank.split([pieces_by_form[code] for code in bank.forms.codes.tolist()])

    def _cut_form(self, form: str) -> list[int]:
        text = unicodedata.normalize("NFC", form[:_LONGEST_FORM])
        text = text.encode(errors="replace").decode()  # The tokenizer cannot take a lone surrogate.
        # Some tokenizers mark a word's start by the space before it.
        pieces = self._shortened(self._backend.encode(" " + text, add_special_tokens=False).ids)
        # An ordinary vocabulary may hold a special piece too, and text must never stand for one.
        pieces = [self.unknown_id if piece in self._special_ids else piece for piece in pieces]
        return pieces or [self.unknown_id]

    def _shortened(self, word: list[int]) -> list[int]:
        """Return the pieces that a word keeps: one word mark if any is skipped, and `most_pieces` of the others."""
        start = self._leading_marks(word)
        last_mark = word[:start][-1:]
        letters = word[start:]
        if self._both_ends:
            return last_mark + letters[:-1][: self._most_pieces - 1] + letters[-1:]
        return last_mark + letters[: self._most_pieces]

    def _leading_marks(self, word: list[int]) -> int:
        """Count the pieces before the one at which a word is read. A word of nothing but marks is read at the last."""
        if not self._skip_word_marks:
            return 0
        count = 0
        while count < len(word) - 1 and self._is_word_mark(word[count]):
            count += 1
        return count

    def _is_word_mark(self, piece: int) -> bool:
        text: str = self._backend.decode([piece], skip_special_tokens=False)
        return not text.replace(_WORD_MARK, "").strip()

    def batch(self, sentences: list[SentencePieces], device: torch.device) -> PieceBatch:
        """Lay out the pieces of some sentences as padded tensors on the device."""
        windows: list[list[int]] = []
        rows = []
        columns = []
        for words in sentences:
            own_windows, own_rows, own_columns = self._windows(words)
            rows.append(len(windows) + own_rows)
            columns.append(own_columns)
            windows += own_windows
        ids = pad_sequence([torch.tensor(ids) for ids in windows], batch_first=True, padding_value=self._padding_id)
        places = pad_sequence(rows, batch_first=True) * ids.shape[1] + pad_sequence(columns, batch_first=True)
        firsts, lasts = places.unbind(2)
        return PieceBatch(
            ids=ids.to(device),
            attended=length_mask([len(window) for window in windows]).to(device),
            firsts=firsts.to(device),
            is_word=length_mask([len(words) for words in sentences]).to(device),
            lasts=lasts.to(device) if self._both_ends else None,
        )

    def _windows(self, words: SentencePieces) -> tuple[list[list[int]], Tensor, Tensor]:
        """Cut a sentence into windows that overlap by half. A piece is read in the one whose middle it is nearest.

        Returns:
            The windows, with their special pieces, and two tensors of (words, 2). For the piece at which each word is
            read and for its last piece, the first gives the window, and the second the place in that window.
        """
        pieces = list(chain.from_iterable(words))
        stride = max(self.room // 2, 1)
        overflow = max(len(pieces) - self.room, 0)
        windows = [
            [*self._opening_ids, *pieces[start : start + self.room], *self._closing_ids]
            for start in range(0, overflow + stride, stride)
        ]
        word_bounds = torch.tensor([0, *accumulate(len(word) for word in words)])
        marks = torch.tensor([self._leading_marks(word) for word in words], dtype=torch.long)
        places_in_sentence = torch.stack([word_bounds[:-1] + marks, word_bounds[1:] - 1], 1)
        window_numbers = ((places_in_sentence - stride // 2) // stride).clamp(0, len(windows) - 1)
        places_in_window = len(self._opening_ids) + places_in_sentence - window_numbers * stride
        return windows, window_numbers, places_in_window


def _ids_around_text(backend: Any) -> tuple[list[int], list[int]]:
    """Return the special pieces that a tokenizer puts before a text, and those that it puts after."""
    probe = backend.encode("a")
    text_places = [place for place, sequence in enumerate(probe.sequence_ids) if sequence is not None] or [0]
    return probe.ids[: text_places[0]], probe.ids[text_places[-1] + 1 :]


def _window_size(tokenizer: Any, encoder_config: Any) -> int:
    """Return the number of pieces, with the special ones, that the encoder is given at once."""
    limits = [MAX_WINDOW, tokenizer.model_max_length]
    positions = getattr(encoder_config, "max_position_embeddings", 0)
    if positions > 0:  # XLNet has no limit, and gives -1.
        limits.append(positions - 2)  # RoBERTa reserves two positions.
    return int(min(limits))


def length_mask(lengths: Sequence[int]) -> Tensor:
    """Return (rows, longest): where rows of these lengths, once padded to the longest, are not padding."""
    return torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]


def batches_by_pieces(
    sentences: list[SentencePieces], words: int, rng: np.random.Generator | None = None
) -> list[SentenceIndices]:
    """Batch sentences by their length in pieces.

    Args:
        sentences: The sentences, from `PieceCutter.cut`.
        words: About how many words a batch holds.
        rng: If this is given, each length is changed by up to a tenth, so that each call gives other batches.

    Returns:
        The indices of each batch's sentences.
    """
    word_counts = np.array([len(sentence) for sentence in sentences], np.int64)
    piece_counts = np.array([sum(len(word) for word in sentence) for sentence in sentences], np.float64)
    if rng:
        piece_counts *= rng.uniform(0.9, 1.1, len(sentences))
    return batches_by_length(word_counts, partial(cut_by_words, words=words), sort_keys=piece_counts)
