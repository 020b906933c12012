"""The command line and `Request` are both made from the groups of options."""

import json

import pytest

from arcsweep.errors import InputError
from platform.store.home import Home
from platform.sweep.spec.options import OPTION_GROUPS, Invocation
from platform.sweep.spec.request import Request
from platform.sweep.spec.resolve import new_spec
from platform.sweep.spec.resuming import resumed_spec


def test_every_option_is_in_one_group_and_in_the_help(invoke):
    fields = [name for group in OPTION_GROUPS for name in group.model_fields]
    recorded = Request.model_fields.keys() - {"holds_out", "irregular_forms", "detects_samples", "inherited"}
    assert sorted(fields) == sorted([*recorded, *Invocation.model_fields])
    words = invoke("sweep", "--help").stdout.split()
    assert all(Request.flag(name) in words for name in recorded)
    assert "--parent" not in words


@pytest.mark.parametrize(("name", "value"), [("trials", 0), ("folds", 101), ("seed", -1), ("gpus_per_trial", 2)])
def test_a_bound_holds_on_the_command_line_and_in_python(invoke, name, value):
    assert f"Invalid value for '{Request.flag(name)}'" in invoke("sweep", Request.flag(name), value, status=2).stderr
    with pytest.raises(InputError, match=name):
        Request.given({name: value}, {})


def test_a_preset_sets_only_the_options_that_were_not_typed(invoke, tmp_path):
    options = "sweep", "--corpus", "sample", "--preset", "ablation", "--dry-run", "--home", tmp_path
    assert "by UAS" in invoke(*options).stdout
    assert "by LAS" in invoke(*options, "--metric", "las").stdout
    assert json.loads(invoke(*options, "--json").stdout)["search"] == "grid"


def test_a_resumed_sweep_names_the_flag_that_may_not_change(tmp_path):
    home = Home.at(tmp_path)
    settings = new_spec(home, Request(corpus="sample"), 2).settings
    with pytest.raises(InputError, match="--from must stay"):
        resumed_spec(home, settings, Request(), {"parent": "model"}, [])
