"""Each table of keys in the manual names exactly its config's fields, with their defaults."""

import json
import re
from pathlib import Path

import pytest

from arcsweep.mapper.config import MapperConfig
from arcsweep.parsers.graph.biaffine.config import BiaffineConfig
from arcsweep.parsers.graph.compact.config import CompactConfig
from arcsweep.parsers.lowrank.config import LowRankConfig, MstConfig
from arcsweep.parsers.transition.config import TransitionConfig
from arcsweep.sentiment.config import SentimentConfig
from arcsweep.tagger.config import TaggerConfig

CONFIGS = {
    "parser": TransitionConfig,
    "mapper": MapperConfig,
    "tagger": TaggerConfig,
    "sentiment": SentimentConfig,
    "lowrank": LowRankConfig,
    "mst": MstConfig,
    "compact": CompactConfig,
    "biaffine": BiaffineConfig,
}
# A table of keys opens with a row like "| Key of the section `parser` | Default | Meaning |".
TABLE = re.compile(r"^\| (Key[^|]*) \| Default \|.*\n\|[-|]+\n((?:\|.*\n?)+)", re.MULTILINE)
PAGES = sorted((Path(__file__).parents[2] / "docs").rglob("*.md"))
TABLES = [
    (heading.strip("`").rpartition("`")[2], rows)
    for page in PAGES
    for heading, rows in TABLE.findall(page.read_text(encoding="utf-8"))
]


def literal(text):
    try:
        return json.loads(text.strip("`"))
    except ValueError:
        return text.strip("`")


def faults(rows, config):
    """A row may have several keys, with a default for each. A default in words begins with a capital."""
    found, named, fields = [], [], config.model_fields
    for row in rows.splitlines():
        keys, defaults = (cell.strip().split(", ") for cell in row.split("|")[1:3])
        named += (keys := [key.strip("`") for key in keys])
        if defaults[0][:1].isupper():
            continue
        if len(defaults) != len(keys):
            found.append(f"{', '.join(keys)}: each key needs one default")
            continue
        for key, written in zip(keys, map(literal, defaults), strict=True):
            default = fields[key].default if key in fields else written
            if written != default or isinstance(written, bool) != isinstance(default, bool):
                found.append(f"{key} defaults to {default!r}, not {written!r}")
    found += [f"{key} is missing" for key in fields if key not in named]
    found += [f"{key} is not a field" for key in named if key not in fields]
    return found + [f"{key} is repeated" for key in fields if named.count(key) > 1]


def test_each_config_has_one_table_and_each_table_a_config():
    assert sorted(section for section, _ in TABLES) == sorted(CONFIGS)


@pytest.mark.parametrize("section", CONFIGS)
def test_a_table_agrees_with_its_config(section):
    assert faults(dict(TABLES)[section], CONFIGS[section]) == []


MST = """\
| `decoder`, `labelled` | `eisner`, false | |
| `epochs`, `max_step` | 10, 2e-3 | |
| `label_scale` | By the corpus | |
| `temperature` | 0.25 | |
"""


@pytest.mark.parametrize(
    ("right", "wrong", "expected"),
    [
        ("10,", "11,", ["epochs defaults to 10, not 11"]),
        ("`eisner`", "`cky`", ["decoder defaults to 'eisner', not 'cky'"]),
        ("false", "0", ["labelled defaults to False, not 0"]),
        ("10, 2e-3", "10", ["epochs, max_step: each key needs one default"]),
        ("`temperature`", "`heat`", ["temperature is missing", "heat is not a field"]),
        ("`label_scale`", "`epochs`", ["label_scale is missing", "epochs is repeated"]),
    ],
)
def test_a_wrong_table_is_caught(right, wrong, expected):
    assert faults(MST.replace(right, wrong), MstConfig) == expected
