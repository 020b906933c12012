"""Every CUDA path against the CPU: whether they agree, their times, and the share of a GPU that each job needs.

    python -m benchmarks.gpu --data FOLDER

It exits 1 if a check fails, and 2 with no usable GPU. `--device cpu` runs the CPU against itself, to try this program.
Memory is read from the whole card, so run nothing else on it. With several, name one in CUDA_VISIBLE_DEVICES.
"""

import gc
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from threading import Event
from typing import Annotated, Any, Literal

import numpy as np
import torch
import typer

from arcsweep.errors import InputError, unknown_name
from arcsweep.family import capabilities, family_names
from arcsweep.nn.devices import gpu_fault
from arcsweep.nn.encoders import DEFAULT_ENCODERS, check_encoder
from arcsweep.results.tables import Table
from arcsweep.treebank import Floats, Ints
from benchmarks import gpu_checks
from benchmarks.gpu_checks import Timed, Work
from platform.cli import DEFAULT_HOME, DataOption, HomeOption, new_app, reporting, stderr
from platform.cluster.connection import local_cores
from platform.store.home import Home, read_corpus
from trainables.job import GPU_SHARES

HEADROOM = 1.5  # For longer sentences and larger settings than these.
SHARES = (1 / 8, 1 / 4, 1 / 2, 1)
_ENCODERS = f"Default: {DEFAULT_ENCODERS['cuda']}, but in the sweep, whose trials have one core, the CPU's default."

app = new_app()


@dataclass(frozen=True)
class Check:
    run: Callable[[Work, str, Timed], Any]
    compare: Callable[[Any, Any], tuple[str, str, bool]]  # The agreement, its tolerance, and whether it is within that.
    kind: str | None = None  # One of `GPU_SHARES`, or None for a command, whose memory is other processes'.
    has_encoder: bool = False


@dataclass
class Cost:
    seconds: float = 0
    peak: int = 0  # Bytes. For a command they include the CUDA context of each of its processes.
    context: int = 0


def _scores(points: float, cpu: dict[str, float], gpu: dict[str, float]) -> tuple[str, str, bool]:
    """Compare two fits' scores. Each device draws its own dropout masks, so they differ as two seeds do."""
    found = ", ".join(f"{name} {cpu[name]:.2f} and {gpu[name]:.2f}" for name in cpu)
    return found, f"within {points:g}", all(abs(cpu[name] - gpu[name]) <= points for name in cpu)


def _heads(cpu: Ints, gpu: Ints, least: float = 0.97) -> tuple[str, str, bool]:
    """Compare two parses' (n_words,) heads. CUDA parses in bfloat16, so some near ties fall the other way."""
    same = float(np.mean(cpu == gpu))
    return f"{same:.2%} of {len(cpu):,} heads identical", f"at least {least:.0%}", same >= least


def _vectors(cpu: Floats, gpu: Floats, most: float = 0.02) -> tuple[str, str, bool]:
    error = float(np.linalg.norm(gpu - cpu) / np.linalg.norm(cpu))
    return f"relative error {error:.4f}", f"at most {most:g}", error <= most


def _checks() -> dict[str, Check | None]:
    """Return every check by its name. The fit of a family that trains only on the CPU has None."""
    found: dict[str, Check | None] = {}
    for family in family_names():
        able = capabilities(family)
        kind = "fit with encoder" if able.has_encoder else "fit"
        fit = Check(partial(gpu_checks.fit_family, family), partial(_scores, 3), kind, able.has_encoder)
        found[f"fit-{family}"] = fit if able.trains_on_gpu else None
        for name, keys in gpu_checks.OTHER_FITS.get(family, {}).items():
            found[f"fit-{family}-{name}"] = replace(fit, run=partial(gpu_checks.fit_family, family, keys=keys))
        if able.parses_on_gpu and able.has_encoder:
            found[f"tune-{family}"] = replace(fit, run=partial(gpu_checks.fine_tune, family))
            found[f"label-{family}"] = Check(partial(gpu_checks.label, family), _heads, "parse", True)
            found[f"parse-{family}"] = Check(partial(gpu_checks.parse_command, family), _heads, None, True)
    return found | {
        "sentiment": Check(gpu_checks.fit_sentiment, partial(_scores, 4), "fit"),
        "mapper": Check(gpu_checks.map_vectors, _vectors, "fit"),
        "sweep": Check(gpu_checks.sweep, partial(_scores, 5), None, True),
    }


def _check_gpu() -> None:
    if (cause := gpu_fault()) is not None:
        raise InputError(
            f"torch {torch.__version__} has no usable GPU here: {cause}. Install a CUDA build of torch on a machine "
            "with one, or give --device cpu to run the CPU against itself."
        )


def _used() -> int:
    free, total = torch.cuda.mem_get_info()
    return total - free


def _most_used(done: Event) -> int:
    most = _used()
    while not done.wait(0.1):
        most = max(most, _used())
    return most


@contextmanager
def _timed(cost: Cost) -> Iterator[None]:
    started = time.perf_counter()
    yield
    cost.seconds = time.perf_counter() - started


