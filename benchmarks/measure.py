"""Runs a command and reports its wall time, CPU time, and the peak memory of all its processes together.

    python benchmarks/measure.py -- python -m platform.sweep --domain all --home "$(mktemp -d)"

Memory is the sum of proportional set sizes, so a page that processes share counts once. It needs Linux.
"""

import subprocess
import sys
import time
from contextlib import suppress

import psutil

SAMPLE_SECONDS = 1  # Reading the sizes of a whole sweep takes a fifteenth of a core at this rate.


def main(command: list[str]) -> int:
    started, peak, peak_resident = time.monotonic(), 0, 0
    cpu: dict[psutil.Process, float] = {}
    process = subprocess.Popen(command)
    root = psutil.Process(process.pid)
    while process.poll() is None:
        shared = resident = 0
        with suppress(psutil.Error):
            for member in [root, *root.children(recursive=True)]:
                with suppress(psutil.Error):
                    memory, cpu[member] = member.memory_full_info(), sum(member.cpu_times()[:2])
                    shared, resident = shared + memory.pss, resident + memory.rss
        peak, peak_resident = max(peak, shared), max(peak_resident, resident)
        with suppress(subprocess.TimeoutExpired):
            process.wait(SAMPLE_SECONDS)
    print(
        f"{time.monotonic() - started:.0f} s, {sum(cpu.values()):.0f} CPU s, "
        f"peak {peak / 1e6:,.0f} MB ({peak_resident / 1e6:,.0f} MB counting shared pages in each process)",
        file=sys.stderr,
    )
    return process.returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[2:] if sys.argv[1:2] == ["--"] else sys.argv[1:]))
