"""The example files that `test_saved_files.py` does not train on."""

import numpy as np
import pytest

from arcsweep.conllu import read_gold, to_treebank
from arcsweep.family import Training, find_family
from arcsweep.vectors import Vectors


@pytest.mark.parametrize(
    ("name", "roots"), [("valid-root-labels.conll", {"Pred", "ExD"}), ("valid-enhanced-graph.conllu", {"root"})]
)
def test_a_parser_trained_on_an_example_gives_its_roots_their_labels(data_folder, name, roots):
    if not (path := data_folder.parent / "inputs/treebanks" / name).exists():
        pytest.skip("there is no folder `inputs` beside ARCSWEEP_DATA")
    family, bank = find_family("mst"), to_treebank(read_gold(path))
    *_, fit = family.fit(family.config_type(), Training(bank, Vectors.none()))
    arcs = fit.parser.parse(bank.without_arcs())
    found, expected = (np.array(one.labels.tolist())[one.heads == 0].tolist() for one in (arcs, bank))
    assert (arcs.heads.tolist(), found, set(found)) == (bank.heads.tolist(), expected, roots)