@contextmanager
def _timed_on_gpu(cost: Cost, is_command: bool) -> Iterator[None]:
    gc.collect()
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    before, done = _used(), Event()
    with ThreadPoolExecutor(1) as pool:
        most = pool.submit(_most_used, done)
        try:
            with _timed(cost):
                yield
                torch.cuda.synchronize()
        finally:
            done.set()
    cost.peak = most.result() - before if is_command else torch.cuda.max_memory_reserved()
    cost.context = _used() - torch.cuda.memory_reserved()


def _compare(check: Check, work: Work) -> tuple[list[str], bool, Cost]:
    """Run a check on the device and then on the CPU, and return its cells, whether it passed, and the device's cost.

    A check that raises has failed, and the others still run.
    """
    cpu, gpu = Cost(), Cost()
    timed = _timed(gpu) if work.device == "cpu" else _timed_on_gpu(gpu, check.kind is None)
    try:
        found = check.run(work, work.device, timed)
        agreement, tolerance, passed = check.compare(check.run(work, "cpu", _timed(cpu)), found)
    except Exception as error:
        stderr.print(traceback.format_exc())
        return ["", "", "", f"{type(error).__name__}: {error}".splitlines()[0][:120], ""], False, gpu
    times = f"{cpu.seconds:.2f}", f"{gpu.seconds:.2f}", f"{cpu.seconds / gpu.seconds:.1f}"
    return [*times, agreement, tolerance], passed, gpu


def share_for(cost: Cost, card: int) -> str:
    needed = HEADROOM * (cost.peak + cost.context) / card
    return next((f"{share:g}" for share in SHARES if share >= needed), "1, with too little headroom")


def _print_shares(costs: list[tuple[str | None, Cost]], card: int) -> None:
    rows = []
    for kind, share in GPU_SHARES.items():
        figures = ["", "", "not measured"]
        if own := [cost for other, cost in costs if other == kind and cost.peak]:
            most = max(own, key=lambda cost: cost.peak + cost.context)
            figures = [f"{most.peak / 1e6:,.0f}", f"{most.context / 1e6:,.0f}", share_for(most, card)]
        rows.append([kind, f"{share:g}", *figures])
    Table(["Job", "Default share", "Peak MB", "Context MB", f"Share called for, with × {HEADROOM:g}"], rows).print()


@app.command()
@reporting
def main(
    device: Annotated[Literal["cuda", "cpu"], typer.Option(help="What to compare with the CPU.")] = "cuda",
    only: Annotated[list[str] | None, typer.Option(help="Run just this check. May be repeated.")] = None,
    corpus: Annotated[str | None, typer.Option(help="Default: gum-ewt with --data, or else sample.")] = None,
    encoder: Annotated[str | None, typer.Option(help=_ENCODERS)] = None,
    data: DataOption = None,
    home: HomeOption = DEFAULT_HOME,
) -> None:
    checks, place, started, card = _checks(), Home.at(home), time.monotonic(), 0
    if unknown := [name for name in only or [] if name not in checks]:
        raise unknown_name("check", unknown[0], checks)
    checks = {name: check for name, check in checks.items() if not only or name in only}
    if device == "cuda":
        _check_gpu()
        card = torch.cuda.mem_get_info()[1]
    read = read_corpus(corpus or ("gum-ewt" if data else "sample"), store := place.store(data))
    vectors = place.vectors(read.vectors or "glove", store)
    large, small = encoder or DEFAULT_ENCODERS["cuda"], encoder or DEFAULT_ENCODERS["cpu"]
    encoders = {
        name: small if name == "sweep" else large for name, check in checks.items() if check and check.has_encoder
    }
    for name in set(encoders.values()):
        check_encoder(name)

    print(f"GPU: {torch.cuda.get_device_name()}, {card / 1e6:,.0f} MB." if card else "No GPU: the CPU against itself.")
    print(f"CPU: one core a job, but {local_cores()} to fit and label with an encoder. torch {torch.__version__}.")
    print(f"Data: {read.name}, {'which is synthetic' if read.synthetic else 'a subset of real data'}.")
    print(*(f"Encoder of {name}: {used}.\n" for name, used in encoders.items()), sep="", flush=True)
    rows, costs, failed = [], [], False
    with tempfile.TemporaryDirectory() as scratch:
        work = Work(read, vectors, store, large, small, device, Path(scratch))
        for name, check in checks.items():
            cells = ["", "", "", "", "", "CPU-only", ""]
            if check:
                cells, passed, cost = _compare(check, work)
                cells += ["pass" if passed else "FAIL", f"{cost.peak / 1e6:,.0f}" if cost.peak else ""]
                costs.append((check.kind, cost))
                failed |= not passed
            stderr.print(f"{time.monotonic() - started:.0f} s, {name}: {' | '.join(filter(None, cells))}")
            rows.append([name, *cells])
    times = ["CPU s", "GPU s" if card else "CPU again s", "Speed-up"]
    Table(["Check", *times, "Agreement", "Tolerance", "Result", "Peak GPU MB"], rows).print()
    print()
    _print_shares(costs, card)
    raise typer.Exit(int(failed))


if __name__ == "__main__":
    app()
