"""A family's own file says all that a sweep knows of it, beside its capabilities."""

import shutil

import pytest

from arcsweep.errors import InputError
from arcsweep.family import family_names
from platform.store.home import Home
from platform.sweep.spec.request import Request
from platform.sweep.spec.resolve import new_spec
from search_spaces import catalogue as catalogue_module
from search_spaces.catalogue import catalogue
from search_spaces.presets import Preset


@pytest.fixture
def families(tmp_path, monkeypatch):
    """A copy of the folder of families' files, which the catalogue reads in its place."""
    folder = shutil.copytree(catalogue_module.FAMILIES_FOLDER, tmp_path / "families")
    monkeypatch.setattr(catalogue_module, "FAMILIES_FOLDER", folder)
    catalogue.cache_clear()
    yield folder
    catalogue.cache_clear()


def test_entries_name_only_families_systems_and_presets_that_exist():
    systems = catalogue().systems
    for entry in systems.values():
        assert entry.family in family_names()
        assert {*entry.rivals, entry.joins_task or entry.name} <= systems.keys()
        assert all(Preset.named(name) for name in entry.presets)
    roles = catalogue().reference, catalogue().teacher, catalogue().for_tiny_corpora
    assert [entry.name for entry in roles] == ["transition", "biaffine", "lowrank"]


def test_a_system_that_is_not_installed_has_the_default_entry():
    entry = catalogue().entry("toy")
    assert (entry.family, entry.section, entry.title) == ("toy", "toy", "toy parser")


def test_one_file_adds_a_system_to_the_presets(families, tmp_path):
    (families / "deep.yaml").write_text(
        "deep: {family: compact, fixed: {layers: 3}, cost: 9, presets: {default: {space: {lstm: [8, 16]}, trials: 2}}}"
    )
    default, best, quick = (
        new_spec(Home.at(tmp_path), Request(corpus="sample", preset=preset, gpus_per_trial=0), 2)
        for preset in ("default", "best", "quick")
    )
    assert next(iter(default.settings.trials.items())) == ("deep", 2)
    assert default.systems["deep"].space.axes() == {"lstm": [8, 16], "layers": [3]}
    assert "deep" in best.systems
    assert "deep" not in quick.systems


def test_a_misspelt_key_names_its_file(families):
    (families / "deep.yaml").write_text("deep: {famliy: compact}")
    with pytest.raises(InputError, match=r"deep\.yaml: deep: .*Did you mean 'family'"):
        catalogue()
