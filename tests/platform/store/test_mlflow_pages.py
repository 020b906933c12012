"""MLflow's own pages in a browser, on one server.

Its home has a stored release's six sweeps, and a new one of a corpus in Hebrew letters with no test set, in which half
of the trials fail.
"""

import copy
import json
import re
import tarfile
from pathlib import Path
from types import SimpleNamespace

import mlflow
import pytest
from playwright.sync_api import expect

from platform.store.home import Home
from platform.store.registry import Registry
from platform.sweep.engine.journal import Journal

CORPUS, DOMAIN, SWEEP = "עברית", "почта", "_第一_"
LICENCE = "*free* <img src=x> [a](b) @me"
LETTERS = str.maketrans("abcdefghijklmnopqrstuvwxyz", "אבגדהוזחטיכלמנסעפצקרשתךםןף")
PHONE = {"width": 390, "height": 700}


def in_hebrew(sentences):
    for sentence in (sentences := copy.deepcopy(sentences)):
        sentence.non_word_lines = []
        for word in sentence.words:
            word[1:3] = (text.lower().translate(LETTERS) for text in word[1:3])
    return sentences


@pytest.fixture(scope="module")
def served(inflecting, sweep, invoke, listening, write_treebank, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    with tarfile.open(Path(__file__).parents[2] / "stored/format-5.tar.xz") as archive:
        archive.extractall(folder, [one for one in archive if one.name.startswith("./home")], filter="data")
    write_treebank(folder / "train", in_hebrew(inflecting.train[:60]))
    write_treebank(folder / "dev", in_hebrew(inflecting.dev))
    corpus = {"name": CORPUS, "train": "train", "domains": {DOMAIN: {"dev": "dev"}}, "licence": LICENCE}
    parser = {"hidden": [8, 16], "epochs": 4, "min_steps": 0, "vector_learning_rate": [1, 1e38], "activation": "cube"}
    space = {"tagger": {"hidden": 16, "epochs": 1, "min_steps": 20}, "parser": parser}
    for name, content in {"corpus": corpus, "space": space}.items():
        (folder / f"{name}.yaml").write_text(json.dumps(content))
    home, files = folder / "home", ("--corpus", folder / "corpus.yaml", "--space", folder / "space.yaml")
    options = "--task", "parser", "--search", "grid", "--parallel", 1, "--name", SWEEP, "--home", home, "--json"
    result = json.loads(sweep(*files, *options).stdout)
    invoke("report", "--out", folder / "report", "--sweep", SWEEP, "--home", home)
    with listening("ui", "--home", home) as server:
        runs = f"{server.url}/#/experiments/{Registry.open(Home.at(home), None).experiment}/runs"
        parent, winner = f"{runs}/{result['run']}", result["domains"][DOMAIN]
        yield SimpleNamespace(home=home, result=result, winner=winner, url=server.url, runs=runs, parent=parent)


@pytest.fixture(scope="module")
def page(browser):
    expect.set_options(timeout=60_000)
    with browser.new_context(viewport={"width": 1400, "height": 900}) as context:
        context.set_default_timeout(60_000)
        yield context.new_page()
    expect.set_options(timeout=None)


def follow(page, name):
    """A description's links open in new tabs, each of which would load all of MLflow's scripts again."""
    page.goto(page.get_by_role("link", name=name).first.evaluate("link => link.href"))


def test_every_sweep_is_listed_and_a_click_shows_its_winners_first(served, page):
    page.goto(served.runs)
    for name in (SWEEP, "stored (synthetic)", "tuned"):
        expect(page.get_by_role("link", name=name).first).to_be_visible()
    page.get_by_role("link", name=SWEEP).click()
    row = page.get_by_role("row").filter(has=page.get_by_role("link", name=f"{CORPUS}.{DOMAIN} v1"))
    expect(row).to_be_in_viewport()
    expect(row).to_contain_text(f"{served.winner['dev']['las']:.2f} ±")
    expect(page.get_by_text("Nothing was scored on test data.")).to_be_visible()
    expect(page.get_by_role("link", name="Evaluation runs")).to_have_count(0)
    metrics = page.get_by_role("link", name=re.compile(r"^(mean_|domains\W|average\W|trials\W)"))
    expect(metrics.first).to_have_text("mean_dev_las")


def test_ui_prints_addresses_for_model_training(served, invoke):
    printed = invoke("ui", "--tracking-uri", served.url, "--home", served.home).stdout.splitlines()
    assert printed[0] == f"Sweeps: {served.runs}?workflowType=machine_learning"
    assert all("workflowType=machine_learning" in line for line in printed)


@pytest.mark.parametrize(("link", "found"), [("2 failed", "2 matching runs"), ("winners' runs", "1 matching run")])
def test_the_description_links_to_the_failed_trials_and_to_the_winners(served, page, link, found):
    page.goto(served.parent)
    follow(page, link)
    expect(page.get_by_text(found)).to_be_visible()
    expect(page.get_by_role("link", name=re.compile("^parser-transition-"))).to_have_count(int(found[0]))


def test_a_winners_run_names_its_model_and_draws_its_curves(served, page):
    page.goto(served.parent)
    follow(page, re.compile("^transition parser"))
    expect(page.get_by_text(f"The winner of the sweep {SWEEP} on {DOMAIN}")).to_be_visible()
    assert served.winner["run"] in page.url
    page.get_by_role("tab", name="Model metrics").click()
    page.get_by_role("searchbox").fill("steps/dev_las")
    line = page.locator(".js-plotly-plot .scatterlayer")
    expect(line).to_have_count(1)
    assert line.evaluate("line => line.closest('.js-plotly-plot').data[0].x") == [1, 2, 3, 4]


def test_a_version_shows_its_scores_and_lines_that_load_it_and_its_logged_model_links_back(served, page, monkeypatch):
    page.goto(served.parent)
    follow(page, f"{CORPUS}.{DOMAIN} v1")
    expect(page.get_by_role("row", name=re.compile("^Dev"))).to_contain_text(f"{served.winner['dev']['uas']:.2f} ±")
    expect(page.get_by_text(LICENCE)).to_be_visible()
    expect(page.get_by_role("row", name=re.compile("^Test"))).to_have_count(0)
    expect(page.get_by_text("It has no mapper.")).to_be_visible()
    expect(page.get_by_text("@champion is the model to ship")).to_be_visible()
    names = {}
    mlflow.set_tracking_uri(None)  # As in a new process.
    mlflow.set_registry_uri(None)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", page.url.partition("/#")[0])
    exec(page.locator("pre").last.inner_text(), names)
    assert len(names["trees"]) == 1
    page.get_by_role("link", name=DOMAIN, exact=True).click()
    expect(page.get_by_role("link", name=re.compile(f"{CORPUS}.{DOMAIN}"))).to_be_visible()
    assert "/models/m-" in page.url
    expect(page.get_by_text("Not registered")).to_have_count(0)


def test_the_versions_shell_lines_work(served, invoke, monkeypatch, tmp_path):
    version = Registry.open(Home.at(served.home), None).resolve(served.winner["model"])
    monkeypatch.chdir(tmp_path)
    Path("FILE").write_text("אב גד", encoding="utf-8")
    parse, export = (line.split() for line in re.findall("^arcsweep (.*)", version.description, re.MULTILINE))
    assert "\troot\t" in invoke(*parse, "--home", served.home).stdout
    invoke(*export, "--home", served.home)
    assert json.loads(Path("FOLDER/manifest.json").read_bytes())["domain"] == DOMAIN


def test_a_row_of_errors_opens_its_trees_inside_the_viewer(served, page):
    found = json.loads((served.home / "sweeps" / SWEEP / "errors.json").read_bytes())["domains"][DOMAIN]
    finished = [one.job.key for one in Journal(served.home / "sweeps" / SWEEP).latest.values() if one.complete]
    assert sorted(found["keys"]) == sorted(finished)
    page.goto(served.parent)
    follow(page, "the report")
    table = page.frame_locator("iframe").locator("[data-table=confusions]")
    table.get_by_text("Confused labels").click()
    (row := table.locator("details").first).locator("summary").click()
    first = found["errors"]["tables"]["confusions"][0]
    expect(row.locator("summary span")).to_have_text(
        [first["name"], str(first["words"]), *(str(one["count"]) for one in first["systems"])]
    )
    expect(row.locator(".tree").first).to_be_visible()
    tree, words = (
        row.locator(".tree").first,
        found["errors"]["sentences"][str(first["examples"][0]["sentence"])]["words"],
    )
    expect(tree.locator("small")).to_have_text(["Gold", "Winner", "Runner-up"])
    expect(tree.locator("b, mark")).to_have_text(words * 3)
    assert tree.locator("b, mark").nth(0).bounding_box()["x"] > tree.locator("b, mark").nth(1).bounding_box()["x"]


def test_the_reports_contents_links_work_inside_the_viewer(served, page):
    page.goto(served.parent)
    follow(page, "the report")
    report = page.frame_locator("iframe")
    expect(report.get_by_text("Nothing was tested.")).to_be_visible()
    expect(report.locator("#failures")).not_to_be_in_viewport()
    report.get_by_role("link", name="Search", exact=True).click()
    expect(report.locator("#failures")).to_be_in_viewport()
    expect(report.get_by_text("Files: tables/failures.csv and .tex")).to_be_visible()


def test_the_errors_fit_a_phone_with_every_row_open(served, browser):
    with browser.new_page(viewport=PHONE) as page:
        page.goto((served.home.parent / "report/index.html").as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        assert page.locator(".errors [data-table]").count() == 9
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        overflowing = "cells => cells.filter(one => one.scrollWidth > one.clientWidth).map(one => one.textContent)"
        assert page.locator(".errors .line > *").evaluate_all(overflowing) == []


def test_an_older_sweep_is_told_how_to_add_its_errors_and_a_report_replaces_the_logged_one(served, invoke, tmp_path):
    client = Registry.open(Home.at(served.home), None).client
    run = json.loads((served.home / "sweeps/tuned/result.json").read_bytes())["run"]
    client.log_text(run, "", "report/stale.csv")
    invoke("report", "--out", tmp_path, "--sweep", "tuned", "--home", served.home)
    logged = {Path(one.path).name for one in client.list_artifacts(run, "report")}
    assert logged == {path.name for path in tmp_path.glob("[!.]*")}
    assert "python -m platform.sweep --resume tuned" in (tmp_path / "index.html").read_text()
