"""Plans the sweeps that this folder simulates."""

import pytest

from platform.store.home import Home
from platform.sweep.driver.planning import Planner
from platform.sweep.spec.options import Invocation
from platform.sweep.spec.request import Request
from platform.sweep.spec.steering import NO_STEERING


@pytest.fixture
def plan(sample, write_treebank, tmp_path):
    """Plans a sweep of a corpus with one domain and no vectors, as the command does."""
    files = {
        "train": write_treebank(tmp_path / "train", sample.corpus.train),
        "dev": write_treebank(tmp_path / "dev", sample.corpus.dev["email"]),
    }

    def run(steering=NO_STEERING, resume=None, refit=None, **typed):
        if not (resume or refit):
            typed = files | {"parallel": 2} | typed
        invocation = Invocation(resume=resume, refit=refit)
        return Planner(Home.at(tmp_path), invocation, typed, None, steering).plan(Request.given(typed, {}))

    return run
