"""Times a tagger or a parser in CPU time, steadily enough to choose between models by it."""

import math
import time
from collections.abc import Callable, Collection

import numpy as np

from arcsweep.treebank import CHUNK_WORDS, Treebank, concatenate

LEAST_REPEATS, MOST_REPEATS = 2, 50
MOST_SECONDS = 3.0  # For repeats beyond the least.
REPEAT_SECONDS = 1.0  # A slow model is timed on fewer words, so that a repeat takes about this long.
PROBE_WORDS = 200
CLEAR_LEAD = 1.3  # A smaller ratio between two speeds may be the noise of a busy machine.


def is_clearly_faster(speed: float, other_speed: float) -> bool:
    """Whether one speed leads another by more than the noise of timing."""
    return speed > CLEAR_LEAD * other_speed


def timing_sample(banks: Collection[Treebank]) -> Treebank:
    """About one chunk, with a stretch of each bank in proportion. Running text repeats its words as real input does."""
    share = min(CHUNK_WORDS / sum(len(bank.heads) for bank in banks), 1)
    return concatenate([bank.select(np.flatnonzero(bank.starts[:-1] < share * len(bank.heads))) for bank in banks])


def seconds_a_word(work: Callable[[Treebank], object], bank: Treebank, allowance: float) -> float:
    """That of the fastest repeat, since other load only ever slows one. More are made for `allowance` seconds."""
    work(probe := _thinned(bank, PROBE_WORDS))  # The first use loads and compiles.
    bank = _thinned(bank, REPEAT_SECONDS * len(probe.heads) / _seconds(work, probe))
    times: list[float] = []
    while len(times) < LEAST_REPEATS or (len(times) < MOST_REPEATS and sum(times) < min(allowance, MOST_SECONDS)):
        times.append(_seconds(work, bank))
    return min(times) / len(bank.heads)


def _thinned(bank: Treebank, words: float) -> Treebank:
    return bank.select(np.arange(0, len(bank), math.ceil(len(bank.heads) / words)))


def _seconds(work: Callable[[Treebank], object], bank: Treebank) -> float:
    started = time.thread_time()
    work(bank)
    return max(time.thread_time() - started, 1e-6)
