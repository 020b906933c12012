"""Times a tagger or a parser in CPU time, steadily enough to choose between models by it."""

import math
import time
from collections.abc import Callable, Collection

import numpy as np

from arcsweep.treebank import CHUNK_WORDS, Treebank, concatenate

LEAST_REPEATS = 2
MOST_REPEATS = 50
MOST_SECONDS = 3.0  # Once the repeats have taken this long, only the least number of them are made.
REPEAT_SECONDS = 1.0  # A slow model is timed on fewer words, so that a repeat takes about this long.
PROBE_WORDS = 200  # The size of the sample that gives a first idea of the speed.
CLEAR_LEAD = 1.3  # A smaller ratio between two speeds may be the noise of a busy machine.


def is_clearly_faster(speed: float, other_speed: float) -> bool:
    """Say whether one speed leads another by more than the noise of timing."""
    return speed > CLEAR_LEAD * other_speed


def timing_sample(banks: Collection[Treebank]) -> Treebank:
    """Return about one chunk of sentences, with the opening of each bank in proportion to its size.

    The sentences are consecutive, because running text repeats its words as real input does.
    """
    share = min(CHUNK_WORDS / sum(len(bank.heads) for bank in banks), 1)
    openings = [bank.select(np.flatnonzero(bank.starts[:-1] < share * len(bank.heads))) for bank in banks]
    return concatenate(openings)


def seconds_a_word(work: Callable[[Treebank], object], bank: Treebank, allowance: float) -> float:
    """Measure the CPU time that some work takes for each word. The fastest repeat counts, as other load only slows one.

    Args:
        work: What to time, such as a parser's `parse`.
        bank: The sentences to time it on. Slow work gets only some of them.
        allowance: The seconds to spend on repeats. `LEAST_REPEATS` are made even if they take longer.
    """
    probe = _thinned(bank, PROBE_WORDS)
    work(probe)  # The first use loads and compiles.
    repeat_words = REPEAT_SECONDS * len(probe.heads) / _seconds(work, probe)
    sample = _thinned(bank, repeat_words)

    times = [_seconds(work, sample) for _ in range(LEAST_REPEATS)]
    while len(times) < MOST_REPEATS and sum(times) < min(allowance, MOST_SECONDS):
        times.append(_seconds(work, sample))
    return min(times) / len(sample.heads)


def _thinned(bank: Treebank, words: float) -> Treebank:
    """Return evenly spaced sentences with about so many words, or all of them if there are fewer."""
    step = math.ceil(len(bank.heads) / words)
    return bank.select(np.arange(0, len(bank), step))


def _seconds(work: Callable[[Treebank], object], bank: Treebank) -> float:
    """Return the CPU time of one call. It is never 0, so it can be divided by."""
    started = time.thread_time()
    work(bank)
    return max(time.thread_time() - started, 1e-6)
