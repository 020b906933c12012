import pytest

from arcsweep.results.sweep import SweepResult
from dashboards.report.records import ReportedSweep, TrialRun
from search_spaces.catalogue import catalogue


@pytest.fixture(scope="session")
def made_up():
    """A sweep of one domain, from its search space and each trial's settings and score. It needs no store."""

    def make(trials=(), sections=None, system="transition", name="made", **records):
        def trial(key, params, score):
            params = {"stage": "parser", "system": system, "family": system, "seed": 0, "subset": 0} | params
            metrics = dict.fromkeys(["dev_uas", "dev_las", "dev/email/las"], score) | {"seconds": 30}
            return TrialRun(str(key), {key: str(value) for key, value in params.items()}, metrics)

        runs, scores = [trial(key, params, score) for key, (params, score) in enumerate(trials)], {"uas": 85, "las": 80}
        config = {"system": system, "parser": {}, "sentences": 600}
        winner = {"key": "0", "family": system, "config": config, "dev": scores, "rivals": {}, "promoted": False}
        counts = dict.fromkeys(["finished", "failed", "stopped_early", "workers", "nodes"], 0) | {"stages": {}}
        facts = {"sweep": name, "corpus": "sample", "synthetic": True, "gold_tags": False, "metric": "las", "run": ""}
        domains = {"email": winner | {"test": scores, "p_value": None, "model": None}}
        result = SweepResult(**facts, domains=domains, average={}, trials=counts, convention="", seconds=0)
        settings = {"request": {}, "search": "optuna", "sections": sections or {}, "trials": {system: len(runs)}}
        params = {"corpus_option": "sample", "seed": "0", "train_sentences": "600"}
        return ReportedSweep(
            name, params, result, {}, lambda: runs, catalogue=catalogue(), settings=settings | {"data": {}}, **records
        )

    return make
