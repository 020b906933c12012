"""Runs a command and reports its wall time, CPU time, and the peak memory of all its processes together.

    python benchmarks/measure.py -- python -m platform.sweep --domain all --home "$(mktemp -d)"

Memory is the sum of proportional set sizes, so a page that processes share counts once. CPU time is the
whole machine's, less this program's, so run nothing else. It needs Linux.
"""

import subprocess
import sys
import time
from contextlib import suppress
from typing import Any, NamedTuple

import psutil

SAMPLE_SECONDS = 2  # Reading the sizes of a whole sweep takes a thirtieth of a core at this rate.


def _cpu_seconds() -> float:
    spent = psutil.cpu_times()
    return float(spent.user + spent.nice + spent.system + spent.irq + spent.softirq - time.process_time())


class Peaks(NamedTuple):
    """The most memory that a command held, in bytes."""

    shared: int = 0  # All its processes together, with each shared page counted once.
    resident: int = 0  # All its processes together, with a shared page counted in each.
    root: int = 0  # The command's own process.
    child: int = 0  # The largest of its other processes.


def watch(process: subprocess.Popen[Any], seconds: float = SAMPLE_SECONDS) -> Peaks:
    """Samples a process and its children at this interval, until it ends."""
    root, peaks = psutil.Process(process.pid), Peaks()
    while process.poll() is None:
        sizes = []
        with suppress(psutil.Error):
            for member in [root, *root.children(recursive=True)]:
                with suppress(psutil.Error):
                    sizes.append(member.memory_full_info())
        own = [size.pss for size in sizes] or [0]
        now = sum(own), sum(size.rss for size in sizes), own[0], max(own[1:], default=0)
        peaks = Peaks(*map(max, peaks, now))
        with suppress(subprocess.TimeoutExpired):
            process.wait(seconds)
    return peaks


def main(command: list[str]) -> int:
    started, cpu = time.monotonic(), _cpu_seconds()
    peaks = watch(process := subprocess.Popen(command))
    print(
        f"{time.monotonic() - started:.0f} s, {_cpu_seconds() - cpu:.0f} CPU s, peak {peaks.shared / 1e6:,.0f} MB "
        f"({peaks.resident / 1e6:,.0f} MB counting shared pages in each process)",
        file=sys.stderr,
    )
    return process.returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[2:] if sys.argv[1:2] == ["--"] else sys.argv[1:]))
