"""Installs the runtime in a new environment, and checks its size, its trees, and the cache that its image holds.

    python -m benchmarks.runtime en_ewt-ud-dev.conllu COMPACT_MODEL TRANSITION_MODEL

Each family that needs no encoder and has no model here is trained on the treebank's first sentences, and takes the
other parts of the last model. The extra `encoder` is installed, so a biaffine model may be given too.
The wheel is built from the sdist. It needs a package index, and exits 1 on a failure.
"""

import os
import re
import subprocess
import sys
import tempfile
import venv
from dataclasses import replace
from pathlib import Path

from hatchling.builders.sdist import SdistBuilder

import arcsweep
from arcsweep.annotation.sentence import Sentence
from arcsweep.conllu import read_gold, to_treebank
from arcsweep.family import Training, capabilities, family_names, find_family
from arcsweep.results.tables import Cell, Table

ROOT = Path(__file__).parents[1]
LIMITS = {"": 350, "[encoder]": 450, "[parquet]": 500}  # MB, by extra.
TRAINING_SENTENCES = 100


def _run(*line: object, **settings: str) -> subprocess.CompletedProcess[bytes]:
    """From outside the checkout, which is not on Python's path unless `settings` put it there."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | settings
    done = subprocess.run(list(map(str, line)), env=environment, cwd=tempfile.gettempdir(), capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    return done


def _megabytes(folder: Path) -> float:
    return sum(path.lstat().st_size for path in folder.rglob("*") if not path.is_dir()) / 1e6


def _with_every_family(given: list[Path], sentences: list[Sentence], scratch: Path) -> dict[str, Path]:
    folders, last = {arcsweep.load(folder).manifest.family: folder for folder in given}, arcsweep.load(given[-1])
    for name in family_names():
        if name not in folders and not capabilities(name).has_encoder:
            family = find_family(name)
            *_, fit = family.fit(family.config_type(), Training(to_treebank(sentences), last.vectors))
            manifest, folders[name] = last.manifest.model_copy(update={"family": name}), scratch / name
            replace(last, manifest=manifest, parser=fit.parser).save(folders[name])
    return folders


def _image_settings(cache: Path) -> dict[str, str]:
    stage = {"x86_64": "amd64"}.get(os.uname().machine, "arm64")
    (line,) = re.findall(rf"AS {stage}\nENV (.*)", (ROOT / "deploy/runtime.Dockerfile").read_text())
    return dict(pair.split("=") for pair in line.split()) | {"NUMBA_CACHE_DIR": str(cache)}


def main(treebank: Path, given: list[Path], scratch: Path) -> bool:
    place = scratch / "environment"
    python, pip = place / "bin/python", [sys.executable, "-m", "pip"]
    next(SdistBuilder(str(ROOT / "runtime")).build(directory=str(scratch)))
    _run(*pip, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", scratch, *scratch.glob("*.tar.gz"))
    (wheel,) = scratch.glob("*.whl")

    sentences = read_gold(treebank)
    text = scratch / "text.txt"
    text.write_text(" ".join(sentence.comment("text") or "" for sentence in sentences), "utf-8")
    models = _with_every_family(given, sentences[:TRAINING_SENTENCES], scratch)
    image = _image_settings(scratch / "cache")
    sizes = {}
    rows: list[list[Cell]] = []

    def install(extra: str) -> None:
        venv.create(place, symlinks=True, clear=True)
        _run(*pip, "--python", python, "install", f"{wheel}{extra}")
        sizes[extra] = _megabytes(place)

    install("")
    install("[encoder]")
    _run(python, ROOT / "deploy/precompile.py", **image)
    for family, folder in models.items():
        options = "--model", folder, "--input", "text", text
        full = _run(sys.executable, "-m", "platform.parse", *options, PYTHONPATH=str(ROOT)).stdout
        small = _run(place / "bin/arcsweep", "parse", *options, NUMBA_CACHE_DIR=image["NUMBA_CACHE_DIR"] + "-own")
        baked = _run(place / "bin/arcsweep", "parse", *options, **image)
        rows.append(
            [family, full.count(b"\n\n"), small.stdout == full, baked.stdout == full, b"Compiling" not in baked.stderr]
        )
    install("[parquet]")

    Table(
        ["Installed", "MB", "Limit"], [[f"runtime{extra}", f"{sizes[extra]:.0f}", LIMITS[extra]] for extra in LIMITS]
    ).print()
    Table(
        ["Family", "Trees", "Same in the runtime", "Same as in the image", "The image compiles nothing"], rows
    ).print()
    return all(sizes[extra] < LIMITS[extra] for extra in LIMITS) and all(map(all, rows))


if __name__ == "__main__":
    first, *others = (Path(argument).resolve() for argument in sys.argv[1:])
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not main(first, others, Path(temporary)))
