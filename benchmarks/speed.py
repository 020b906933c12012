"""Only the speed of an alias's `gum-ewt` models beside spaCy, with enough repeats for a noisy machine.

    python -m benchmarks.speed FOLDER --alias fastest

FOLDER is as in `benchmarks.peers`. In each repeat every system parses EWT's test words in turn, on one core.
"""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from arcsweep.results.tables import Table
from benchmarks.peers import CORPUS, SECONDS_PER_TIMING, System, holders
from platform.cli import DEFAULT_HOME, AliasOption, DataOption, HomeOption, new_app, reporting
from platform.store.home import Home, read_corpus
from platform.store.registry import CHAMPION

app = new_app()


@app.command()
@reporting
def main(
    folder: Path,
    repeats: Annotated[int, typer.Option(min=1)] = 7,
    alias: AliasOption = CHAMPION,
    data: DataOption = None,
    home: HomeOption = DEFAULT_HOME,
) -> None:
    place = Home.at(home)
    systems = {"spaCy": System("spacy", folder / "gum.spacy")} | holders(place, alias)
    timed = read_corpus(CORPUS, place.store(data)).all_test()
    with ExitStack() as stack:
        running = [stack.enter_context(system.running()) for system in systems.values()]
        for process in running:
            process.ask(timed[:100]).reply()
        rates = np.empty((repeats, len(running)))
        for repeat in range(repeats):
            rates[repeat] = [process.ask(timed, SECONDS_PER_TIMING).reply()["rate"] for process in running]
    rows = [
        [name, f"{np.median(own):,.0f}", *(f"{ratio:.1f}" for ratio in np.percentile(own / rates[:, 0], [50, 0, 100]))]
        for name, own in zip(systems, rates.T, strict=True)
    ]
    Table(["Medians", "Words/s", "× spaCy", "Least", "Most"], rows).print()


if __name__ == "__main__":
    app()
