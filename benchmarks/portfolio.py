"""Makes `search_spaces/portfolios/compact.yaml` from the table of real fits that `benchmarks.fits` records.

    python -m benchmarks.portfolio [--without CORPUS]

For each size of corpus and each budget, it lines up the configurations that the budget affords. Each next one is that
which most lowers the mean regret over the corpora, as in auto-sklearn 2 (Feurer et al. 2022). Once none lowers it, the
rest follow by their own mean regret, since they are wanted as members of an ensemble.
"""

import json
from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean
from typing import Annotated, Any

import typer
from ruamel.yaml import YAML

from benchmarks.recorded_fits import SYSTEM, RecordedFit, recorded_fits
from platform.cli import new_app, reporting
from search_spaces.portfolio import FOLDER, Lineup

BUDGETS = (1.5, 4, 10, 30)  # In CPU seconds a fit, for each thousand words.
MOST_CONFIGS = 8
MOST_REGRET = 1.5  # A configuration that trails the first by more points of LAS is not worth its time.

app = new_app()


@dataclass(frozen=True)
class _Entry:
    """One configuration's fits on the corpora of one size."""

    config: dict[str, Any]
    regrets: list[float]  # The points of LAS by which it trails the best fit of each corpus.
    seconds: float


def _entries(fits: list[RecordedFit]) -> list[_Entry]:
    """Return the configurations that were fitted on every one of these fits' corpora."""
    best: dict[str, float] = defaultdict(float)
    by_config: dict[str, dict[str, RecordedFit]] = defaultdict(dict)
    for fit in fits:
        best[fit.corpus] = max(best[fit.corpus], fit.las)
        by_config[json.dumps(fit.config)][fit.corpus] = fit
    return [
        _Entry(
            config=json.loads(config),
            regrets=[best[corpus] - own[corpus].las for corpus in best],
            seconds=fmean(fit.seconds for fit in own.values()),
        )
        for config, own in by_config.items()
        if own.keys() == best.keys()
    ]


def _lined_up(entries: list[_Entry]) -> list[_Entry]:
    least_regret = min(fmean(entry.regrets) for entry in entries)
    left = [entry for entry in entries if fmean(entry.regrets) <= least_regret + MOST_REGRET]
    chosen: list[_Entry] = []

    def regrets_with(entry: _Entry) -> tuple[float, float]:
        by_corpus = zip(*(other.regrets for other in [*chosen, entry]), strict=True)
        return fmean(map(min, by_corpus)), fmean(entry.regrets)

    while left and len(chosen) < MOST_CONFIGS:
        chosen.append(min(left, key=regrets_with))
        left.remove(chosen[-1])
    return chosen


def lineups_of(fits: list[RecordedFit]) -> list[Lineup]:
    """Return a lineup for each size of corpus in the table, and each budget that affords some fit."""
    lineups: list[Lineup] = []
    for words in sorted({fit.words for fit in fits}):
        entries = _entries([fit for fit in fits if fit.words == words])
        for budget in BUDGETS:
            affordable = [entry for entry in entries if entry.seconds <= budget * words / 1000]
            if affordable:
                configs = [entry.config for entry in _lined_up(affordable)]
                lineups.append(Lineup(words=words, seconds_per_thousand_words=budget, configs=configs))
    return lineups


@app.command()
@reporting
def main(without: Annotated[list[str] | None, typer.Option(help="Leave out this corpus's fits.")] = None) -> None:
    fits = [fit for fit in recorded_fits() if fit.corpus not in (without or [])]
    yaml = YAML(typ="safe", pure=True)
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.width = 110
    corpora = ", ".join(sorted({fit.corpus for fit in fits}))
    path = FOLDER / f"{SYSTEM}.yaml"
    with path.open("w", encoding="utf-8") as file:
        file.write(f"# `python -m benchmarks.portfolio` made this file, from {len(fits)} fits on {corpora}.\n")
        yaml.dump({"lineups": [lineup.model_dump() for lineup in lineups_of(fits)]}, file)
    print(f"Wrote {path.name}.")


if __name__ == "__main__":
    app()
