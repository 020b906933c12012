"""The JSON files that have versions of their own. Add a file for each new version, and never change one."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from arcsweep.errors import InputError
from arcsweep.family import Fit
from arcsweep.files.rows import RowFormat, RowReader
from arcsweep.parsers.ensemble.parser import Roster
from arcsweep.pipeline.inputs import InputFormat
from arcsweep.pipeline.parsing import Parsing
from arcsweep.results.counts import SentenceCounts
from arcsweep.results.error_tables import SweepErrors
from dashboards.report.sections.errors import error_analysis
from platform.bulk.record import FolderRecord
from platform.sweep.driver.treebanks.record import TreebanksRecord
from search_spaces.catalogue import catalogue
from trainables.curve import FILE, Curve, Points
from trainables.trial_data import TrialData

FOLDER = Path(__file__).parent


def content(name):
    return json.loads((FOLDER / f"{name}.json").read_bytes())


def test_stored_errors_are_drawn():
    errors = SweepErrors.read(content("errors-1"), "")
    sweep = SimpleNamespace(winners=errors.domains, errors=errors, file_stem=str, catalogue=catalogue())
    _, drawn = error_analysis(sweep)
    assert drawn.html.count("<summary class=") == len(drawn.tables) == 6


def test_stored_counts_open():
    counts = SentenceCounts.read(content("counts-1"), "")
    assert (len(counts.sentences), sum(counts.words), sum(counts.labelled)) == (8, 98, 93)
    assert counts.passages == list(range(8))


def test_a_stored_run_over_several_treebanks_opens():
    record = TreebanksRecord.model_validate(content("treebanks-1"))
    assert [own.name for own in record.request.by_treebank()] == list(record.sweeps)
    assert [state.is_finished for state in record.sweeps.values()] == [True] * 6


def test_a_first_roster_gives_each_member_its_family():
    assert Roster.read(content("ensemble-1"), "").families == ["compact"] * 3


def test_a_stored_curve_is_continued(sample, tmp_path):
    shutil.copy(FOLDER / "curve-1.json", tmp_path / FILE)
    history = Curve(TrialData(sample.train, {}, {}, None), tmp_path).after(Fit(None, 1, {"loss": 0.1}))
    assert [round(one["loss"], 2) for one in history] == [0.54, 0.29, 0.1]


@pytest.mark.parametrize("name", ["output-folder-1", "output-folder-1-rows"])
def test_a_first_output_folder_opens_with_nothing_done(name):
    record = FolderRecord.read(content(name), name)
    reader = RowReader(RowFormat.CSV) if "rows" in name else InputFormat.TEXT
    assert record.differences(FolderRecord.of(Parsing(reader), record.models)) == []
    assert [entry.sha256 for entry in record.inputs.values()] == [None] * len(content(name).get("inputs", {}))


def test_a_second_output_folder_opens_with_its_outputs_done_and_no_lexicon():
    record = FolderRecord.read(content("output-folder-2"), "")
    assert record.differences(FolderRecord.of(Parsing(RowReader(RowFormat.CSV)), record.models)) == []
    assert [(bool(entry.sha256), entry.lexicon) for entry in record.inputs.values()] == [(True, None)]


@pytest.mark.parametrize(("table", "is_done"), [(None, True), ("csv", False)])
def test_a_third_output_folder_is_parsed_again_only_if_it_has_tables(table, is_done):
    stored = content("output-folder-3")
    record = FolderRecord.read(stored | {"options": stored["options"] | {"table": table}}, "")
    assert record.options["enhanced"] is False
    assert [bool(entry.sha256) for entry in record.inputs.values()] == [is_done]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("errors", SweepErrors),
        ("counts", SentenceCounts),
        ("curve", Points),
        ("output-folder", FolderRecord),
        ("ensemble", Roster),
    ],
)
def test_the_present_version_has_a_file_and_a_newer_one_is_refused(name, kind):
    version = kind.model_fields["format"].default
    stored = content(f"{name}-{version}")
    assert kind.read(stored, name).model_dump(mode="json") == stored
    with pytest.raises(InputError, match=f"{name}: its format, {version + 1}, is newer"):
        kind.read({"format": version + 1}, name)
