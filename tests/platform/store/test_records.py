"""Reading sweeps back from the store. tests/dashboards/report reads whole ones."""

from platform.store.formats import FORMAT
from platform.store.home import Home
from platform.store.registry import Registry


def test_a_report_on_a_sweep_that_has_logged_metrics_but_no_result_says_what_to_do(invoke, tmp_path):
    registry = Registry.open(Home.at(tmp_path / "home"), None, create=True)
    facts = {"sweep": "stopped", "corpus": "web", "synthetic": "false", "format": str(FORMAT)}
    run = registry.client.create_run(registry.experiment, tags={f"arcsweep.{key}": facts[key] for key in facts})
    registry.client.log_metric(run.info.run_id, "trials/finished", 3)
    done = invoke("report", "--out", tmp_path / "report", "--home", registry.home.root, status=2)
    assert "--resume stopped" in done.stderr
