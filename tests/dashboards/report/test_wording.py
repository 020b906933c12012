"""The report says which model each figure is of, what it is measured from, and what does not fit a phone."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from arcsweep.evaluation.significance import Comparison
from arcsweep.results.tables import Table
from dashboards.report.blocks import Note, Plot
from dashboards.report.comparisons import comparison_cells, comparison_in_words
from dashboards.report.contents import build_sections, report_files
from dashboards.report.folder import replace_report
from dashboards.report.sections.training import convergence_in_words, training
from dashboards.report.sections.winners import main_results
from platform.store.home import Home
from platform.store.records import read_sweeps
from platform.store.registry import Registry

# The words that are set on more than one line, among those of the elements that it is given.
BROKEN_WORDS = """nodes => nodes.flatMap(({firstChild: text}) => {
  const isBroken = (word) => {
    const range = new Range();
    range.setStart(text, word.index);
    range.setEnd(text, word.index + word[0].length);
    return range.getClientRects().length > 1;
  };
  return [...(text?.data ?? "").matchAll(/[a-z]+/gi)].filter(isBroken).map((word) => word[0]);
})"""


@pytest.fixture(scope="module")
def reported(swept):
    (sweep,) = read_sweeps(Registry.open(Home.at(swept.home), None), None, "first")
    return sweep


@pytest.fixture(scope="module")
def sections(reported):
    """Those of the quick sweep, as if its compact parser had won every domain."""
    changes = {"key": "another", "config": {"system": "compact"}}
    domains = {name: winner.model_copy(update=changes) for name, winner in reported.winners.items()}
    return build_sections([replace(reported, result=reported.result.model_copy(update={"domains": domains}))])


def test_sections_about_a_model_that_won_nothing_name_it_and_say_so(sections):
    blocks = {section.title: section.blocks for section in sections}
    for title in ("Loss weights", "Vector spaces", "Where the mapper helped and hurt"):
        assert re.search("transition parser.* won no domain", blocks[title][0].text)
    for title in ("Baselines", "From dev to test", "Search", "Loss weights", "Vector spaces"):
        captions = [block.caption for block in blocks[title] if isinstance(block, Table | Plot)]
        assert captions
        for caption in captions:
            assert re.search("(transition|compact|low-rank) parser", caption)
            assert "gain" not in caption or "unmapped" in caption or "shuffled" in caption


def test_a_gain_is_headed_by_its_score_and_the_row_source_is_explained(reported):
    tables = [block for block in main_results(reported) if isinstance(block, Table) and "source" in block.column(0)]
    assert all("The row “source” is" in table.caption for table in tables)
    assert {"UAS gain", "p", "Corrected p"} < set(tables[0].headings)


def test_an_interval_stands_beside_its_own_p_and_zero_has_no_sign():
    words = comparison_in_words(Comparison(0.3, 0.1, 0.5, 0.01), corrected_p=0.051)
    assert words.endswith("+0.10 to +0.50, p = 0.010, or 0.051 corrected for testing every domain): within chance")
    row = [-0.001, *comparison_cells(Comparison(-0.001, -0.2, 0.004, 1))]
    assert Table(list("abcde"), [row]).csv().splitlines()[1] == "0.00,0.00,-0.20,0.00,1.000"


@pytest.mark.parametrize(
    ("curve", "opening"),
    [
        ([60, 70, 75, 78], "It had not converged: its mean dev LAS over the last 1 epoch of 4 differs by +3.00"),
        ([60, 70, 75, 75, 75, 75.4, 75.4, 74.7], "It converged"),
        ([60, 75, 74, 73], "It overfitted: its mean dev LAS over the last 1 epoch of 4 is 2.00 below its best."),
        ([60, 70], "It trained for 2 epochs"),
    ],
)
def test_a_curve_is_judged_by_its_last_quarter_and_not_by_one_epoch(curve, opening):
    assert convergence_in_words(curve).startswith(opening)


def test_a_winning_mapper_is_shown_with_its_parsers_curve(reported):
    mapper = reported.mapper_networks[0]
    domains = {"email": reported.winners["email"].model_copy(update={"key": mapper.key})}
    note, plot = training(replace(reported, result=reported.result.model_copy(update={"domains": domains})))
    assert (type(note), type(plot)) == (Note, Plot)
    assert note.lead == f"The transition parser {mapper.params['parser'][:6]}, for email."


def test_on_a_phone_wide_tables_say_that_they_scroll_and_marked_words_are_in_view(sections, browser, tmp_path):
    replace_report(report_files(sections, "sample"), tmp_path)
    with browser.new_page(viewport={"width": 390, "height": 700}) as page:
        page.goto((tmp_path / "index.html").as_uri())
        for name, hints in (("main", 1), ("survival", 0)):
            figure = page.locator("figure", has=page.locator(f"#{name}"))
            figure.scroll_into_view_if_needed()
            expect(figure.get_by_text("Scroll sideways")).to_have_count(hints, timeout=60_000)

        page.locator(".errors").first.evaluate("all => all.querySelectorAll('details').forEach(row => row.open = true)")
        assert page.locator("th, .errors[open] .line b").evaluate_all(BROKEN_WORDS) == []
        drawings = page.locator(".errors[open] .drawn")
        offsets = drawings.evaluate_all("all => all.map((drawing) => drawing.querySelector('mark').offsetLeft)")
        assert max(offsets) > 390
        furthest = drawings.nth(offsets.index(max(offsets)))
        furthest.evaluate("drawing => drawing.scrollIntoView()")
        expect(furthest.locator("mark").first).to_be_in_viewport(ratio=1, timeout=60_000)
