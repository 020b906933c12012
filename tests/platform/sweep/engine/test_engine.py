"""The engine's parts that need no cluster: packing, and a trial's checkpoints and errors."""

import errno
import random
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from safetensors import SafetensorError

from arcsweep.family import family_names
from platform.store.home import Home
from platform.sweep import engine, experiments
from platform.sweep.engine.checkpoints import Checkpoints, earlier_checkpoints
from platform.sweep.engine.journal import Journal, Result
from platform.sweep.engine.queue import Queue
from platform.sweep.engine.steps import Prepare, Wait
from platform.sweep.spec.request import Request
from platform.sweep.spec.resolve import new_spec
from trainables.dataset import FreshDataset
from trainables.parser import FitParser
from trainables.storage import Checkpoint, Storage


def job(number, system="mst"):
    return FitParser(system=system, family="mst", dataset=FreshDataset(), data="d", config={}, seed=number)


def test_the_engine_names_no_family_and_no_experiment():
    files = Path(experiments.__file__).parent.glob("*.py")
    names = [*family_names(), *(path.stem for path in files if "(Experiment):" in path.read_text())]
    stems = {re.sub("(s|ing)$", "", name) for name in names} - {"refit"} | {"taught"}  # Plain words too.
    assert {"transition", "mapper", "teach", "curve"} < stems
    for path in Path(engine.__file__).parent.glob("*.py"):
        assert not re.findall(rf"\b(?:{'|'.join(stems)})", path.read_text(), re.IGNORECASE), path


def test_short_jobs_are_packed_once_measured_and_a_short_queue_is_shared_out():
    queue = Queue(iter([*map(job, range(124)), job(0, "slow"), job(1, "slow")]), lambda job: True)
    (first,), (second,) = queue.take(2, 2), queue.take(2, 2)
    queue.end(first, 0.04)
    queue.end(second, None)
    sizes = [len(pack) for pack in iter(lambda: queue.take(2, 2), [])]
    assert sizes[0] in (49, 50)
    assert (sum(sizes), sizes[-2:]) == (124, [1, 1])
    queue = Queue(iter(map(job, range(9))), lambda job: True)
    queue.end(*queue.take(2, 2), 0.01)
    pack = queue.take(2, 2)
    assert len(pack) in (3, 4)
    queue.hand_back(pack, alone=True)
    assert [queue.take(2, 2) for _ in pack] == [[one] for one in pack]


@pytest.mark.parametrize("seed", range(20))
def test_however_jobs_are_packed_each_runs_once_and_waits_hold(seed):
    rng, done, running = random.Random(seed), [], []

    def search():
        for start in range(0, 60, 10):
            yield from (batch := [job(start + number % 8, rng.choice("ab")) for number in range(10)])
            yield Wait(batch[:3]) if start % 20 else Prepare(lambda: done.append(len(running)))
            assert {one.id for one in batch[:3] if one.seed != 11} <= set(done)
            asked.update(one.id for one in batch if one.seed != 11)

    asked = set()
    queue = Queue(search(), lambda one: one.id not in done and one.seed != 11)
    while queue.prepare():
        while queue.has_trials():
            running += filter(None, [queue.take(2, 3) for _ in range(3 - len(running))])
            pack = running.pop(rng.randrange(len(running)))
            queue.hand_back(pack[(cut := rng.randint(1, len(pack))) :])
            for one in pack[:cut]:
                done.append(one.id)
                queue.end(one, rng.choice([0.01, 0.3, 5]))
    assert sorted(one for one in done if one) == sorted(asked)
    assert done.count(0) == 3  # Nothing was running at any `Prepare`.


@pytest.fixture
def attempt(tmp_path, monkeypatch):
    """Runs one job as a worker would, with `work` as its training."""
    from trainables import trial

    monkeypatch.setattr(trial.ray, "get_runtime_context", lambda: SimpleNamespace(get_node_id=lambda: "node"))
    monkeypatch.setattr(trial.ray, "get_gpu_ids", list)
    monkeypatch.setattr(trial.tune, "report", lambda figures: None)

    def run(work, starts=(), folder="trials/a"):
        monkeypatch.setattr(FitParser, "train", lambda self, data, place: work(place.folder))
        order = trial.Order(job(0), SimpleNamespace(get=list), list(starts), {}, {})
        return trial._run(order, trial.Pack([], Storage(str(tmp_path)), folder, 1), tmp_path / "work", tmp_path)

    return run


