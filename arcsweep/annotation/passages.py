"""Groups sentences into passages, which are held out whole and count as one draw in an interval.

The sentences of one document share their topic, their rare words and their annotator. So a model that learnt from some
of them does better on the others than on new text, and their errors come together. A passage is a document, or a run of
neighbouring sentences where the files mark too few documents.
"""

import unicodedata
import zlib
from collections.abc import Sequence
from itertools import groupby

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from arcsweep.annotation.sentence import Sentence

FEWEST_DOCUMENTS = 5  # With fewer documents than this, they are cut into runs.
RUNS_FOR_EACH_DOCUMENT = 4  # Where documents are wanted and lacking, about so many runs are cut in place of each.
LONGEST_REACH = 15  # The largest `reach` of `_opens_run`, in sentences. Runs are about twice as long as the reach.


def passages_of(sentences: Sequence[Sentence]) -> NDArray[np.int32]:
    """Return the (n_sentences,) numbers, from 0, of the passages by which an interval resamples these sentences.

    Sentences that a split held out keep its passages. One passage alone gives no interval, so it is cut into runs.
    """
    fixed = [sentence.passage for sentence in sentences if sentence.passage is not None]
    if len(fixed) == len(sentences) and len(set(fixed)) > 1:
        return np.unique(fixed, return_inverse=True)[1].astype(np.int32)
    return find_passages(sentences)


def find_passages(sentences: Sequence[Sentence], fewest_documents: int = FEWEST_DOCUMENTS) -> NDArray[np.int32]:
    """Return the (n_sentences,) numbers of the sentences' passages, which count from 0 in their order.

    Documents are cut into runs if there are fewer than `fewest_documents`. Otherwise a document is cut only if it
    is over twice as long as its share among so many, as an unmarked file beside a few marked documents may be.
    """
    longest_whole = 2 * len(sentences) / fewest_documents
    documents = [list(group) for _, group in groupby(sentences, lambda sentence: sentence.document)]
    wanted_runs = RUNS_FOR_EACH_DOCUMENT * max(fewest_documents, FEWEST_DOCUMENTS)
    reach = min(len(sentences) // (2 * wanted_runs), LONGEST_REACH)
    opens_passage: list[bool] = []
    for document in documents:
        if len(documents) < fewest_documents or len(document) > longest_whole:
            opens_passage += _opens_run(document, reach)
        else:
            opens_passage += [index == 0 for index in range(len(document))]
    return np.cumsum(opens_passage, dtype=np.int32) - 1


def _opens_run(document: list[Sentence], reach: int) -> list[bool]:
    """Flag the sentences that open a run: the first, and each whose hash is the lowest within `reach` on either side.

    Unlike cuts at fixed distances, these stay where they are when sentences are added elsewhere in the file.
    """
    texts = (unicodedata.normalize("NFC", " ".join(sentence.forms)) for sentence in document)
    hashes = np.array([zlib.crc32(text.encode(errors="surrogatepass")) for text in texts], np.int64)
    padded = np.pad(hashes, reach, constant_values=-1)  # With this padding, no run is cut short at either end.
    is_lowest = hashes == sliding_window_view(padded, 2 * reach + 1).min(axis=1)
    return [True, *is_lowest[1:].tolist()]
