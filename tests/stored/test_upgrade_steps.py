"""The steps that upgrade a journal's lines. test_formats.py opens whole homes."""

import json
import tarfile
from pathlib import Path

import pytest

from platform.store.formats import FORMAT, upgraded_entry, upgraded_settings
from platform.sweep.engine.journal import Decision, Result
from platform.sweep.spec.settings import Settings


def test_the_lines_of_the_present_format_are_written_again_as_they_are(monkeypatch):
    # A family may gain a key within a format, which its stored configs are then given.
    monkeypatch.setattr("arcsweep.config.Config.upgraded", classmethod(lambda config_type, stored: stored))
    with tarfile.open(Path(__file__).with_name(f"format-{FORMAT}.tar.xz")) as archive:
        journals = [archive.extractfile(member).read() for member in archive if member.name.endswith("journal.jsonl")]
    entries = [json.loads(line) for journal in journals for line in journal.splitlines()]
    assert len(entries) > 20
    for entry in entries:
        (name,) = entry.keys() - {"format"}
        kind = {"settings": Settings, "decision": Decision, "result": Result}[name]
        assert upgraded_entry(entry) == entry
        written = kind.model_validate(entry[name]).model_dump(mode="json")
        if kind is Settings:  # Options may have been added since.
            assert written.pop("request").items() >= entry[name].pop("request").items()
        assert written == entry[name]


def test_only_the_steps_after_a_records_format_are_taken():
    def options(version):
        return upgraded_settings({"request": {"folds": 3}}, version)["request"]

    assert options(FORMAT) == {"folds": 3}
    assert options(8)["detects_samples"] is False
    assert options(7) == options(8) | {"irregular_forms": False}
    assert options(5) == options(7) | {"holds_out": "sentence", "unlabelled_input": "text"}
    assert options(1) == options(5) | {"metric": "uas", "no_morphology": True}


def test_a_sweep_before_format_7_asks_for_no_lead():
    assert upgraded_settings({}, 6).items() >= {"lead": 0, "measures_sizes": False}.items()
    assert "lead" not in upgraded_settings({}, 7)


def test_a_newer_format_is_refused():
    with pytest.raises(ValueError, match="Upgrade Arcsweep"):
        upgraded_entry({"format": FORMAT + 1})
