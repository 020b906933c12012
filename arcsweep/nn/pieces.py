"""Turns sentences into a pretrained encoder's input: word pieces, in windows that fit the encoder."""

import copy
import unicodedata
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from arcsweep.nn.batching import SentenceIndices, batches_by_length, cut_by_words
from arcsweep.treebank import Ints, Treebank, starts_of
from arcsweep.vectors import WORD_MARK

MAX_WINDOW = 512  # The most pieces in a window, whatever the encoder allows.
_LONGEST_FORM = 100  # A form is cut to so many letters, since only a few of its pieces are used.

SentencePieces = list[list[int]]  # The ids of the pieces of each word of a sentence.
# The pieces whose vectors are averaged into a word's: its first, its first and its last, or all of them.
Pooling = Literal["first", "ends", "mean"]


@dataclass(frozen=True)
class PieceVocabulary:
    """What an encoder can read.

    Attributes:
        backend: Its `tokenizers.Tokenizer`.
        unknown_id: The id of the piece that stands for whatever the encoder does not know.
        padding_id: The id of the piece that fills up a short window.
        window: The number of pieces, with the special ones, that the encoder is given at once.
        is_ordinary: (n_pieces,). It is false for the special pieces, and for those whose vectors were dropped.
    """

    backend: Any
    unknown_id: int
    padding_id: int
    window: int
    is_ordinary: NDArray[np.bool_]

    def __post_init__(self) -> None:
        self.backend.encode_special_tokens = True  # The word "[SEP]" is then text like any other.

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()  # A tokenizer forgets that setting when it is pickled or copied.

    @classmethod
    def of(cls, tokenizer: Any, encoder_config: Any) -> Self:
        """Return the vocabulary of a fast Hugging Face tokenizer, for the encoder that has this config."""
        backend = copy.deepcopy(tokenizer.backend_tokenizer)
        backend.no_padding()
        backend.no_truncation()
        is_ordinary = np.ones(1 + max(backend.get_vocab().values()), bool)
        is_ordinary[tokenizer.all_special_ids] = False
        window = _window_size(tokenizer, encoder_config)
        return cls(backend, tokenizer.unk_token_id or 0, tokenizer.pad_token_id or 0, window, is_ordinary)


@dataclass(frozen=True)
class PieceBatch:
    """Some sentences as an encoder's input, and the *reads*: the pieces whose vectors are averaged into the words'."""

    windows: list[list[int]]  # The ids in each window. A long sentence has several.
    read_windows: Ints  # (n_reads,): the window in which each piece is read.
    read_places: Ints  # (n_reads,): its place in that window.
    read_starts: Ints  # (n_words + 1,): where each word's reads start.


class PieceCutter:
    """Cuts words into an encoder's pieces, and lays sentences of those out in windows.

    Attributes:
        vocabulary: The encoder's pieces.
        room: The number of pieces that fit in a window, besides the special ones around them.
    """

    def __init__(
        self, vocabulary: PieceVocabulary, most_pieces: int, pooling: Pooling = "first", skip_word_marks: bool = True
    ) -> None:
        """Set up the cutter for one encoder.

        Args:
            vocabulary: The encoder's pieces.
            most_pieces: A word keeps only its first pieces, up to so many.
            pooling: Where a word is read. Unless that is at its first piece alone, its very last piece replaces the
                last that it keeps.
            skip_word_marks: Some tokenizers often begin a word with a piece that only marks its start. If this is
                true, the encoder still sees that piece, but it does not count among the `most_pieces`, and the word is
                read from the next one.
        """
        self.vocabulary = vocabulary
        self._most_pieces = most_pieces
        self._pooling = pooling
        self._skip_word_marks = skip_word_marks
        self._opening_ids, self._closing_ids = ids_around_text(vocabulary.backend)
        self.room = vocabulary.window - len(self._opening_ids) - len(self._closing_ids)

    def cut(self, bank: Treebank) -> list[SentencePieces]:
        """Return the pieces of each sentence. Every word gets at least one."""
        pieces_by_form = [self._cut_form(form) for form in bank.forms.values]
        return bank.split([pieces_by_form[code] for code in bank.forms.codes.tolist()])

    def _cut_form(self, form: str) -> list[int]:
        text = unicodedata.normalize("NFC", form[:_LONGEST_FORM])
        text = text.encode(errors="replace").decode()  # The tokenizer cannot take a lone surrogate.
        # Some tokenizers mark a word's start by the space before it.
        pieces = self._shortened(self.vocabulary.backend.encode(" " + text, add_special_tokens=False).ids)
        # An ordinary vocabulary may hold a special piece too, and text must never stand for one.
        unknown_id = self.vocabulary.unknown_id
        return [piece if self.vocabulary.is_ordinary[piece] else unknown_id for piece in pieces] or [unknown_id]

    def _shortened(self, word: list[int]) -> list[int]:
        """Return the pieces that a word keeps: one word mark if any is skipped, and `most_pieces` of the others."""
        start = self._leading_marks(word)
        last_mark = word[:start][-1:]
        letters = word[start:]
        if self._pooling != "first":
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
        text: str = self.vocabulary.backend.decode([piece], skip_special_tokens=False)
        return not text.replace(WORD_MARK, "").strip()  # A tokenizer with no decoder leaves the mark as it is.

    def batch(self, sentences: list[SentencePieces]) -> PieceBatch:
        """Lay out the pieces of some sentences, of which there is at least one."""
        windows: list[list[int]] = []
        read_windows = []
        read_places = []
        read_counts: list[int] = []
        for words in sentences:
            reads = self._reads(words)
            own_windows, numbers, places = self._windows(words, np.fromiter(chain.from_iterable(reads), np.int32))
            read_windows.append(len(windows) + numbers)
            read_places.append(places)
            read_counts += map(len, reads)
            windows += own_windows
        read_starts = starts_of(np.array(read_counts, np.int32))
        return PieceBatch(windows, np.concatenate(read_windows), np.concatenate(read_places), read_starts)

    def _reads(self, words: SentencePieces) -> list[list[int]]:
        """Return the places, among all of a sentence's pieces, at which each of its words is read."""
        reads = []
        end = 0
        for word in words:
            first = end + self._leading_marks(word)
            end += len(word)
            by_pooling = {"first": [first], "ends": [first, end - 1], "mean": list(range(first, end))}
            reads.append(by_pooling[self._pooling])
        return reads

    def _windows(self, words: SentencePieces, reads: Ints) -> tuple[list[list[int]], Ints, Ints]:
        """Cut a sentence into windows that overlap by half. A piece is read in the one whose middle it is nearest.

        Args:
            words: The sentence.
            reads: (n_reads,). Places among all of its pieces.

        Returns:
            The windows with their special pieces, the (n_reads,) window of each read, and its place in that window.
        """
        pieces = list(chain.from_iterable(words))
        stride = max(self.room // 2, 1)
        overflow = max(len(pieces) - self.room, 0)
        windows = [
            [*self._opening_ids, *pieces[start : start + self.room], *self._closing_ids]
            for start in range(0, overflow + stride, stride)
        ]
        numbers = ((reads - stride // 2) // stride).clip(0, len(windows) - 1)
        return windows, numbers, len(self._opening_ids) + reads - numbers * stride


def ids_around_text(backend: Any) -> tuple[list[int], list[int]]:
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
