import csv
import io
from base64 import b64decode
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pytest

from dashboards.report import SECTIONS, build, words, write
from dashboards.report.records import Sweep, Trial
from dashboards.report.search import expected_best
from dashboards.report.speed import unbeaten
from dashboards.report.winners import seeds
from dashboards.result import SweepResult
from dashboards.tables import Table
from platform.store.home import Home
from platform.store.registry import Registry

HOSTILE = ["<script>document.title=1</script>", "=1+1", "$a_b$", r"\input{x}%&", 'a,"b"', "\x01漢"]


def opened(browser, folder):
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((folder / "index.html").as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    return page


def test_the_report_shows_what_the_store_holds(swept, invoke, browser, tmp_path):
    client, result = Registry.open(Home.at(swept.home), None).client, swept.result
    wanted = "params.method = 'network' and params.family = 'transition'"
    trial = client.search_runs(client.get_run(result["run"]).info.experiment_id, wanted)[-1]
    changes = {(result["run"], "domains/email/test/las"): 12.34, (trial.info.run_id, "dev/email/uas"): 4567.0}
    changes[result["run"], "untaught/domains/email/test/las"] = 56.78
    before = {(run, key): client.get_run(run).data.metrics[key] for run, key in changes}
    for (run, key), value in changes.items():
        client.log_metric(run, key, value, step=1000)
    invoke("report", "--out", tmp_path, "--sweep", "first", "--home", swept.home)
    for (run, key), value in before.items():
        client.log_metric(run, key, value, step=1001)

    page = opened(browser, tmp_path)
    assert (
        f"{result['domains']['email']['test']['uas']:.2f} UAS, 12.34 LAS" in page.locator(".card").nth(1).inner_text()
    )
    assert float(page.locator("#expected-best tr:last-child td").nth(2).inner_text()) > 2000
    assert page.locator("img").count() >= 6
    assert "synthetic" in page.locator("h2").first.inner_text()
    assert "python -m platform.sweep --corpus sample --task sentiment" in page.locator("code").all_inner_texts()
    rows = {row["Domain"]: row for row in csv.DictReader((tmp_path / "main-synthetic.csv").open(encoding="utf-8-sig"))}
    assert rows["email"]["LAS mapped"] == "56.78"
    assert "56.78" in (tmp_path / "main-synthetic.tex").read_text()


def test_an_empty_store_and_an_unknown_sweep_are_refused(swept, invoke, tmp_path):
    assert "holds no sweep" in invoke("report", "--out", tmp_path, "--home", tmp_path, status=2).stderr
    assert "'first'?" in invoke("report", "--out", tmp_path, "--home", swept.home, "--sweep", "frist", status=2).stderr


def test_corpus_text_stays_text_in_the_page_and_its_plots(swept, browser, tmp_path):
    tree, size = {"heads": list(range(len(HOSTILE))), "labels": HOSTILE}, len(HOSTILE)
    sentence = {"words": HOSTILE, "vectors": ["mapped"] * size, "scored": [True] * size}
    near = [{"word": word} for word in HOSTILE]
    exhibits = {
        "words": HOSTILE,
        "unseen": [True] * size,
        "spaces": dict.fromkeys(words.TITLES, np.eye(size).tolist()),
        "neighbours": [{"word": word, "initial": near, "mapped": near} for word in HOSTILE],
        "helped": [sentence | dict.fromkeys(["gold", "mapped", "unmapped"], tree)],
    }
    sections = build([Sweep("", {"corpus": HOSTILE[0]}, SweepResult(**swept.result), exhibits, list)])
    write(sections, HOSTILE[0], tmp_path)
    page = opened(browser, tmp_path)
    assert page.locator("section").count() == len(SECTIONS)
    assert (page.locator("script").count(), page.locator("h1").inner_text()) == (0, HOSTILE[0])
    assert page.locator("#neighbours td:first-child").all_text_contents() == HOSTILE
    drawn = ElementTree.fromstring(b64decode(page.locator("img").last.get_attribute("src").partition(",")[2]))
    assert set(HOSTILE[:-1]) < set(drawn.itertext())


def test_corpus_text_stays_text_in_spreadsheets_and_latex():
    table = Table("name", "A\ncaption", ["Word", ("UAS", "a", "b")], [[word, (-1.0, "+0.50")] for word in HOSTILE])
    titles, *rows = csv.reader(io.StringIO(table.csv()))
    assert titles == ["Word", "UAS a", "UAS b"]
    assert rows == [["'" * (word == "=1+1") + word, "-1.00", "+0.50"] for word in HOSTILE]
    assert r"\textbackslash{}input\{x\}\%\& & -1.00 $\to$ +0.50 \\" in table.latex().splitlines()
    assert r"\$a\_b\$" in table.latex()


def test_the_seeds_of_transition_parsers_are_shown_beside_those_of_a_biaffine_winner(swept):
    def group(mean):
        repeats = {"seeds": 3, "dev": {"uas": {"mean": mean, "deviation": 0.1}}}
        return {"domains": {"email": swept.result["domains"]["email"] | {"repeats": repeats}}}

    taught = group(85) | {"model_labelled": {}, "gain": None}
    result = SweepResult(**swept.result | group(90) | {"untaught": group(80), "taught": taught})
    (table,) = seeds(Sweep("", {}, result, {}, list))
    assert {row[0]: row[2] for row in table.rows} == {"email": 90, "email, untaught": 80, "email, taught": 85}


def test_the_expected_best_is_the_mean_over_every_draw():
    scores = [3.0, 1.0, 4.0, 1.0]
    means = [np.mean([max(draw) for draw in product(scores, repeat=count)]) for count in range(1, 5)]
    assert expected_best(scores) == pytest.approx(means)


def test_the_frontier_holds_the_trials_that_no_other_beats_in_both():
    points = {tuple(point) for point in np.random.default_rng(0).integers(1, 30, (40, 2)).tolist()}
    trials = [Trial(point, {}, {"words_per_second": point[0], "dev_uas": point[1]}) for point in points]
    beaten = {(x, y) for x, y in points for other in points - {(x, y)} if other[0] >= x and other[1] >= y}
    assert [trial.key for trial in unbeaten(trials)] == sorted(points - beaten, reverse=True)
