"""The share of this machine's cores that a finished sweep's mappers spent on fitting and scoring.

    python -m platform.sweep --preset paper --name paper
    python -m benchmarks.grid paper

It counts the CPU time of the trials' own work, from the start of the first mapper to the end of the last.
"""

from arcsweep.results.tables import Cell, Table
from platform.cli import DEFAULT_HOME, HomeOption, new_app, reporting
from platform.cluster.connection import local_cores
from platform.store.home import Home
from platform.sweep.engine.journal import Journal

app = new_app()


@app.command()
@reporting
def main(sweep: str, home: HomeOption = DEFAULT_HOME) -> None:
    results = Journal(Home.at(home).sweep(sweep)).results.values()
    mappers = [result for result in results if result.job.stage == "mapper"]
    span = max(mapper.ended for mapper in mappers) - min(mapper.ended - mapper.seconds for mapper in mappers)
    work = sum(mapper.cpu_seconds for mapper in mappers)
    cores = local_cores()
    row: list[Cell] = [len(mappers), cores, f"{span:.0f}", f"{work:.0f}", f"{work / (cores * span):.1%}"]
    Table(["Mappers", "Cores", "Seconds", "CPU s of work", "Share"], [row]).print()


if __name__ == "__main__":
    app()
