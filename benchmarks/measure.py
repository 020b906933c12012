"""Runs a command and reports its wall time, CPU time, and the peak memory of all its processes together.

    python benchmarks/measure.py -- python -m platform.sweep --domain all --home "$(mktemp -d)"

Memory is the sum of proportional set sizes, so a page that processes share counts once. CPU time is the
whole machine's, less this program's, so run nothing else. It needs Linux.
"""

import subprocess
import sys
import time
from contextlib import suppress

import psutil

SAMPLE_SECONDS = 2  # Reading the sizes of a whole sweep takes a thirtieth of a core at this rate.


def _cpu_seconds() -> float:
    spent = psutil.cpu_times()
    return float(spent.user + spent.nice + spent.system + spent.irq + spent.softirq - time.process_time())


def main(command: list[str]) -> int:
    started, cpu, peak, peak_resident = time.monotonic(), _cpu_seconds(), 0, 0
    process = subprocess.Popen(command)
    root = psutil.Process(process.pid)
    while process.poll() is None:
        shared = resident = 0
        with suppress(psutil.Error):
            for member in [root, *root.children(recursive=True)]:
                with suppress(psutil.Error):
                    memory = member.memory_full_info()
                    shared, resident = shared + memory.pss, resident + memory.rss
        peak, peak_resident = max(peak, shared), max(peak_resident, resident)
        with suppress(subprocess.TimeoutExpired):
            process.wait(SAMPLE_SECONDS)
    print(
        f"{time.monotonic() - started:.0f} s, {_cpu_seconds() - cpu:.0f} CPU s, "
        f"peak {peak / 1e6:,.0f} MB ({peak_resident / 1e6:,.0f} MB counting shared pages in each process)",
        file=sys.stderr,
    )
    return process.returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[2:] if sys.argv[1:2] == ["--"] else sys.argv[1:]))
