import csv
import io
from base64 import b64decode
from dataclasses import replace
from itertools import combinations, product
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure

from arcsweep.results.sweep import SweepResult
from arcsweep.results.tables import Table
from dashboards.report.contents import build_sections, report_files
from dashboards.report.evidence import expected_best
from dashboards.report.folder import replace_report
from dashboards.report.records import AliasHolder, ReportedSweep
from dashboards.report.sections import vectors
from dashboards.report.sections.seeds import seeds
from dashboards.report.sections.speed import TimedParser, frontier, pareto_frontier
from dashboards.report.sections.verdict import verdict
from platform.store.home import Home
from platform.store.records import read_sweeps
from platform.store.registry import Registry
from search_spaces.catalogue import catalogue

HOSTILE = ["<script>document.title=1</script>", "=1+1", "$a_b$", r"\input{x}%&", 'a,"b"', "\x01漢"]
ADDRESSES = "links => links.map(link => link.href)"


def opened(browser, folder, **options):
    page, requests = browser.new_page(**options), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((folder / "index.html").as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    return page


def test_winners_figures_come_from_the_result_and_trials_figures_from_their_runs(swept, invoke, browser, tmp_path):
    client, result = Registry.open(Home.at(swept.home), None).client, swept.result
    wanted = "params.method = 'network' and params.family = 'transition'"
    trial = client.search_runs(client.get_run(result["run"]).info.experiment_id, wanted)[-1]
    changes = {(result["run"], "domains/email/test/las"): 12.34, (trial.info.run_id, "dev/email/las"): 4567.0}
    changes[result["run"], "untaught/domains/email/test/las"] = 56.78
    before = {(run, key): client.get_run(run).data.metrics[key] for run, key in changes}
    for (run, key), value in changes.items():
        client.log_metric(run, key, value, step=1000)
    invoke("report", "--out", tmp_path, "--sweep", "first", "--home", swept.home)
    for (run, key), value in before.items():
        client.log_metric(run, key, value, step=1001)

    page = opened(browser, tmp_path, viewport={"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"index.html", "tables", "figures"}
    assert set(page.locator(".files a").evaluate_all(ADDRESSES)) == {path.as_uri() for path in tmp_path.glob("*/*")}
    assert page.locator(".files").count() == page.locator("table, img, [data-table]").count()
    assert not any(b"/Subtype /Image" in path.read_bytes() for path in tmp_path.glob("figures/*.pdf"))
    test = result["domains"]["email"]["test"]
    assert f"{test['uas']:.2f} UAS, {test['las']:.2f} LAS" in page.locator(".card").nth(1).inner_text()
    assert "12.34 LAS" not in page.locator("body").inner_text()
    assert float(page.locator("#expected-best tr:last-child td").nth(2).inner_text()) > 2000
    assert page.locator("img").count() >= 6
    assert "synthetic" in page.locator("h2").first.inner_text()
    missing = page.locator("#not-run li", has_text="Sentiment: python -m platform.sweep --corpus sample ")
    assert missing.inner_text().endswith(f" --task sentiment --home '{swept.home}'")
    assert "Sentiment" not in page.locator("nav").inner_text()
    with (tmp_path / "tables/main-synthetic.csv").open(encoding="utf-8-sig") as table:
        rows = {row["Domain"]: row for row in csv.DictReader(table)}
    las = f"{result['untaught']['domains']['email']['test']['las']:.2f}"
    assert rows["email"]["LAS mapped"] == las
    assert las in (tmp_path / "tables/main-synthetic.tex").read_text()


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
        "spaces": dict.fromkeys(vectors.CAPTIONS, np.eye(size).tolist()),
        "neighbours": [{"word": word, "initial": near, "mapped": near} for word in HOSTILE],
        "helped": [sentence | dict.fromkeys(["gold", "mapped", "unmapped"], tree)],
    }
    params = {"corpus_option": HOSTILE[0], "train_sentences": "600"}
    sweep = ReportedSweep("", params, SweepResult(**swept.result), exhibits, list, catalogue=catalogue())
    sections = build_sections([sweep])
    replace_report(report_files(sections, HOSTILE[0]), tmp_path)
    page = opened(browser, tmp_path)
    assert (page.locator("script").count(), page.locator("h1").inner_text()) == (1, HOSTILE[0])
    assert page.locator("#neighbours td:first-child").all_text_contents() == HOSTILE
    drawn = ElementTree.fromstring(b64decode(page.locator("img").last.get_attribute("src").partition(",")[2]))
    assert set(HOSTILE[1:-1]) < set(drawn.itertext())
    assert page.locator(".tree mark").all_text_contents() == HOSTILE * 3


def test_corpus_text_stays_text_in_spreadsheets():
    table = Table(
        ["Word", ("UAS", "a", "b")], [[word, (-1.0, "+0.50")] for word in HOSTILE], name="name", caption="A\ncaption"
    )
    titles, *rows = csv.reader(io.StringIO(table.csv()))
    assert titles == ["Word", "UAS a", "UAS b"]
    assert rows == [["'" * (word == "=1+1") + word, "-1.00", "+0.50"] for word in HOSTILE]


def test_the_seeds_of_transition_parsers_are_shown_beside_those_of_a_biaffine_winner(swept):
    def group(mean):
        repeats = {"seeds": 3, "dev": {"uas": {"mean": mean, "deviation": 0.1}, "las": {"mean": mean - 5}}}
        return {"domains": {"email": swept.result["domains"]["email"] | {"repeats": repeats}}}

    taught = group(85) | {"model_labelled": {}, "gain": None}
    result = SweepResult(**swept.result | group(90) | {"untaught": group(80), "taught": taught})
    (table,) = seeds(ReportedSweep("", {}, result, {}, list, catalogue=catalogue()))
    assert {row[0]: row[2] for row in table.rows} == {"email": 90, "email, untaught": 80, "email, taught": 85}
    assert [row[table.headings.index("Dev LAS")] for row in table.rows] == [85, 75, 80]


def test_the_front_is_ringed_and_listed_and_a_result_without_one_has_its_frontier(swept):
    (sweep,) = read_sweeps(Registry.open(Home.at(swept.home), None), None, "first")
    *plots, table = frontier(sweep)
    assert [(plot.name, b"s front" in plot.files["svg"]) for plot in plots] == [("frontier", True), ("sizes", True)]
    assert table.column(-1) == [member["model"] for front in swept.result["front"].values() for member in front]
    *_, table = frontier(replace(sweep, result=sweep.result.model_copy(update={"front": {}})))
    assert table.headings[0] == "System"


def test_the_expected_best_is_the_mean_over_every_draw():
    scores = [3.0, 1.0, 4.0, 1.0]
    means = [np.mean([max(draw) for draw in product(scores, repeat=count)]) for count in range(1, 5)]
    assert expected_best(scores) == pytest.approx(means)


def test_the_frontier_holds_the_trials_that_no_other_beats_in_both():
    points = {tuple(point) for point in np.random.default_rng(0).integers(1, 30, (40, 2)).tolist()}
    beaten = {(x, y) for x, y in points for other in points - {(x, y)} if other[0] >= x and other[1] >= y}
    found = pareto_frontier([TimedParser(None, score, [speed]) for speed, score in points], noise=1)
    assert [(one.speed, one.score) for one in found] == sorted(points - beaten)


def test_a_speed_within_timing_noise_puts_no_parser_on_the_frontier():
    points = [TimedParser(None, score, [speed]) for speed, score in [(100, 90), (120, 89), (130, 88), (150, 87)]]
    assert [one.score for one in pareto_frontier(points, noise=1.25)] == [90, 88]


def test_labels_of_words_at_one_spot_do_not_overprint():
    axes = Figure((3.5, 3.5)).subplots()
    axes.set(xlim=(-1, 1), ylim=(-1, 1))
    vectors.place_labels(axes, {f"word{number}": np.array([0.9, number / 1000]) for number in range(12)})
    boxes = [text.get_window_extent() for text in axes.texts]
    assert len(boxes) == 12
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_the_verdict_follows_the_alias_and_names_a_non_commercial_licence(swept):
    (sweep,) = read_sweeps(Registry.open(Home.at(swept.home), None), None, "first")
    champion = sweep.read_holder("email", "champion")
    changes = {"licences": {"GUM": "CC BY-NC-SA 4.0"}, "scores": {"test": {"uas": 12, "las": 11}}}
    promoted = AliasHolder("models:/sample.email/9", champion.manifest.model_copy(update=changes))
    before, after = (verdict(one)[1] for one in (sweep, replace(sweep, read_holder=lambda *names: promoted)))
    assert (before.lines[0].split()[1], "commercial" in before.warning) == (f"{champion.uri},", False)
    assert (after.lines[0].split()[1], after.score) == (f"{promoted.uri},", "Test: 12.00 UAS, 11.00 LAS")
    assert "the alias has been moved" in after.lines[1]
    assert after.warning == "For non-commercial use only: CC BY-NC-SA 4.0."
