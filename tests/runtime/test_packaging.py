"""The distribution `arcsweep-runtime`, and its image."""

import json
import re
import subprocess
import sys
import sysconfig
import tarfile
import tomllib
import venv
import zipfile
from importlib.metadata import distribution
from pathlib import Path

import openpyxl
import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement

from arcsweep.model.extras import EXTRAS, naming_what_to_install

ROOT = Path(__file__).parents[2]
FULL, RUNTIME = (tomllib.loads((folder / "pyproject.toml").read_text()) for folder in (ROOT, ROOT / "runtime"))
TO_THE_FULL = "install the full Arcsweep"


def build(builder, source, into):
    return Path(next(builder(str(source)).build(directory=str(into), versions=["standard"])))


def files_in(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build(WheelBuilder, ROOT / "runtime", tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    with tarfile.open(ROOT / "tests/stored/format-5.tar.xz") as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("stored"), filter="data")
    return folder


def needed_by(requirements):
    for requirement in map(Requirement, requirements):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            yield (found := distribution(requirement.name))
            yield from needed_by(found.requires or [])


@pytest.fixture(scope="module")
def python(wheel, environment, tmp_path_factory):
    """Runs a Python that has only the runtime and its dependencies. All are links, so numba's cache is shared."""
    venv.create(folder := tmp_path_factory.mktemp("environment"), symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site, [name for name in archive.namelist() if ".dist-info/" in name])
    links = {name: ROOT / name for name in RUNTIME["tool"]["hatch"]["build"]["hooks"]["custom"]["sources"]}
    for one in needed_by(RUNTIME["project"]["dependencies"]):
        links |= {top: one.locate_file(top) for top in {file.parts[0] for file in one.files} - {"..", "__pycache__"}}
    for name, target in links.items():
        (site / name).symlink_to(target)

    def run(*arguments, status=0):
        line = [folder / "bin/python", "-I", *arguments]
        done = subprocess.run(line, env=environment, cwd=folder, capture_output=True, encoding="utf-8", input="")
        assert done.returncode == status, done.stderr
        return done

    return run


def test_the_two_projects_agree():
    ours, theirs = RUNTIME["project"], FULL["project"]
    for key in ("requires-python", "license", "scripts"):
        assert ours[key] == theirs[key]
    assert ours["entry-points"] == {key: one for key, one in theirs["entry-points"].items() if key != "mlflow.app"}
    assert RUNTIME["build-system"] == FULL["build-system"]
    assert (ROOT / "runtime/LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    assert set(ours["dependencies"]) < set(theirs["dependencies"])
    for extra, requirements in ours["optional-dependencies"].items():
        assert set(requirements) <= {*theirs["dependencies"], *theirs["optional-dependencies"].get(extra, [])}


def test_messages_name_extras_that_bring_what_is_missing():
    for module, (extra, _) in EXTRAS.items():
        brought = RUNTIME["project"]["optional-dependencies"][extra]
        assert module.replace("_", "-") in [Requirement(requirement).name for requirement in brought]


def test_the_wheel_has_the_full_wheels_code_and_is_the_same_from_the_sdist(wheel, tmp_path):
    ours, theirs = files_in(wheel), files_in(full := build(WheelBuilder, ROOT, tmp_path))
    code = [{name: files[name] for name in files if ".dist-info/" not in name} for files in (ours, theirs)]
    assert code[0] == code[1]
    assert wheel.name == full.name.replace("arcsweep", "arcsweep_runtime")

    with tarfile.open(build(SdistBuilder, ROOT / "runtime", tmp_path)) as archive:
        archive.extractall(tmp_path / "unpacked", filter="data")
    assert files_in(build(WheelBuilder, *(tmp_path / "unpacked").iterdir(), tmp_path)) == ours


@pytest.mark.parametrize("name", ["compact", "transition", "keeps-arcs"])
def test_the_runtime_alone_gives_the_trees_that_the_full_install_stored(python, stored, name):
    script = "from platform.main import app; app()"
    parsed = python("-c", script, "parse", "--model", stored / name, "--input", "text", stored / "text.txt").stdout
    ours, theirs = (
        re.findall(r"^\d+\t(?:[^\t]*\t){7}", one, re.M) for one in (parsed, (stored / f"{name}.conllu").read_text())
    )
    assert ours == theirs != []


def test_the_runtime_alone_fills_a_folder_from_a_table(python, stored, tmp_path):
    (tmp_path / "in.csv").write_text("id;text\n1;Yes\n")
    options = "--model", stored / "compact", tmp_path / "in.csv", "--out", tmp_path / "out"
    python("-c", "from platform.main import app; app()", "parse", *options)
    assert "# text = Yes" in (tmp_path / "out/in.csv.conllu").read_text()


def test_what_the_runtime_lacks_says_what_to_install(python, stored):
    remedies = {
        f"{name} --home {stored}/home": TO_THE_FULL for name in ("sweep", "serve", "ui", "models list", "parse")
    }
    remedies |= {f"parse --model {stored}/biaffine": 'pip install "arcsweep-runtime[torch]"'}
    parsing = f"parse --model {stored}/compact --input text {stored}/text.txt"
    remedies |= {f"{parsing} {more}": "arcsweep-runtime[parquet]" for more in ("--output parquet", "--out s3://a/b")}
    openpyxl.Workbook().save(stored / "rows.xlsx")
    remedies |= {f"parse --model {stored}/compact {stored}/rows.xlsx": "arcsweep-runtime[workbooks]"}
    script = (
        "import json, sys; from typer.testing import CliRunner; from platform.main import app\n"
        "results = [CliRunner().invoke(app, line) for line in sys.argv[1:]]\n"
        "print(json.dumps([(one.exit_code, one.stderr) for one in results]))"
    )
    results = json.loads(python("-c", script, *remedies).stdout)
    for (line, remedy), (status, message) in zip(remedies.items(), results, strict=True):
        assert (status, remedy in message.splitlines()[-1]) == (2, True), (line, message)


def test_python_is_told_the_extra_too(python, stored):
    refusal = python("-c", "import arcsweep, sys; arcsweep.load(sys.argv[1])", stored / "biaffine", status=1).stderr
    assert "arcsweep-runtime[torch]" in refusal.splitlines()[-1]


def test_the_full_install_does_not_blame_the_runtime():
    with pytest.raises(ModuleNotFoundError, match=r"^No module named"), naming_what_to_install():
        __import__("no_such_module")


def test_the_image_compiles_every_loop_but_those_of_training(python):
    script = (
        "import gc, runpy, sys; from numba.core.registry import CPUDispatcher\n"
        "runpy.run_path(sys.argv[1], run_name='__main__')\n"
        "idle = [one for one in gc.get_objects() if type(one) is CPUDispatcher and not one.signatures]\n"
        "ours = [one for one in idle if one.__module__.startswith('arcsweep.')]\n"
        "print(*(one.__name__ for one in ours if 'inline' not in one.targetoptions))"
    )
    training = "_adagrad _adagrad_epoch _add_multiple _apply_kernel _bilinear_gradient _gather _list_cells _scatter"
    training += " new_state oracle reach_decision"
    idle = set(python("-c", script, ROOT / "deploy/precompile.py").stdout.split())
    cached_in_their_callers = {"_inside_outside", "_cheapest_pair", "check", "crosses_any", "flag_involved"}
    assert idle - cached_in_their_callers == set(training.split())


def test_the_images_cache_is_keyed_alike_on_every_processor(environment):
    stages = re.findall(r"AS (\w+)\nENV (.*)", (ROOT / "deploy/runtime.Dockerfile").read_text())
    settings = {stage: dict(pair.split("=") for pair in line.split()) for stage, line in stages}
    own = settings["amd64" if sysconfig.get_platform().endswith("x86_64") else "arm64"]
    script = "from numba.core.registry import cpu_target; print(*cpu_target.target_context.codegen().magic_tuple()[1:])"
    key = subprocess.check_output([sys.executable, "-c", script], env=environment | own, text=True)
    assert key.split() == [own["NUMBA_CPU_NAME"], own["NUMBA_CPU_FEATURES"]]


def test_compiling_is_announced_once_and_only_while_the_cache_lacks_a_loop(environment, tmp_path):
    script = (
        "import numba, sys, numpy as np; from arcsweep.tokeniser.counts import HashCounts\n"
        "numba.njit(lambda: 1)(); print('Ours:', file=sys.stderr)\n"
        "for keys in (np.zeros(1, np.uint32), np.zeros(1, np.int64)): HashCounts.of([keys])(keys)"
    )
    line, settings = [sys.executable, "-c", script], environment | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (subprocess.run(line, env=settings, capture_output=True, text=True).stderr for _ in range(2))
    assert re.fullmatch("Ours:\nCompiling .*\n", first)
    assert second == "Ours:\n"
