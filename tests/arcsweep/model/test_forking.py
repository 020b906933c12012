"""A fork while other threads parse hangs neither the parent nor the child."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier
from types import SimpleNamespace

import arcsweep

# An alarm ends the parent or a child that hangs. Unknown words make products large enough for BLAS to use its threads.
SCRIPT = """
import os, random, signal, sys, threading
import arcsweep
from threadpoolctl import threadpool_info

signal.alarm(240)
rng = random.Random(0)
words = ["".join(rng.choices("abcdefgh", k=6)) for _ in range(3000)]
for folder, size in zip(sys.argv[1:], [3000, 3000, 200]):
    model = arcsweep.load(folder)
    text = "\\n\\n".join(" ".join(words[first : first + 20]) for first in range(0, size, 20))

    def heads():
        return [tree.heads for tree in model.parse_text(text)]

    def keep_parsing():
        while not stop.is_set():
            assert heads() == expected
            parsed.set()

    expected, pools = heads(), threadpool_info()
    stop, parsed = threading.Event(), threading.Event()
    threads = [threading.Thread(target=keep_parsing, daemon=True) for _ in range(2)]
    for thread in threads:
        thread.start()
    for _ in range(5):
        parsed.clear()
        parsed.wait()
        if not (child := os.fork()):
            signal.alarm(30)
            os._exit(heads() != expected)
        assert os.waitpid(child, 0)[1] == 0, folder
    stop.set()
    for thread in threads:
        thread.join()
    assert threadpool_info() == pools
"""


def test_forking_while_threads_parse(exported, environment):
    folders = [exported / family for family in ("compact", "transition", "biaffine")]
    threaded = environment | {"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    done = subprocess.run([sys.executable, "-c", SCRIPT, *folders], env=threaded, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr


def with_step_before_parsing(model, step):
    def parse(bank):
        step()
        return model.parser.parse(bank)

    return replace(model, parser=SimpleNamespace(parse=parse))


def test_threads_parse_at_the_same_time(exported):
    both_inside = Barrier(2, timeout=60)
    model = with_step_before_parsing(arcsweep.load(exported / "compact"), both_inside.wait)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(model.parse, [[["We", "ran"]]] * 2)
    assert first[0].heads == second[0].heads


def test_parsers_that_fork_do_not_wait_for_themselves_or_each_other(exported):
    both_inside = Barrier(2, timeout=60)

    def fork():
        both_inside.wait()
        subprocess.run(["true"], preexec_fn=int, check=True)  # With `preexec_fn`, it is a fork that runs the hooks.

    model = with_step_before_parsing(arcsweep.load(exported / "compact"), fork)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(model.parse, [[["We", "ran"]]] * 2, timeout=60)
    assert first[0].heads == second[0].heads
