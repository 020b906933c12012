"""Makes word vectors for a corpus in any language, from the table of pieces in a multilingual encoder.

No layer of the encoder is run, and torch is not needed. The same words give the same table on any machine, to the last
bit, so that a sweep can be resumed where its table is not cached.
"""

import json
import logging
from collections.abc import Collection, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from arcsweep.corpora.licences import VECTORS_IN
from arcsweep.errors import InputError
from arcsweep.nn.scripts import is_written_in, scripts_in
from arcsweep.vectors import NO_ROW, WORD_MARK, PieceVectors, as_piece

PIECES = "pieces"  # The name of these vectors, for `--vectors`.
ENCODER = "FacebookAI/xlm-roberta-base"
REVISION = "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089"
TOKENIZER_FILE = "tokenizer.json"
WEIGHTS_FILE = "model.safetensors"
PIECE_TENSOR = "roberta.embeddings.word_embeddings.weight"
PIECES_LICENCE = {f"{VECTORS_IN}the encoder {ENCODER}": "MIT"}

PIECE_DIM = 64  # A word's vector has twice as many dimensions.
ANSWER_SECONDS = 5  # If the hub takes longer to answer, the machine counts as offline.
_BLOCK_ROWS = 8_192  # The encoder's table takes 768 MB, so only this many of its rows are worked on at a time.

Halves = NDArray[np.float16]

log = logging.getLogger(__name__)


class EncoderUnavailable(InputError):
    """The encoder is not on this machine, and was not downloaded."""


@dataclass(frozen=True)
class EncoderFiles:
    """The encoder's two files that are needed, in Hugging Face's cache."""

    tokenizer: Path
    weights: Path

    @classmethod
    def fetch(cls, may_download: bool = True) -> Self:
        """Find the files, and download those that the cache lacks. The hub is not asked about the others.

        Raises:
            EncoderUnavailable: If a file is not cached, and downloading fails or is not allowed.
        """
        return cls(_fetch(TOKENIZER_FILE, may_download), _fetch(WEIGHTS_FILE, may_download))


def _fetch(file: str, may_download: bool) -> Path:
    import huggingface_hub as hub  # The runtime may lack it.

    cached = hub.try_to_load_from_cache(ENCODER, file, revision=REVISION)
    if isinstance(cached, str):
        return Path(cached)
    lack = f"the vectors `{PIECES}` are made from the encoder {ENCODER} (1.1 GB), which is not on this machine"
    if not may_download:
        raise EncoderUnavailable(f"{lack}, and a dry run downloads nothing. A real run downloads it.")
    try:
        # A download would try again and again before it gave up. This asks once.
        hub.get_hf_file_metadata(hub.hf_hub_url(ENCODER, file, revision=REVISION), timeout=ANSWER_SECONDS)
        log.info("Downloading %s of %s, to make word vectors. `--vectors none` does without.", file, ENCODER)
        return Path(hub.hf_hub_download(ENCODER, file, revision=REVISION))
    except Exception as error:  # The hub, its HTTP client and the disk each fail in their own ways.
        cause = str(error).strip().partition("\n")[0].rstrip(" .")
        raise EncoderUnavailable(f"{lack} and cannot be downloaded ({cause}).") from None


def make_piece_vectors(encoder: EncoderFiles, forms: Collection[str]) -> PieceVectors:
    """Make the table for a corpus.

    It has the pieces of the scripts that the corpus uses. They are reduced to the directions in which the pieces of the
    corpus's own words vary most, which parses better than a reduction that is shared by all languages.

    Args:
        encoder: The files to make it from.
        forms: The distinct words of the training sentences.

    Raises:
        InputError: If the encoder is damaged, or has too few pieces of these words.
    """
    try:
        piece_ids = _piece_ids(encoder.tokenizer, scripts_in(forms))
        full = PieceVectors(list(piece_ids), _read_rows(encoder.weights, list(piece_ids.values())))
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(f"the encoder in {encoder.weights.parent} is damaged ({error}). Download it again.") from None
    used_rows = np.setdiff1d(full.piece_rows([full.key(form) for form in forms]), [NO_ROW])
    if len(used_rows) < 2:
        raise InputError(f"no vectors can be made from {ENCODER}: it has under two pieces of the training words.")
    centre, axes = _principal_axes(full.table[used_rows])
    blocks = np.split(full.table, range(_BLOCK_ROWS, len(full.table), _BLOCK_ROWS))
    reduced = [((block - centre) @ axes).astype(np.float16) for block in blocks]
    return PieceVectors(full.keys, np.concatenate(reduced))


def _piece_ids(tokenizer_file: Path, scripts: Set[str]) -> dict[str, int]:
    """Return the id of each piece in these scripts, in the order of the ids, by the key that `as_piece` gives it.

    Of pieces that differ only in case, the commonest stands for all. So a name is found though it is in lower case.
    """
    tokenizer = json.loads(tokenizer_file.read_bytes())
    meaningless = {WORD_MARK, *(token["content"] for token in tokenizer["added_tokens"])}
    ids: dict[str, int] = {}
    for piece_id, (piece, _) in enumerate(tokenizer["model"]["vocab"]):  # The commonest come first.
        if piece not in meaningless and is_written_in(piece, scripts):
            ids.setdefault(as_piece(piece), piece_id)
    return ids


def _read_rows(weights_file: Path, ids: list[int]) -> Halves:
    """Return the encoder's (len(ids), width) vectors for pieces whose ids are in ascending order."""
    blocks = []
    for start in range(0, len(ids), _BLOCK_ROWS):
        block_ids = np.array(ids[start : start + _BLOCK_ROWS])
        first = int(block_ids[0])
        last = int(block_ids[-1])
        with safe_open(weights_file, "numpy") as file:  # Closing it gives back the memory of what was read.
            spanned = file.get_slice(PIECE_TENSOR)[first : last + 1]
        blocks.append(spanned[block_ids - first].astype(np.float16))
    return np.concatenate(blocks)


def _principal_axes(vectors: Halves) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the (width,) mean of (n, width) vectors, and the (width, at most PIECE_DIM) axes of most variance.

    Machines differ in the last bits of an eigenvector, and in its sign. So each axis is made to point a fixed way, and
    both results are rounded to half precision. An axis with no variance could point anywhere, and is left out.
    """
    centre = vectors.mean(0, np.float64)
    centred = vectors - centre
    variances, axes = np.linalg.eigh(centred.T @ centred)
    largest = np.argsort(-variances)[: min(PIECE_DIM, len(vectors) - 1)]
    axes = axes[:, largest]
    axes *= np.sign(axes.sum(0))
    return centre.astype(np.float16).astype(np.float64), axes.astype(np.float16).astype(np.float64)
