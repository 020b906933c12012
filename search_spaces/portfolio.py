"""The configurations that a search begins with, by the size of the corpus and the time that a fit may take.

`python -m benchmarks.portfolio` makes `portfolios/*.yaml` from a table of real fits.
"""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from arcsweep.config import Config
from arcsweep.files.yaml_files import read_yaml

FOLDER = Path(__file__).with_name("portfolios")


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

    def configs(self, system: str, words: int, seconds: float) -> list[dict[str, Any]]:
        """Return the configurations for a corpus of so many words, if a fit may take so many predicted seconds.

        They are those of the nearest size, and of the least budget that is no less than this one. A search gives fewer
        epochs to any that it cannot afford.
        """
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
