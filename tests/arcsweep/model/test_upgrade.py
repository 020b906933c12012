"""What the manifest of an earlier release gains when it is read."""

import json

import pytest

from arcsweep.corpora.licences import GLOVE_LICENCE
from arcsweep.model.manifest import Manifest
from arcsweep.vectors import Vectors

EARLY = {"format": 3, "family": "transition", "data": {"vectors": "abc"}, "licences": {"mine.conllu": "MIT"}}


def read(**changes):
    return Manifest.model_validate_json(json.dumps(EARLY | changes))


def test_vectors_that_an_early_manifest_leaves_out_are_a_source_with_no_licence():
    manifest = read()
    assert manifest.licences == {"mine.conllu": "MIT", "the vectors in its folder": "not stated"}
    assert manifest.format == 3
    assert Manifest.model_validate_json(manifest.model_dump_json()) == manifest


@pytest.mark.parametrize(
    "changes",
    [{"format": 4}, {"synthetic": True}, {"data": {"vectors": Vectors.none().digest}}, {"licences": GLOVE_LICENCE}],
)
def test_other_manifests_keep_their_licences(changes):
    assert read(**changes).licences == (EARLY | changes)["licences"]


@pytest.mark.parametrize(("recorded", "family"), [({"words": 9}, "biaffine"), ({"family": "compact"}, "compact")])
def test_a_teacher_always_has_a_family(recorded, family):
    assert read(config={"model_labelled": recorded}).config["model_labelled"] == recorded | {"family": family}
