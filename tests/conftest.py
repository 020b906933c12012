import gc
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tarfile
import time
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing import Pipe
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch
from urllib.request import urlopen

import pytest
from hypothesis import settings

os.environ.update(HF_HUB_OFFLINE="1", MLFLOW_DISABLE_TELEMETRY="true", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
os.environ["HF_HUB_CACHE"] = str(Path(__file__).parent / "no encoders")  # Or sweeps would make vectors from one.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Tests never use the developer's own home, cluster or tracking server.
for _name in ("ARCSWEEP_HOME", "ARCSWEEP_STORAGE", "ARCSWEEP_TOKEN", "MLFLOW_TRACKING_URI", "RAY_ADDRESS"):
    os.environ.pop(_name, None)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each of hundreds of processes would compile the project again.
ENVIRONMENT = dict(os.environ)  # MLflow adds each store that a test opens to the real one.
gc.set_threshold(10_000)  # As the commands do. The libraries make a million objects that are never garbage.

SLOW_FIXTURES = {"sweep", "listening", "browser", "new_sweep"}  # Each starts a further sweep, a server or a browser.
COMMAND_FIXTURES = {"command", "sweep", "new_sweep"}  # Each runs a command in another process.
COSTLY_FIXTURES = ["services", "swept"]  # All tests that use one of these run in one process, which sets it up once.


def pytest_addoption(parser):
    parser.addoption("--swept", help="A folder in which one run leaves the fixture `swept` for the next.")
    parser.addoption("--browser", choices=["chromium", "firefox"], default="chromium", help="What shows the pages.")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the slow tests, and deal all tests out to the two processes that run them.

    Tests that share no costly fixture are dealt out by file. The longest groups go first, so that neither process ends
    long after the other.
    """
    for item in items:
        if SLOW_FIXTURES & set(item.fixturenames) and not item.get_closest_marker("cluster"):
            item.add_marker(pytest.mark.slow)
        item.add_marker(pytest.mark.xdist_group(costly_fixture_of(item) or item.path.stem))
    files_with_commands = {item.path for item in items if COMMAND_FIXTURES & set(item.fixturenames)}

    def place_in_queue(item):
        fixture = costly_fixture_of(item)
        group_number = COSTLY_FIXTURES.index(fixture) if fixture else len(COSTLY_FIXTURES)
        return group_number, item.path not in files_with_commands

    items.sort(key=place_in_queue)


def pytest_collection_finish():
    gc.freeze()


def costly_fixture_of(item):
    return next((name for name in COSTLY_FIXTURES if name in item.fixturenames), None)


@pytest.fixture(scope="session")
def environment():
    """For other processes, with this Python's programs on the path."""
    return ENVIRONMENT | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{ENVIRONMENT['PATH']}"}


@pytest.fixture(scope="session")
def few_workers():
    """Variables with which a local Ray has one core, and keeps its idle worker.

    A new worker spends longer on imports than on a test's trials, and pytest's other process needs the second core.
    """
    return {"SLURM_CPUS_PER_TASK": "1", "RAY_idle_worker_killing_time_threshold_ms": "3600000"}


@pytest.fixture(scope="session")
def data_folder():
    folder = Path(os.environ.get("ARCSWEEP_DATA", "no data")).absolute()
    if not (folder / "ud").is_dir():
        pytest.skip("ARCSWEEP_DATA does not name a folder of treebanks")
    return folder


@pytest.fixture(scope="session")
def sample():
    """The synthetic corpus, with its vectors and its training and e-mail dev treebanks."""
    from arcsweep.conllu import to_treebank
    from arcsweep.corpora.sample import sample_corpus, sample_vectors

    corpus = sample_corpus()
    train, dev = to_treebank(corpus.train), to_treebank(corpus.dev["email"])
    return SimpleNamespace(corpus=corpus, vectors=sample_vectors(), train=train, dev=dev)


def inflected(sentences):
    """Copies in which a noun may end in `s`, a verb in `ed`, and the first word has a capital. Lemmas do not."""
    import copy
    import random

    rng, sentences = random.Random(0), copy.deepcopy(sentences)
    endings = {"NOUN": {"": "Number=Sing", "s": "Number=Plur"}, "VERB": {"": "Tense=Pres", "ed": "Tense=Past"}}
    for sentence in sentences:
        for word in sentence.words:
            ending, feats = rng.choice(list(endings.get(word[3], {"": "_"}).items()))
            word[1], word[2], word[5] = word[1] + ending, word[1], feats
        sentence.words[0][1] = sentence.words[0][1].title()
    return sentences


@pytest.fixture(scope="session")
def inflecting(sample):
    """The sample's training sentences, and those of e-mail's dev and test sets, with lemmas and features."""
    corpus = sample.corpus
    parts = {"train": corpus.train, "dev": corpus.dev["email"], "test": corpus.test["email"]}
    return SimpleNamespace(**{name: inflected(part) for name, part in parts.items()})


def write_encoder(folder):
    """A BERT whose only pretraining is the sample's vectors. Returns settings for a quick biaffine parser over it."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    from arcsweep.corpora.sample import sample_vectors

    vectors = sample_vectors()
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "é", "##e", *vectors.keys]
    BertTokenizer({piece: number for number, piece in enumerate(pieces)}, do_lower_case=False).save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"num_hidden_layers": 1, "num_attention_heads": 2, "max_position_embeddings": 64, "intermediate_size": 16}
    encoder = BertModel(BertConfig(vocab_size=len(pieces), hidden_size=vectors.dim, **shape))
    encoder.get_input_embeddings().weight.data[-len(vectors.keys) :] = torch.from_numpy(vectors.table)
    encoder.save_pretrained(folder)
    return {"encoder": str(folder), "lstm": 32, "arc_dim": 32, "label_dim": 32, "learning_rate": 2e-2, "min_steps": 120}


@pytest.fixture(scope="session")
def small_biaffine(tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """A folder with the stored models `compact`, which predicts lemmas and features, `transition` and `biaffine`."""
    with tarfile.open(Path(__file__).parent / "stored/format-5.tar.xz") as archive:
        wanted = [one for one in archive if {"biaffine", "compact", "transition"} & set(Path(one.name).parts[:1])]
        archive.extractall(folder := tmp_path_factory.mktemp("exported"), wanted, filter="data")
    return folder


@pytest.fixture(scope="session")
def noisy_parsers(exported):
    """Copies of a stored graph parser with noise in their weights, so that each makes mistakes of its own."""
    from dataclasses import replace

    import numpy as np

    import arcsweep

    def noisy(weights, rng):
        return np.float32(weights + weights.std() * rng.normal(size=weights.shape))

    def copy_of(parser, rng):
        return replace(parser, weights={name: noisy(array, rng) for name, array in sorted(parser.weights.items())})

    def make(family, count):
        parser = arcsweep.load(exported / family).parser
        return [copy_of(parser, np.random.default_rng(seed)) for seed in range(count)]

    return make


@pytest.fixture(scope="session")
def toy_package(tmp_path_factory):
    """A folder for Python's path, in which pip has installed a package with a parser family of its own."""
    folder, options = tmp_path_factory.mktemp("site"), ["--quiet", "--no-index", "--no-deps", "--no-build-isolation"]
    source = Path(__file__).with_name("toy_package")
    subprocess.run([sys.executable, "-m", "pip", "install", *options, "--target", folder, source], check=True)
    return folder


@pytest.fixture(scope="session")
def write_treebank():
    def write(path, sentences):
        path.write_text("".join(map(str, sentences)), encoding="utf-8")
        return path

    return write


@pytest.fixture(scope="session")
def right_heads():
    """Scores a file with none of the product's code: each sentence's right heads, and its words less punctuation."""

    def count(gold, path):
        import numpy as np

        blocks = Path(path).read_text().strip().split("\n\n")
        parsed = [[line.split("\t") for line in block.splitlines() if line.split()[0].isdigit()] for block in blocks]
        right = [
            [ours[6] == theirs[6] for ours, theirs in zip(words, sentence.words, strict=True) if theirs[3] != "PUNCT"]
            for words, sentence in zip(parsed, gold, strict=True)
        ]
        return np.array([list(map(sum, right)), list(map(len, right))])

    return count


@pytest.fixture(scope="session")
def replay(tmp_path_factory):
    """Walks through a sweep's experiments with no Ray. Returns the sweep, and the jobs that the journal lacked.

    Each of those ends at once, after `on_job` has seen it, and scores 1 everywhere.
    """
    from platform.sweep.engine.journal import Result
    from platform.sweep.experiments import experiments_of
    from platform.sweep.experiments.running import RunningSweep
    from platform.sweep.results.choice import Choice
    from platform.sweep.search.rounds import work_clock
    from platform.sweep.search.study import Studies, empty_storage
    from trainables.job import TrialJob

    def run(spec, journal, on_job=id, clock_for=None):
        studies, new = Studies.of(spec, empty_storage(tmp_path_factory.mktemp("studies"))), []
        clock_for = clock_for or partial(work_clock, spec, journal)
        examiner = SimpleNamespace(checkpoints=SimpleNamespace(storage=SimpleNamespace(holds=bool)))
        datasets = SimpleNamespace(capacity=SimpleNamespace(gpu_share=0))
        choice = Choice(spec, journal)
        sweep = RunningSweep(experiments_of(spec), choice, examiner, datasets, studies, clock_for)
        for step in sweep.steps():
            if isinstance(step, TrialJob) and step.id not in journal.results:
                on_job(step)
                new.append(step)
                scores = {domain: {"uas": 1, "las": 1} for domain in spec.inputs.dev}
                journal.add(Result(job=step, progress=step.until, scores=scores))
        return sweep, new

    return run


def line_of(name, *arguments):
    return [sys.executable, "-m", f"platform.{name}", *map(str, arguments)]


@pytest.fixture(scope="session")
def command():
    """Runs `python -m platform.NAME` in a new process."""

    def run(*arguments, stdin=None, status=0, **settings):
        line, environment = line_of(*arguments), ENVIRONMENT | settings
        done = subprocess.run(line, input=stdin, env=environment, capture_output=True, encoding="utf-8", timeout=500)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def sweep(few_workers):
    """Runs `arcsweep sweep` as `command` would, but in a process whose Ray is already up. See `sweeper.py`."""
    ours, theirs = Pipe()
    line = [sys.executable, Path(__file__).with_name("sweeper.py"), str(theirs.fileno())]
    with subprocess.Popen(line, env=ENVIRONMENT | few_workers, pass_fds=[theirs.fileno()]) as process:
        theirs.close()

        def run(*arguments, status=0):
            ours.send(list(map(str, arguments)))
            if not ours.poll(500):
                process.kill()
                pytest.fail("the sweep did not end")
            exit_status, stdout, stderr = ours.recv()
            assert exit_status == status, stderr
            assert "Traceback" not in stderr
            return SimpleNamespace(stdout=stdout, stderr=stderr)

        yield run
        with suppress(BrokenPipeError):
            ours.send(None)


@pytest.fixture(scope="session")
def invoke():
    """Runs `arcsweep NAME` in this process, which is quicker for a command that starts no Ray."""
    import logging

    from typer.testing import CliRunner

    from platform.main import app

    def run(*arguments, status=0):
        # `parse` would turn off this process's garbage collector, and let any closed socket kill it.
        with patch("platform.bulk.stream.gc"), patch("platform.bulk.stream.signal"):
            done = CliRunner().invoke(
                app, list(map(str, arguments)), env={"MLFLOW_TRACKING_URI": None}, catch_exceptions=False
            )
        for logger in map(logging.getLogger, ("arcsweep", "platform")):
            logger.handlers, logger.propagate = [], True
        assert done.exit_code == status, done.stderr
        return done

    return run


@pytest.fixture
def parse_here(invoke):
    return partial(invoke, "parse")


@pytest.fixture(scope="session")
def wait_for():
    def wait(condition, seconds=300):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with suppress(OSError):
                if found := condition():
                    return found
            time.sleep(0.1)
        pytest.fail(f"still waiting after {seconds} s")

    return wait


@pytest.fixture(scope="session")
def started():
    """Keeps a command running for as long as a block lasts."""

    @contextmanager
    def start(*arguments, **environment):
        with subprocess.Popen(line_of(*arguments), env=ENVIRONMENT | environment, start_new_session=True) as process:
            try:
                yield process
            finally:
                with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                    process.terminate()
                    process.wait(60)
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    return start


@pytest.fixture(scope="session")
def listening(started, wait_for):
    """The same for a server, which is given a free port and has a `url`."""

    @contextmanager
    def listen(*arguments, **environment):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        with started(*arguments, "--port", port, **environment) as process:
            process.url = f"http://127.0.0.1:{port}"
            wait_for(lambda: process.poll() is not None or urlopen(f"{process.url}/health", timeout=5).read())
            assert process.poll() is None
            yield process

    return listen


@pytest.fixture(scope="session")
def swept(command, pytestconfig, tmp_path_factory):
    """One quick sweep of the sample corpus, on real Ray and MLflow. Tests leave its aliases as they find them."""
    folder = Path(pytestconfig.getoption("swept") or tmp_path_factory.mktemp("swept"))
    home = folder / "a home"
    printed = folder / "printed.json"
    if not printed.exists():
        options = ["--domain", "all", "--corpus", "sample", "--preset", "quick", "--name", "first", "--json"]
        done = command("sweep", *options, "--home", home)
        alias_transition_parsers(home, json.loads(done.stdout))
        printed.write_text(json.dumps([done.stdout, done.stderr]))
    stdout, stderr = json.loads(printed.read_text())
    return SimpleNamespace(home=home, result=json.loads(stdout), stderr=stderr)


def alias_transition_parsers(home, result):
    """Give each domain's best transition parser the alias `transition`.

    No test can rely on `fastest` to find it, because on the sample corpus the compact parser is as fast.
    """
    from platform.store.home import Home
    from platform.store.registry import Registry

    registry = Registry.open(Home.at(home), None)
    for winner in result["untaught"]["domains"].values():
        version = registry.resolve(winner["model"])
        registry.client.set_registered_model_alias(version.name, "transition", version.version)


@pytest.fixture(scope="session")
def playwright():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="session")
def chromium(playwright):
    programs = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]  # The lightest first.
    path = next(filter(None, map(shutil.which, programs)), None)
    if not path:
        pytest.skip("no Chromium on PATH")
    rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    return playwright.chromium.launch(executable_path=path, args=["--disable-quic", rules])


@pytest.fixture(scope="session")
def firefox(playwright, tmp_path_factory):
    """An ordinary Firefox, which Playwright drives through WebDriver BiDi. It can look up no host's name."""
    path = next(filter(None, map(shutil.which, ["firefox-esr", "firefox"])), None)
    if not path:
        pytest.skip("no Firefox on PATH")
    preferences = {
        "network.dns.disabled": True,
        "network.trr.mode": 5,
        "browser.download.alwaysOpenPanel": False,  # The panel would take the keyboard's focus.
        "browser.download.panel.shown": True,
        "browser.sessionhistory.max_total_viewers": 0,  # Playwright does not see a cached page come back.
    }
    downloads = tmp_path_factory.mktemp("downloads")
    launched = playwright.firefox.launch(
        channel="moz-firefox", executable_path=path, firefox_user_prefs=preferences, downloads_path=downloads
    )
    launched.downloads = downloads
    return launched


@pytest.fixture(scope="session")
def browser(request):
    return request.getfixturevalue(request.config.getoption("browser"))
