"""The share of this machine's cores that a finished sweep's mappers spent on fitting and scoring.

    python -m platform.sweep --preset paper --name paper
    python -m benchmarks.grid paper

It counts the CPU time of the trials' own work, from the start of the first mapper to the end of the last.
"""

from platform.cli import DEFAULT_HOME, HomeOption, new_app, print_table, reporting
from platform.cluster.connection import local_cores
from platform.store.home import Home
from platform.sweep.engine.journal import Journal

app = new_app()


@app.command()
@reporting
def main(sweep: str, home: HomeOption = DEFAULT_HOME) -> None:
    mappers = [one for one in Journal(Home.at(home).sweep(sweep)).results.values() if one.job.stage == "mapper"]
    span = max(one.ended for one in mappers) - min(one.ended - one.seconds for one in mappers)
    work, cores = sum(one.cpu_seconds for one in mappers), local_cores()
    row = [len(mappers), cores, f"{span:.0f}", f"{work:.0f}", f"{work / (cores * span):.1%}"]
    print_table(["Mappers", "Cores", "Seconds", "CPU s of work", "Share"], [row])


if __name__ == "__main__":
    app()
