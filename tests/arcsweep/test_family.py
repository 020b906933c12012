"""How a family says what it can do."""

import pytest

from arcsweep import family
from arcsweep.errors import InputError
from arcsweep.family import Capabilities


def install(monkeypatch, **classes):
    def find_family(name):
        if classes[name] is None:
            raise ModuleNotFoundError(name="torch")
        return classes[name]

    monkeypatch.setattr(family, "family_names", lambda: sorted(classes))
    monkeypatch.setattr(family, "find_family", find_family)


@pytest.mark.parametrize(
    ("attribute", "remedy"),
    [("uses_gpu", "trains_on_gpu=True"), ("uses_encoder", "has_encoder=True"), ("keeps_arcs", "keeps_arcs=True")],
)
def test_a_plain_attribute_in_place_of_a_capability_is_refused(monkeypatch, attribute, remedy):
    install(monkeypatch, mine=type("Mine", (), {attribute: True}))
    with pytest.raises(InputError, match=rf"'mine' sets `{attribute}`.*Capabilities\({remedy}"):
        family.capabilities("mine")


def test_messages_name_the_families_that_have_a_capability_and_can_be_imported(monkeypatch):
    able = type("Able", (), {"capabilities": Capabilities(keeps_arcs=True)})
    teacher = type("Teacher", (), {"capabilities": Capabilities(keeps_arcs=True, can_teach=True)})
    install(monkeypatch, ash=able, beech=type("Plain", (), {}), cedar=able, elm=teacher, fir=None)
    assert family.any_of_families_with("keeps_arcs") == "ash, cedar or elm"
    assert family.any_of_families_with("can_teach") == "elm"
