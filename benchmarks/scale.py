"""What the platform costs for each trial, and how the driver grows with their number.

    python -m benchmarks.scale 1000 10000

Each count is a real grid sweep in an empty home: Tune, checkpoints, the journal and MLflow on SQLite. Its mappers have
one hidden unit and take one step. A sweep of ten gives the fixed cost, which is taken off before dividing.
Every trial must end up in the journal and in MLflow.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
import psutil

from arcsweep.results.tables import Table
from platform.cli import new_app, reporting
from platform.store.home import Home
from platform.store.registry import Registry
from platform.store.tracking import search_runs
from platform.sweep.engine.journal import Journal

FEWEST = 10
ENVIRONMENT = dict(os.environ)  # MLflow adds each store that is opened here to the real one.

app = new_app()


@dataclass
class Cost:
    seconds: float = 0
    driver_cpu: float = 0
    other_cpu: float = 0  # Of workers and of Ray's own processes.
    in_trials: float = 0  # Seconds, from a trial's start to its outcome.
    driver_megabytes: float = 0


def _sweep(trials: int, home: Path) -> Cost:
    space = {
        "tagger": {"hidden": 16, "epochs": 1},
        "parser": {"hidden": 16, "epochs": 1},
        "mapper": {"hidden": 1, "iterations": 1, "l2": {"low": 1, "high": 2, "points": trials}},
        "baselines": [{"method": "unknown"}],
    }
    (home / "space.yaml").write_text(json.dumps(space))
    line = [sys.executable, "-m", "platform.sweep", "--corpus", "sample", "--domain", "email", "--task", "mapper"]
    line += ["--search", "grid", "--space", str(home / "space.yaml"), "--home", str(home), "--name", "scale"]
    cost, others, started = Cost(), dict[psutil.Process, float](), time.monotonic()
    with psutil.Popen(line, env=ENVIRONMENT, stdout=subprocess.DEVNULL) as driver:
        while driver.poll() is None:
            with suppress(psutil.Error):
                cost.driver_cpu = sum(driver.cpu_times()[:2])
                cost.driver_megabytes = max(cost.driver_megabytes, driver.memory_info().rss / 1e6)
                others |= {child: sum(child.cpu_times()[:2]) for child in driver.children(recursive=True)}
            time.sleep(0.5)
    cost.seconds, cost.other_cpu = time.monotonic() - started, sum(others.values())
    results = Journal(home / "sweeps/scale").results.values()
    mappers = [result for result in results if result.complete and result.job.config.get("method") == "network"]
    if driver.returncode or len(mappers) != trials:
        raise RuntimeError(f"the sweep finished {len(mappers)} of {trials} trials")
    registry = Registry.open(Home.at(home), None)
    logged = search_runs(registry.client, registry.experiment, "metrics.dev_uas >= 0 and status = 'FINISHED'")
    if missing := {result.job.key for result in results} - {run.data.tags["arcsweep.key"] for run in logged}:
        raise RuntimeError(f"MLflow lacks {len(missing)} of the trials")
    cost.in_trials = sum(result.seconds for result in mappers)
    return cost


@app.command()
@reporting
def main(counts: list[int]) -> None:
    costs = {}
    for count in (FEWEST, *counts):
        with tempfile.TemporaryDirectory() as home:
            costs[count] = np.array(astuple(_sweep(count, Path(home))))
    rows = []
    for count, cost in costs.items():
        each = 1000 * (cost - costs[FEWEST])[:4] / max(count - FEWEST, 1)
        rows.append([f"{count:,}", *(f"{figure:,.0f}" for figure in (*cost[[0, 1, 4]], *each))])
    totals = ["Seconds", "Driver CPU s", "Driver MB"]
    Table(["Trials", *totals, "Each: ms", "driver CPU ms", "other CPU ms", "ms in the trial"], rows).print()


if __name__ == "__main__":
    app()
