"""The parser family that the manual shows learns, and parses alike once it is saved and loaded."""

import re
from pathlib import Path

from arcsweep.evaluation.scoring import tally
from arcsweep.family import Training
from arcsweep.model.arcs import parse_tagged

EXTENDING = Path(__file__).parents[2] / "docs/reference/extending.md"


def test_the_family_in_the_manual_works(sample, tmp_path):
    _, _, section = EXTENDING.read_text(encoding="utf-8").partition("### A whole family")
    code = re.search(r"```python\n(.*?)```", section, re.DOTALL)[1]
    namespace = {"__name__": "tagpair"}
    exec(code, namespace)
    family = namespace["TagPairParser"]

    (fit,) = family.fit(family.config_type(), Training(sample.train, sample.vectors))
    fit.parser.save(tmp_path)
    loaded = family.load(tmp_path, sample.vectors)

    assert loaded == fit.parser
    parsed, _ = parse_tagged(loaded, sample.dev)
    assert tally(sample.dev, parsed).scores()["las"] > 80
