"""Rules of the code's structure that the import contracts cannot check."""

import ast
import re
from collections import Counter
from pathlib import Path

from arcsweep.family import family_names, find_family

ROOT = Path(__file__).parents[1]
SOURCE_FOLDERS = ["arcsweep", "dashboards", "platform", "search_spaces", "trainables"]
SOURCE = [path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*.py")]
PAGES = [path for pattern in ("*.js", "*.html") for path in (ROOT / "dashboards").rglob(pattern)]
MAY_NAME_FAMILIES = {
    "arcsweep/model/upgrade.py",  # Old formats left out a family's name where only one was possible.
    "arcsweep/results/upgrade.py",
    "arcsweep/parsers/graph/scorer.py",  # The stored tensor `biaffine` is named after the operation.
    "arcsweep/parsers/graph/integer/kernels.py",
    "arcsweep/parsers/graph/integer/scorer.py",
}


def test_the_library_has_at_most_15_modules_at_its_top():
    assert len(list((ROOT / "arcsweep").glob("*.py"))) <= 15


def test_no_file_outside_a_familys_folder_names_it():
    naming = set()
    for name in family_names():
        folder = ROOT.joinpath(*find_family(name).__module__.split(".")).parent
        mention = re.compile(rf"(?<![a-z]){name}(?![a-z])", re.IGNORECASE)
        for path in SOURCE + PAGES:
            if not path.is_relative_to(folder) and mention.search(path.read_text().replace("low-rank", "lowrank")):
                naming.add(path.relative_to(ROOT).as_posix())
    assert naming == MAY_NAME_FAMILIES


def test_no_two_classes_have_one_name():
    statements = [statement for path in SOURCE for statement in ast.parse(path.read_text()).body]
    names = Counter(statement.name for statement in statements if isinstance(statement, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_only_the_training_loop_takes_gradients():
    takers = [path.relative_to(ROOT).as_posix() for path in SOURCE if ".backward(" in path.read_text()]
    assert takers == ["arcsweep/nn/loop.py"]
