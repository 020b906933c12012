import pytest

from arcsweep.errors import InputError
from search_spaces.presets import FOLDER, Preset
from search_spaces.sections import Spaces

TINY_SYSTEMS = ("mst", "mst-labelled", "no-matrix", "lowrank", "lowrank-vectors")


def spaces(preset, search, file=None):
    return Spaces.check(Preset.named(preset).sections(search, file), "space")


@pytest.mark.parametrize("preset", [path.stem for path in FOLDER.glob("*.yaml")])
def test_every_preset_gives_the_five_tiny_systems_one_budget(preset):
    assert spaces(preset, "optuna").mapper.distributions()
    assert len({spaces(preset, "grid").systems[name].space.grid_size() for name in TINY_SYSTEMS}) == 1


def test_the_papers_grid_has_its_1100_points():
    found = spaces("paper", "grid")
    points = {(point["alpha"], point["l1"], point["l2"]) for point in found.mapper.grid()}
    assert (len(points), found.thresholds) == (1100, ["t3"])
    assert {alpha for alpha, _, _ in points} == {tenths / 10 for tenths in range(11)}


def test_a_users_sections_replace_the_presets(tmp_path):
    text = "mapper:\n  l2: {low: 1e-2, high: 1, log: true, points: 3}\n  hidden: {low: 10, high: 35, step: 10}\n"
    (tmp_path / "space.yaml").write_text(text + "thresholds: t∞\n", encoding="utf-8")
    found = spaces("default", "grid", tmp_path / "space.yaml")
    assert found.mapper.axes() == {"l2": [0.01, 0.1, 1], "hidden": [10, 20, 30]}
    assert (found.thresholds, found.baselines) == (["tinf"], spaces("default", "grid").baselines)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("maper: {}", "Did you mean 'mapper'"),
        ("mapper: {alpah: 1}", "Did you mean 'alpha'"),
        ("mapper: {alpha: [0, 2]}", "alpha: Input should be less than or equal to 1"),
        ("mapper: {alpha: []}", "the list is empty"),
        ("mapper: {alpha: {low: 1, high: 0}}", "the range is empty"),
        ("mapper: {alpha: {low: 0, hihg: 1}}", "Did you mean 'high'"),
        ("mapper: {l2: {low: 0, high: 1, log: true}}", "cannot reach zero"),
        ("mapper: {l2: {low: 0, high: 1}}", "a grid needs `step` or `points`"),
        ("mapper: {l1: {low: 0, high: 1, points: 999}, l2: {low: 0, high: 1, points: 999}}", "the limit is 100,000"),
        ("parser: {min_count: 2}", "thresholds"),
        ("tagger: {epochs: [1, 2]}", "tagger: epochs"),
        ("thresholds: &all [*all, *all]", "aliases stand for over"),
        ("thresholds: [t2]", "Choose from: t1"),
    ],
)
def test_a_bad_space_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "space.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        spaces("default", "grid", tmp_path / "space.yaml").mapper.grid_size()