def test_a_trial_keeps_one_checkpoint_goes_on_from_it_and_is_taken_over(attempt, tmp_path):
    def epochs(folder, stop=None):
        for epoch in range(int((folder / "n").read_text()) + 1 if (folder / "n").exists() else 1, 5):
            if epoch == stop:
                raise OSError(errno.ENOSPC, "No space left on device")
            (folder / "n").write_text(str(epoch))
            yield {"progress": epoch / 4}

    with pytest.raises(OSError, match="No space"):
        attempt(lambda folder: epochs(folder, stop=3))
    Storage(str(tmp_path)).write(f"trials/a/{job(0).id}/checkpoint_000002/n", b"cut short")
    outcome = attempt(epochs)
    assert (outcome.began, outcome.progress) == (0.5, 1)
    assert list(tmp_path.glob("trials/a/*/*")) == [tmp_path / outcome.checkpoint]
    starts = [Checkpoint(Storage(str(tmp_path)), name) for name in ("deleted", outcome.checkpoint)]
    taken = attempt(None, starts, "trials/b")
    assert (taken.began, taken.error, (tmp_path / taken.checkpoint / "n").read_text()) == (1, None, "4")


@pytest.mark.parametrize("error", [FileNotFoundError("its own file"), SystemExit(1), MemoryError()])
def test_an_exception_fails_its_trial_alone_with_its_traceback(attempt, error):
    def failing(folder):
        yield {"progress": 0.5, "metrics": {"loss": np.float32(0.25)}}
        raise error

    outcome = attempt(failing)
    assert re.match(rf"Traceback .* in failing.*\n{type(error).__name__}", outcome.error, re.DOTALL)
    assert (outcome.transient, outcome.checkpoint) == (isinstance(error, MemoryError), None)


def test_a_fault_is_known_by_its_kind_and_not_by_its_words(attempt, monkeypatch):
    import torch

    def raising(error):
        def work(folder):
            raise error

        return attempt(work)

    assert not raising(ValueError("out of memory")).transient
    assert not raising(OSError("No space left for a third child")).transient
    assert raising(torch.OutOfMemoryError()).transient
    with pytest.raises(OSError, match="in any language"):
        raising(OSError(errno.EDQUOT, "in any language"))
    assert raising(SafetensorError("on a disk that works")).transient

    def full(descriptor):
        raise OSError(errno.ENOSPC, "")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(SafetensorError):
        raising(SafetensorError("on a full disk"))


def test_a_trial_fails_and_says_why_if_torch_cannot_use_its_gpu(attempt, monkeypatch):
    import torch

    if torch.cuda.is_available():
        pytest.skip("torch can use a GPU here")
    monkeypatch.setattr("ray.get_gpu_ids", lambda: [0])
    outcome = attempt(lambda folder: [{"progress": 1}])
    assert re.search("a GPU on .* cannot use it: .*CUDA.* --gpus-per-trial 0", outcome.error.splitlines()[-1])
    assert outcome.transient


def test_which_checkpoints_are_deleted_and_which_another_sweep_takes_over(tmp_path):
    home = Home.at(tmp_path)
    settings = new_spec(home, Request(corpus="sample", name="old"), 2).settings
    storage, names = Storage(str(home.sweep("old"))), ["trials/a/kept", "trials/a/loser", "trials/b/loser"]
    for name in [*names, "trials/a/running", "trials/c/interrupted"]:
        storage.write(f"{name}/checkpoint_000000/outcome.json", b"")
    (journal := Journal(home.sweep("old"))).start(settings)
    journal.add(*(Result(job=job(n), checkpoint=f"{name}/checkpoint_000000") for n, name in enumerate(names)))

    def left(is_running):
        Checkpoints(journal, storage, {}).prune({job(1).key, job(2).key}, is_running)
        return sorted(path.name for path in home.sweep("old").glob("trials/*/*"))

    assert (left(True), left(False)) == (["interrupted", "kept", "running"], ["kept"])
    new = settings.model_copy(update={"name": "new"})
    assert earlier_checkpoints(home, new) == {job(0).id: Checkpoint(storage, "trials/a/kept/checkpoint_000000")}
    assert not earlier_checkpoints(home, new.model_copy(update={"refit": [job(0)]}))
    journal.start(settings.model_copy(update={"version": "0.0"}))
    assert not earlier_checkpoints(home, new)
