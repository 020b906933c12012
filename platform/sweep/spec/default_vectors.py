"""Gives a new sweep the vectors of an encoder's pieces, if nothing else gives it any.

The choice is written into the request, as if it had been typed. So a resumed sweep never makes it again, and keeps
the tables that it began with whatever the network does.
"""

import logging
from dataclasses import replace

from arcsweep.corpora.piece_vectors import ENCODER, PIECES
from arcsweep.errors import InputError
from arcsweep.family import capabilities
from arcsweep.vectors import LOW_COVERAGE, Vectors
from platform.store.home import Home
from platform.sweep.spec.inputs import Inputs
from platform.sweep.spec.request import Request
from platform.sweep.spec.tasks import GENERAL_TASKS
from search_spaces.catalogue import catalogue
from search_spaces.sections import Sections
from trainables.dataset import PARENT
from trainables.sizes import megabytes_of_vectors

LARGEST_SHARE = 0.5  # Vectors that nobody asked for may take this much of `--max-megabytes`.

log = logging.getLogger(__name__)


def with_default_vectors(
    home: Home, request: Request, sections: Sections, inputs: Inputs, may_download: bool
) -> tuple[Request, Inputs]:
    """Return the request and its inputs with the vectors `pieces`, or as they are if those are not to be used.

    Args:
        home: Where the table is cached.
        request: The options.
        sections: The search space, which may name vectors.
        inputs: The data that the request names.
        may_download: Whether the encoder may be downloaded.
    """
    is_settled = request.vectors or sections.get("vectors") or inputs.corpus.vectors or PARENT in inputs.tables
    if is_settled or not _trains_word_vectors(request, inputs):
        return request, inputs
    try:
        vectors = home.vectors(PIECES, home.store(request.data, may_download), training=inputs.corpus.train)
        _check_suitable(vectors, request, inputs)
    except InputError as error:
        log.warning("Going on without word vectors: %s", error)
        return request, inputs
    return request.model_copy(update={"vectors": PIECES}), replace(inputs, tables={PIECES: vectors})


def _trains_word_vectors(request: Request, inputs: Inputs) -> bool:
    """Return whether some parser of the sweep starts from pretrained vectors. Those are the ones that take a mapper."""
    if request.task in GENERAL_TASKS or inputs.unlabelled:
        return True
    return capabilities(catalogue().entry(request.task).family).takes_mapper


def _check_suitable(vectors: Vectors, request: Request, inputs: Inputs) -> None:
    """Raise `InputError` if the encoder does not know the corpus's script, or the table leaves a model little room."""
    coverage = vectors.coverage(inputs.train.forms)
    if coverage < LOW_COVERAGE:
        raise InputError(f"the pieces of {ENCODER} cover only {coverage:.0%} of the training words.")
    megabytes = megabytes_of_vectors(vectors)
    if request.max_megabytes and megabytes > LARGEST_SHARE * request.max_megabytes:
        raise InputError(
            f"they would take {megabytes:.0f} MB of --max-megabytes {request.max_megabytes:g}. "
            f"To use them all the same, give --vectors {PIECES}."
        )
