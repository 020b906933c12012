"""After each fault, a sweep ends as an undisturbed one does."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest


def registering(sweep):
    """Whether a model's files are being written, after another has become a champion."""
    return len(list(sweep.home.glob("artifacts/models/*"))) > 1


def holders(sweep):
    """The models that hold aliases, loaded."""
    registry = sweep.registry
    models = registry.client.search_registered_models()
    return [registry.load(registry.holder(model.name, alias)) for model in models for alias in model.aliases]


def left_after(seconds, processes):
    return [one.cmdline() for one in psutil.wait_procs(processes, seconds)[1] if one.status() != psutil.STATUS_ZOMBIE]


def test_ctrl_c_sigterm_sigkill_and_a_kill_during_registration(new_sweep, undisturbed, wait_for):
    sweep, known, left, watchers = new_sweep("signals"), {}, [], ThreadPoolExecutor(4)
    moments = [
        (signal.SIGINT, lambda: sweep.journal.results),
        (signal.SIGTERM, lambda: len(sweep.journal.results) > len(known)),
        (signal.SIGKILL, lambda: len(sweep.journal.results) > len(known)),
        (signal.SIGKILL, lambda: registering(sweep)),
    ]
    for number, moment in moments:
        with sweep.resume() if known else sweep.start() as process:
            wait_for(moment)
            others = process.children(recursive=True)
            (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)  # A terminal signals the group.
            assert process.wait(60) == (-number if number == signal.SIGKILL else 130), sweep.log.read_text()
            left.append(watchers.submit(left_after, 70 if number == signal.SIGKILL else 10, others))
            assert number == signal.SIGKILL or not left[-1].result()  # A killed sweep's Ray is watched meanwhile.
        assert (f"--resume {sweep.name}" in sweep.log.read_text()) == (number != signal.SIGKILL)
        assert sweep.journal.results.items() >= known.items()
        known = sweep.journal.results
    assert holders(sweep)
    assert sweep.record(sweep.end(sweep.resume())) == undisturbed
    client = sweep.registry.client
    sources = sorted(version.source.removeprefix("models:/") for version in client.search_model_versions())
    assert sources == sorted(model.model_id for model in client.search_logged_models([sweep.registry.experiment]))
    assert sources == sorted(path.name for path in sweep.home.glob("artifacts/models/*"))
    assert [watch.result() for watch in left] == [[]] * len(moments)


def test_a_full_disk_during_trials_and_during_registration(new_sweep, undisturbed, wait_for, small_disk):
    sweep, ballast = new_sweep("full-disk", home=small_disk / "home"), small_disk / "ballast"
    for start, moment in ((sweep.start, lambda: sweep.journal.results), (sweep.resume, lambda: registering(sweep))):
        with start() as process:
            wait_for(moment)
            with ballast.open("ab", buffering=0) as file:
                while process.poll() is None:  # Whatever the sweep frees is taken too.
                    with suppress(OSError):
                        while True:
                            file.write(bytes(2**20))
                    with suppress(psutil.TimeoutExpired):
                        process.wait(0.05)
            assert process.wait() == 3, sweep.log.read_text()
        assert f"--resume {sweep.name}" in sweep.log.read_text()
        ballast.unlink()
    assert holders(sweep)
    assert sweep.record(sweep.end(sweep.resume())) == undisturbed


@pytest.mark.cluster
def test_a_lost_head_with_its_disk(new_cluster, new_sweep, undisturbed, wait_for, drivers):
    for home in ("first-head", "second-head"):
        with new_cluster() as cluster:
            cluster.start_head("--include-dashboard", "false", "--num-cpus", 1)
            sweep = new_sweep("lost-head", cluster.environment, drivers / home)
            if home == "first-head":
                with sweep.start(*sweep.options, "--gpus-per-trial", 0):
                    wait_for(lambda: len(sweep.journal.results) > 1)  # noqa: B023
                    cluster.head.lose()
                known = sweep.journal.results
            else:
                assert sweep.record(sweep.end(sweep.resume())) == undisturbed
    assert 1 < len(known) < undisturbed["journal"]
    assert sweep.journal.results.items() >= known.items()


def test_of_two_sweeps_at_once_the_better_keeps_the_alias(new_sweep, undisturbed, drivers):
    better, worse = (new_sweep(name, home=drivers / "one-store") for name in ("better", "worse"))
    (poor := drivers / "poor.yaml").write_text("tagger: {hidden: 16, epochs: 1}\nparser: {hidden: 2, epochs: 1}")
    worse.options[worse.options.index("--corpus-name") + 1], worse.options[-3] = "better", poor
    with better.start() as first, worse.start(*worse.options, "--task", "parser") as second:
        results = better.end(first), worse.end(second)
    assert better.record(results[0]) == undisturbed
    assert [run.info.status for run in worse.runs()] == ["FINISHED"] * 2
