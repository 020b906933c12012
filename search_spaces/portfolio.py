"""The configurations that a search begins with, by the size of the corpus and the time that a fit may take.

Each file in `portfolios/` is of one system, and says which real fits it was made from.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Any

from arcsweep.config import Config
from arcsweep.files.yaml_files import read_yaml
from arcsweep.nn.encoder_sizes import size_of

FOLDER = Path(__file__).with_name("portfolios")
REFERENCE_ENCODER = "FacebookAI/xlm-roberta-base"  # The costs of lineups that need an encoder are with this one.


class Lineup(Config):
    """A lineup lists the configurations to try at one size of corpus and one budget, the best first."""

    # The number of training words that they were found on.
    words: int
    # About the most CPU seconds that one of their fits takes for each thousand words.
    seconds_per_thousand_words: float
    configs: list[dict[str, Any]]


class SystemPortfolio(Config):
    """The content of one system's file."""

    lineups: list[Lineup]


@dataclass(frozen=True)
class Portfolio:
    """The lineups of each system that has any, by its name."""

    systems: dict[str, list[Lineup]]

    def configs(self, system: str, words: int, seconds: float, encoders: Sequence[str] = ()) -> list[dict[str, Any]]:
        """Return the configurations for a corpus of so many words, if a fit may take so many predicted seconds.

        A search gives fewer epochs to any that it cannot afford. If the system has encoders, they take turns, and a
        dearer one gets the lineup of a shorter time.
        """
        if not encoders:
            return self._lineup(system, words, seconds)
        by_encoder = []
        for encoder in encoders:
            size = size_of(encoder)
            relative_cost = size.work_a_word / size_of(REFERENCE_ENCODER).work_a_word
            own = {"encoder": encoder, "encoder_layers": size.useful_layers}
            by_encoder.append([own | config for config in self._lineup(system, words, seconds / relative_cost)])
        return [config for turn in zip_longest(*by_encoder) for config in turn if config]

    def _lineup(self, system: str, words: int, seconds: float) -> list[dict[str, Any]]:
        """Return the configurations of the nearest size, and of the least budget that is no less than this one."""
        lineups = self.systems.get(system)
        if not lineups:
            return []
        size = min((lineup.words for lineup in lineups), key=lambda size: abs(math.log(size / words)))
        of_size = [lineup for lineup in lineups if lineup.words == size]
        of_size.sort(key=lambda lineup: lineup.seconds_per_thousand_words)
        ample = (lineup for lineup in of_size if lineup.seconds_per_thousand_words >= 1000 * seconds / words)
        return next(ample, of_size[-1]).configs


@cache
def portfolio() -> Portfolio:
    """Return the portfolio that Arcsweep ships."""
    paths = sorted(FOLDER.glob("*.yaml"))
    return Portfolio({path.stem: SystemPortfolio.check(read_yaml(path), path).lineups for path in paths})
