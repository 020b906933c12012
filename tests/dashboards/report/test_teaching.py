from arcsweep.results.sweep import SweepResult
from dashboards.report.records import ReportedSweep
from dashboards.report.sections.teaching import teaching
from dashboards.report.sections.verdict import verdict
from search_spaces.catalogue import catalogue


def group(family, uas, **more):
    scores = {"uas": uas, "las": uas - 4}
    winner = {"key": str(uas), "family": family, "config": {}, "rivals": {}, "p_value": None, "promoted": False}
    return {"domains": {"email": winner | {"dev": scores, "model": f"m{uas}"}}, "average": {"dev": scores}} | more


def test_each_family_of_students_has_its_own_table():
    said = {"model_labelled": {"family": "big", "encoder": None, "sentences": 9, "kept_out": 0}, "gain": None}
    own, other = (
        {"untaught": group(family, uas), "taught": group(family, uas + 2, **said)}
        for family, uas in {"transition": 80, "compact": 85}.items()
    )
    facts = dict.fromkeys(["sweep", "corpus", "convention", "run"], "") | {"synthetic": False, "gold_tags": False}
    facts["metric"] = "uas"
    trials = dict.fromkeys(["finished", "failed", "stopped_early", "workers", "nodes"], 0) | {"stages": {}}
    result = SweepResult(**group("big", 90), **own, **facts, students={"compact": other}, trials=trials, seconds=0)
    note, *tables = teaching(sweep := ReportedSweep("", {}, result, {}, list, catalogue=catalogue()))
    assert "a big parser, labelled 9 sentences" in note.text
    assert {table.name: table.rows[0][1] for table in tables} == {"teaching": (80, 82), "teaching-compact": (85, 87)}
    assert "The taught compact parser, m87: 87.00 UAS." in verdict(sweep)[0].lines
