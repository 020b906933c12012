"""A model's pickle is the same before and after it parses, and works on another kind of processor."""

import json
import os
import pickle
import subprocess
import sys
from copy import deepcopy

import cloudpickle
import joblib
import pytest

import arcsweep

TEXT = "We ordered two tacos. They loved them!"


def through_joblib(model, path):
    joblib.dump(model, path)
    return joblib.load(path)


COPIERS = {
    "pickle": lambda model, path: pickle.loads(pickle.dumps(model)),
    "cloudpickle": lambda model, path: pickle.loads(cloudpickle.dumps(model)),
    "deepcopy": lambda model, path: deepcopy(model),
    "joblib": through_joblib,
}


def columns(trees):
    return [[tree.heads, tree.labels, tree.upos, tree.lemmas, tree.feats] for tree in trees]


@pytest.mark.parametrize("copier", COPIERS)
@pytest.mark.parametrize("family", ["compact", "transition", "biaffine"])
def test_a_copy_parses_alike_and_holds_only_the_fields(exported, tmp_path, family, copier):
    model = arcsweep.load(exported / family)
    expected = columns(model.parse_text(TEXT))
    copy = COPIERS[copier](model, tmp_path / "model")
    for part in filter(None, [copy.parser, copy.tagger, copy.vectors]):
        assert vars(part).keys() <= part.__dataclass_fields__.keys()
    assert columns(copy.parse_text(TEXT)) == expected


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="only x86 processors differ in the weights' layout")
def test_a_compact_model_parses_alike_on_a_processor_with_narrower_registers(exported, inflecting, environment):
    model = arcsweep.load(exported / "compact")
    sentences = [sentence.forms for sentence in inflecting.dev[:20]]
    expected = [[tree.heads, tree.upos] for tree in model.parse(sentences)]
    script = (
        "import json, pickle, sys\n"
        "from arcsweep.parsers.graph.integer.tile import COLUMNS\n"
        "model, sentences = pickle.load(sys.stdin.buffer)\n"
        "print(json.dumps([COLUMNS, [[tree.heads, tree.upos] for tree in model.parse(sentences)]]))"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script],
        input=pickle.dumps((model, sentences)),
        env=environment | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""},
    )
    assert json.loads(output) == [8, expected]
