"""The GPU benchmark's own logic, on the CPU. Where a card is needed, its readings are made up."""

import logging
import re
from types import SimpleNamespace

import pytest
import torch
from typer.testing import CliRunner

from benchmarks import gpu, gpu_checks


@pytest.fixture
def benchmark(tmp_path):
    def run(options, status):
        done = CliRunner().invoke(
            gpu.app, [*options.split(), "--corpus", "sample", "--home", str(tmp_path)], catch_exceptions=False
        )
        for logger in map(logging.getLogger, ("arcsweep", "platform")):
            logger.handlers, logger.propagate = [], True
        assert done.exit_code == status, done.output
        return done

    return run


def test_the_cpu_agrees_with_itself_and_claims_no_gpu(benchmark):
    printed = benchmark("--device cpu --only mapper --only fit-lowrank", 0).stdout
    assert re.search(r"^mapper .* relative error 0\.0000 .* pass", printed, re.M)
    assert re.search(r"^fit-lowrank +CPU-only", printed, re.M)
    assert ("No GPU" in printed, "synthetic" in printed, printed.count("not measured")) == (True, True, 3)


def test_a_disagreement_or_a_crash_fails_and_the_other_checks_still_run(benchmark, monkeypatch):
    fit, scales = gpu_checks.fit_mapper, iter([1, 1, 2, 2])
    monkeypatch.setattr(gpu_checks, "fit_mapper", lambda given, to, **keys: fit(given, next(scales) * to, **keys))
    assert re.search(r"^mapper .* relative error .* FAIL", benchmark("--device cpu --only mapper", 1).stdout, re.M)
    monkeypatch.setattr(gpu_checks, "fit_mapper", fit)
    monkeypatch.setattr(gpu_checks, "sample_sentiment", lambda: 1 / 0)
    printed = benchmark("--device cpu --only sentiment --only mapper", 1).stdout
    assert re.search(r"^sentiment +ZeroDivisionError.* FAIL.*\nmapper .* pass", printed, re.M)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_no_gpu_or_an_unknown_check_is_refused(benchmark):
    assert "no usable GPU" in benchmark("", 2).stderr
    assert "mapper" in benchmark("--only maper", 2).stderr


def test_the_share_covers_the_peak_and_the_context_with_headroom(benchmark, monkeypatch):
    """(2.5 + 0.5) × 1.5 GB is over a quarter of 16. Without the context, or the headroom, it would not be."""
    readings = {"mem_get_info": (14.5e9, 16e9), "memory_reserved": 1e9, "max_memory_reserved": 2.5e9}
    readings |= dict.fromkeys(["synchronize", "empty_cache", "reset_peak_memory_stats", "get_device_name"])
    cuda = SimpleNamespace(**{name: lambda value=value: value for name, value in readings.items()})
    monkeypatch.setattr(gpu, "torch", SimpleNamespace(cuda=cuda, __version__=""))
    monkeypatch.setattr(gpu, "_check_gpu", lambda: None)
    fit = gpu_checks.fit_mapper
    monkeypatch.setattr(gpu_checks, "fit_mapper", lambda *tables, **_: fit(*tables, iterations=1))
    assert re.search(r"^fit +[\d.]+ +2,500 +500 +0\.5 *$", benchmark("--only mapper", 0).stdout, re.M)


@pytest.mark.parametrize(
    ("share", "had_gpu", "error", "said"),
    [(0.25, False, None, "had no GPU"), (0, True, None, "should not"), (0.25, True, "Trace\nfull", "failed: full")],
)
def test_a_trial_that_failed_or_was_misplaced_fails_the_sweep(share, had_gpu, error, said):
    def result(share, had_gpu, error=None):
        job = SimpleNamespace(variant="network", key="abc", gpu_share=lambda: share)
        return SimpleNamespace(job=job, gpu=had_gpu, error=error)

    gpu_checks.check_trials(good := [result(0.25, True), result(0, False)], has_gpu=True)
    with pytest.raises(RuntimeError, match=said):
        gpu_checks.check_trials([*good, result(share, had_gpu, error)], has_gpu=True)
