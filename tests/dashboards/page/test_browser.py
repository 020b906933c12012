"""The page in a browser, against the real API. The sentences are model-written."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from operator import attrgetter
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect

from arcsweep.annotation.provenance import SYNTHETIC_WARNING, gold_part
from arcsweep.annotation.sentence import DEPREL, FEATS, FORM, HEAD, LEMMA, UPOS
from arcsweep.conllu import read, read_gold
from arcsweep.corpora.custom import read_files
from tests.dashboards.page.visits import (
    DESKTOP,
    LONG,
    MANY_PICKED,
    MARKUP,
    PHONE,
    PICKED,
    UNSIGNED,
    WAIT,
    WIDTHS,
    Visit,
    conllu_of,
    is_firefox,
)
from tests.validator import is_valid


def test_a_tree_fits_zooms_mirrors_and_lets_tab_pass(visit):
    tab = visit()
    page = tab.page
    tab.parse(f"{LONG}\n\nהילד אכל תפוח\n\n{MARKUP}")
    tree, scroller = page.locator(".tree").first, page.locator(".scroll").first
    assert tree.locator(".word").count() == 21
    assert tree.bounding_box()["width"] > 0.9 * float(tree.get_attribute("width"))
    assert not scroller.evaluate("node => node.scrollWidth > node.clientWidth")
    expect(tab.cards.first.get_by_role("heading")).to_have_text(LONG)
    tab.choose("Zoom", "200%")
    assert tree.bounding_box()["width"] == 2 * float(tree.get_attribute("width"))
    tab.choose("Zoom", "Fit")
    assert tab.word(2, 1).bounding_box()["x"] > tab.word(2, 2).bounding_box()["x"] > DESKTOP["width"] / 2
    assert "".join(page.locator(".form").all_text_contents()).endswith(MARKUP.replace(" ", ""))
    assert page.locator("img").count() == 0

    tab.tab_to(tab.word(1, 1))
    tab.keys("ArrowRight ArrowRight")
    expect(tab.word(1, 3)).to_be_focused()
    tab.keys("Tab Tab")
    expect(tab.word(2, 1)).to_be_focused()
    tab.keys("ArrowLeft Enter")
    expect(page.locator("#word")).to_contain_text("אכל")
    tab.choose("Model", "email · compact")
    expect(page.locator("#about")).to_contain_text("compact · English")


def test_a_phone_gets_a_table_of_every_column_and_can_have_a_tree(visit):
    tab = visit(PHONE, color_scheme="dark")
    declared = "# global.columns = ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC MY:ENTITY\n"
    tab.open("plus.conllup", declared + conllu_of(LONG).replace("\n", "\tB-PER\n"))
    headings = tab.page.get_by_role("columnheader").all_text_contents()
    assert sorted(headings) == sorted([*declared.split()[3:], "Confidence"])
    expect(tab.page.get_by_role("row").last).to_contain_text("B-PER")
    tab.word(1, 21).tap()
    tab.assert_in_view(tab.word(1, 21))
    tab.choose("View", "Trees")
    expect(tab.page.locator(".tree .word")).to_have_count(21)
    tab.assert_accessible()


def test_marks_are_on_unsure_arcs_and_on_words_that_training_never_had(visit, site, inflecting):
    tab, served = visit(), site.catalogue.find(None, "compact")
    seen = [form for sentence in inflecting.train[:10] for form in sentence.forms if form.islower()]
    rare = [form for form in seen if served.model.parse([[form]])[0].vectors != ["trained"]][:5]
    text = " ".join(["the", *rare, "zzyzx", "near"])
    tab.choose("Model", "email · compact")
    tab.parse(text)
    assert (len(rare), tab.page.locator(".word.unseen .form").all_text_contents()) == (5, ["zzyzx"])
    unsure = sum(chance < 0.7 for tree in served.model.parse_text(text) for chance in tree.confidence)
    assert tab.page.locator(".arc.unsure [stroke-dasharray]").count() == unsure > 0


def test_a_thousand_dropped_sentences_are_all_parsed_paged_and_sorted(visit, lines):
    tab = visit()
    page, text = tab.page, "\r\n\r\n".join(lines[number % len(lines)] for number in range(1000))
    files = page.evaluate_handle(
        "text => { const data = new DataTransfer(); data.items.add(new File([text], 'a.txt')); return data; }",
        f"\ufeff{text}",
    )
    page.dispatch_event("body", "drop", {"dataTransfer": files})
    expect(page.locator("#range")).to_have_text("1–20 of 1,000 sentences")
    assert [sentence.comment("text") for sentence in read(tab.saved())] == text.split("\r\n\r\n")
    tab.choose("Order", "Least sure first")

    def sureness():
        return [int(re.search(r"(\d+)% sure", facts)[1]) for facts in tab.cards.locator(".facts").all_text_contents()]

    first = sureness()
    page.get_by_label("Page", exact=True).clear()
    tab.keys("'50 Enter")
    expect(page.locator("#range")).to_contain_text("981–1000")
    assert (len(first), first + sureness()) == (20, sorted(first + sureness()))
    assert first[0] < sureness()[-1]


def test_bad_input_is_refused_with_its_cause_and_nothing_is_lost(visit):
    tab = visit()
    tab.open("a.conllu", PICKED)
    tab.open("old.txt", "Zoë".encode("cp1252"), "old.txt is not UTF-8 text")
    tab.open("cut.conllu", UNSIGNED[:100], "cut.conllu, line 4: expected 10 columns")
    tab.open("book.txt", "a " * 2**21, "over the server's limit of 4 MiB")
    assert tab.saved().read_text() == PICKED


@WIDTHS
def test_models_are_compared_and_sentences_that_agree_can_be_hidden(visit, site, lines, size):
    tab, text = visit(size), "\n\n".join([*lines[:5], "they"])
    page, ours = tab.page, site.catalogue.find(None).model.parse_text(text)
    theirs = site.catalogue.find(None, "transition").model.parse([tree.words for tree in ours])

    def differences(*columns):
        pairs = zip(*(map(attrgetter(*columns), trees) for trees in (ours, theirs)), strict=True)
        return [np.not_equal(*pair).any(0).sum() for pair in pairs]

    counts = differences("heads", "labels", "upos")
    tab.parse(text)
    tab.tab_to(page.get_by_label("Compare with"), "Shift+Tab")
    tab.keys("End")
    tab.settle()
    expect(tab.cards.first).to_contain_text("email · transition (transition)")
    if size == PHONE:
        assert page.locator("tr.other").count() == sum(counts)
    else:
        assert page.locator(".arc.differs").count() == 2 * sum(differences("heads", "labels"))
    tab.assert_accessible()
    tab.tab_to(page.get_by_label("Hide agreeing"))
    tab.keys("Space")
    assert 0 < tab.cards.count() == sum(map(bool, counts)) < len(counts)


def test_trees_scroll_together_and_a_word_gets_its_own_trees_neighbours(visit, site, lines):
    tab = visit()
    page, neighbours = tab.page, tab.page.locator("#neighbours")
    tab.choose("Compare with", "itself without the mapper")
    tab.parse("\n\n".join(lines[:8]))
    tab.choose("Zoom", "200%")
    key = page.locator(".word.mapped").first.get_attribute("data-key")
    sentence, _, word = (int(part) + 1 for part in key.split("/"))
    tab.word(sentence, word).click()
    expect(neighbours.locator("dd").last).to_have_text(re.compile("(.+, ){7}"))
    tab.word(sentence, word, side=1).click()
    expect(neighbours.locator("dd").last).to_have_text("It has no such vector.")
    tab.assert_in_view(neighbours)

    slow, quick = (lines[0].split()[place] for place in (0, 1))
    site.held = f'"word":"{slow}"'.encode()
    tab.word(1, 1).click()
    with page.expect_event("requestfailed"):  # The page gives the earlier request up.
        tab.word(1, 2).click()
    expect(neighbours).not_to_contain_text("…")
    expect(neighbours).to_contain_text(quick)

    longest = max(range(8), key=lambda index: len(lines[index])) + 1
    before = tab.word(longest, 1, side=1).locator(".form").bounding_box()["x"]
    tab.word(longest, 1).click()
    tab.keys("End")
    upper, lower = (tab.word(longest, 1, side).locator(".form").bounding_box()["x"] for side in (0, 1))
    assert upper == lower < before


@WIDTHS
@pytest.mark.skipif(not shutil.which("curl"), reason="no curl on PATH")
def test_a_sentence_is_taken_away_in_each_form(visit, size):
    tab = visit(size)
    page, code = tab.page, tab.page.get_by_label("The exported text")
    tab.parse(f"they pupana {MARKUP}")
    tab.tab_to(tab.button("Export").first)
    tab.keys("Enter")
    written = code.input_value()
    assert is_valid(written)
    assert "# parsed = " in written
    rows = [line.split("\t") for line in written.splitlines() if line[:1].isdigit()]
    tab.keys("ArrowDown")
    assert code.input_value().count("\\depedge") == len(rows) - 1
    assert r"{\textless{}" in code.input_value()
    tab.keys("ArrowDown")
    fetched = subprocess.check_output(["sh"], input=code.input_value(), text=True, env={"PATH": os.environ["PATH"]})
    assert [line.split("\t")[:8] for line in fetched.splitlines() if line[:1].isdigit()] == [row[:8] for row in rows]
    tab.assert_accessible()

    tab.tab_to(tab.button("Save SVG"))
    picture = ElementTree.parse(tab.saved(lambda: tab.keys("Enter"))).getroot()
    assert [node.text for node in picture.iter() if node.get("class") == "form"] == [row[FORM] for row in rows]
    assert {node.tag.partition("}")[2] for node in picture.iter()} == {"svg", "title", "g", "path", "rect", "text"}
    pixels = imread(tab.saved(tab.button("Save PNG").click))
    assert pixels.shape[:2] == (2 * int(picture.get("height")), 2 * int(picture.get("width")))
    assert 0.01 < (pixels[..., :3].mean(2) < 0.6).mean() < 0.3
    tab.keys("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()


class Mouse:
    def __init__(self, tab):
        self.tab = tab

    def press(self, target):
        target.click()

    def choose(self, label, option):
        """The browser draws a list's options outside the page, where a test cannot click."""
        self.tab.choose(label, option)

    def select_second_word(self):
        self.tab.word(1, 2).click()


class Keyboard:
    """The same acts, by key presses alone."""

    def __init__(self, tab):
        self.tab = tab

    def reach(self, target):
        place = target.evaluate("node => document.activeElement.compareDocumentPosition(node)")
        self.tab.tab_to(target, "Shift+Tab" if place & 2 else "Tab")  # The bit says that the target comes earlier.

    def press(self, target):
        self.reach(target)
        self.tab.keys("Space")

    def choose(self, label, option):
        self.reach(box := self.tab.page.get_by_role("combobox", name=label, exact=True))
        steps = box.locator("option").all_text_contents().index(option) - box.evaluate("box => box.selectedIndex")
        self.tab.keys("ArrowDown " * steps + "ArrowUp " * -steps)
        self.tab.settle()

    def select_second_word(self):
        self.reach(self.tab.word(1, 1))
        self.tab.keys("ArrowRight Enter" if self.tab.page.locator(".tree").count() else "ArrowDown Enter")


@WIDTHS
@pytest.mark.parametrize("device", [Mouse, Keyboard])
def test_one_device_is_enough_to_read_compare_and_take_away(visit, lines, tmp_path, size, device):
    tab = visit(size)
    page, user, texts = tab.page, device(tab), [*lines[:5], "they"]
    (path := tmp_path / "a.txt").write_text("\n\n".join(texts))
    with page.expect_file_chooser() as chooser:
        user.press(tab.button("Open a file"))
    chooser.value.set_files(path)
    expect(tab.cards.get_by_role("heading")).to_have_text(texts)
    user.select_second_word()
    expect(page.locator("#neighbours")).to_contain_text(texts[0].split()[1])
    tab.assert_in_view(page.locator("#neighbours"))
    user.press(tab.button("Close the panel"))
    expect(page.locator("#panel")).to_be_hidden()
    user.choose("Order", "Least sure first")
    sureness = [int(share) for share in re.findall(r"(\d+)% sure", page.locator("#sentences").text_content())]
    assert (len(sureness), sureness) == (len(texts), sorted(sureness))
    user.choose("View", "Table" if size == DESKTOP else "Trees")
    expect(page.locator("table" if size == DESKTOP else ".tree")).to_have_count(len(texts))

    user.choose("Compare with", "email · transition")
    differing = tab.cards.filter(has=page.locator(".differs")).get_by_role("heading").all_text_contents()
    assert 0 < len(differing) < len(texts)
    user.press(page.get_by_label("Hide agreeing"))
    expect(tab.cards.get_by_role("heading")).to_have_text(differing)

    whole = read(tab.saved(lambda: user.press(tab.button("Download CoNLL-U"))))
    assert [sentence.comment("text") for sentence in whole] == texts
    user.press(tab.button("Export").first)
    for form, part in ("CoNLL-U", differing[0]), ("tikz-dependency", "\\deproot"), ("curl", '"alias":"transition"'):
        user.choose("Format", form)
        assert part in page.get_by_label("The exported text").input_value()
    assert differing[0] in tab.saved(lambda: user.press(tab.button("Save SVG"))).read_text()
    assert tab.saved(lambda: user.press(tab.button("Save PNG"))).read_bytes().startswith(b"\x89PNG")
    user.press(tab.button("Close the dialog"))
    expect(page.get_by_role("dialog")).to_be_hidden()


def test_printing_has_every_sentence_and_cuts_off_none(visit):
    tab = visit({"width": 700, "height": 900})  # About a sheet of paper.
    if is_firefox(tab.page):
        pytest.skip("Playwright cannot make Firefox lay a page out for print")
    page, wide = tab.page, conllu_of(f"{LONG} " * 3).replace("\t_\n", f"\tNote={'x' * 200}\n", 1)
    tab.open("a.conllu", "\n".join([wide, *[conllu_of("we ran")] * 24]))
    tab.choose("Zoom", "200%")
    for view in ("Trees", "Table"):
        tab.choose("View", view)
        page.emulate_media(media="print")
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        edges = page.locator(".tree, table").evaluate_all("all => all.map((one) => one.getBoundingClientRect().right)")
        assert (len(edges), max(edges) <= 700) == (25, True)
        page.evaluate("dispatchEvent(new Event('afterprint'))")
        page.emulate_media(media="screen")
    assert tab.cards.count() == 20


def correct_by_keyboard(tab):
    tab.tab_to(tab.word(1, 1))
    step = "ArrowRight" if tab.page.locator(".tree").count() else "ArrowDown"
    tab.keys(f"{step} {step} s {'ArrowLeft ' * 6} Space Enter t 'de Enter f Delete Enter h '4 Enter")
    expect(tab.page.locator("#warning")).to_contain_text("A cycle: 3 “the” and 4 “vemere”")
    tab.keys(f"l 'det Enter {step} r")
    expect(tab.page.locator("#warning")).to_contain_text("More than one root")
    tab.keys("c")
    expect(tab.page.get_by_role("alert")).to_contain_text("cannot be checked yet")
    tab.keys("z h 'pupana Enter l 'obj Enter t 'noun Enter m 'vemer Enter f 'Number=Plur Enter")
    tab.keys(f"{step} j Control+z b ArrowUp")
    expect(tab.cards).to_have_count(3)
    tab.keys("Shift+J Control+z y")
    expect(tab.cards).to_have_count(2)
    tab.keys("z z Home c")
    tab.tab_to(tab.button("Download CoNLL-U"), "Shift+Tab")
    return tab.saved(lambda: tab.keys("Enter"))


def correct_by_mouse(tab):
    page, panel = tab.page, tab.page.locator("#panel")

    def fill(label, value):
        """Nothing confirms it but the next click."""
        panel.get_by_label(label, exact=True).click()
        panel.get_by_label(label, exact=True).fill(value)

    tab.word(1, 3).click()
    fill("The word, with a space at each split", "the vemere")
    tab.button("Split").click()
    assert page.locator("#features button").all_text_contents() == ["Number=Plur", "Number=Sing"]
    tab.button("Number=Sing").click()
    fill("Tag", "DET")
    tab.button("Pick head").click()
    tab.word(1, 4).click()
    expect(tab.cards.first).to_contain_text("A cycle")
    fill("Label", "det")
    tab.word(1, 4).click()
    tab.word(1, 2).click(modifiers=["Shift"])
    assert {"nsubj", "obj"} < set(page.locator("#deprels option").all_text_contents())
    for label, value in {"Label": "obj", "Tag": "NOUN", "Lemma": "vemer"}.items():
        fill(label, value)
    tab.button("Number=Plur").click()
    tab.assert_accessible()
    tab.word(1, 5).click()
    tab.button("Join next word").click()
    expect(tab.word(1, 5)).to_contain_text("near a")
    tab.button("Undo", panel).click()
    tab.button("Start sentence here").click()
    expect(tab.cards).to_have_count(3)
    tab.button("Close the panel").click()
    tab.button("Join next", tab.cards.first).click()
    expect(tab.cards).to_have_count(2)
    for _ in range(2):
        tab.button("Undo").click()
    tab.button("Checked", tab.cards.first).click()
    return tab.saved()


@WIDTHS
@pytest.mark.parametrize("correct", [correct_by_keyboard, correct_by_mouse])
def test_picked_sentences_are_corrected_and_only_those_are_trained_on(visit, correct, size):
    tab = visit(size)
    tab.choose("Model", "email · compact")
    tab.open("next.conllu", PICKED)
    path = correct(tab)
    (sentence,) = read_files(path, path, None, "utf-8").train
    assert [[word[place] for place in (FORM, LEMMA, UPOS, FEATS, HEAD, DEPREL)] for word in sentence.words[2:5]] == [
        ["the", "the", "DET", "_", "4", "det"],
        ["vemere", "vemer", "NOUN", "Number=Plur", "2", "obj"],
        ["near", "near", "ADP", "_", "7", "case"],
    ]
    assert is_valid(path.read_text())
    assert path.read_text().startswith(PICKED[: PICKED.index("2\tpupana")].replace("\n1\t", "\n# checked = yes\n1\t"))
    assert path.read_text().endswith(PICKED[PICKED.index("# sent_id = b") :])
    expect(tab.page.locator("#note")).to_contain_text("use 1 sentence as gold. It will leave out 1 sentence that")


def test_the_model_parses_again_around_fixed_arcs_and_fills_in_missing_ones(visit, site):
    tab = visit()
    page = tab.page
    tab.open("half.conllu", PICKED.replace("0\troot\t_\t_\n2\tgegeto", "_\t_\t_\t_\n2\tgegeto"))
    tab.button("Next unsure word").click()
    first = page.locator(".word:focus").get_attribute("data-key")
    tab.keys("k n")
    expect(page.locator(".word:focus")).to_have_attribute("aria-label", re.compile("unsure"))
    assert page.locator(".word:focus").get_attribute("data-key") > first
    tab.keys("z")
    tab.word(1, 6).click()
    tab.keys("r p")
    expect(page.locator("#note")).to_contain_text("Parsed again by email · compact")  # The chosen model cannot.
    tab.button("Fill in the heads of 1 sentence").click()
    expect(page.locator("#fill")).to_be_hidden()
    heads = [[word[HEAD] for word in sentence.words] for sentence in read(tab.saved())]
    assert (heads[0].count("0"), heads[0][5], heads[1]) == (1, "0", ["0", "1"])
    site.catalogue.by_alias = {"": site.catalogue}
    tab.button("Parse again").first.click()
    expect(page.get_by_role("alert")).to_contain_text("--alias keeps-arcs")


def test_a_file_is_downloaded_unchanged_and_a_draft_outlives_the_page(visit, site):
    tab = visit()
    page, gold = tab.page, UNSIGNED
    tab.choose("Model", "email · keeps-arcs")
    tab.parse("we ran home")
    page.get_by_role("link", name="API").click()
    page.go_back()
    expect(tab.cards.get_by_role("heading")).to_have_text("we ran home")
    expect(page.get_by_label("Text to parse")).to_have_value("we ran home")
    expect(page.get_by_label("Model")).to_have_value("email · keeps-arcs")

    windows = f"\ufeff{gold}".replace("\n", "\r\n").encode()
    tab.open("gold.conllu", windows)
    assert tab.saved().read_bytes() == windows
    tab.word(2, 2).click()
    tab.keys("m 'geget Enter c")
    page.reload()
    expect(page.locator("#summary")).to_have_text("gold.conllu · 2 sentences · 1 checked")
    page.evaluate("sessionStorage.clear()")  # As in a new tab.
    page.reload()
    assert [sentence.words[1][LEMMA] for sentence in read_gold(tab.saved())] == ["pupana", "geget"]


def test_nothing_is_lost_to_a_slow_reply_or_a_duplicated_tab(visit, site):
    tab = visit()
    page = tab.page
    tab.open("a.conllu", UNSIGNED)
    tab.saved()
    expect(page.locator("#note")).to_contain_text("Training will use 2 sentences as gold.")
    site.held = b"we ran"
    tab.submit("we ran")
    tab.word(2, 2).click()
    tab.keys("m 'geget Enter")
    site.held = None
    expect(page.locator("#note")).to_contain_text("the new text is not shown")
    tab.settle()

    site.held = b'"keep"'
    for index in (0, 1):
        tab.button("Parse again", tab.cards.nth(index)).click()
    site.held = None
    tab.settle()
    tab.button("Undo").first.click()
    tab.button("Undo").first.click()
    expect(page.get_by_label("Lemma")).to_have_value("geget")  # Each parse was a step, so the lemma's is still there.

    with page.expect_popup() as opened:  # It gets a copy of the session storage, as a duplicated tab does.
        page.evaluate("void open(location)")
    with opened.value as other:
        (copy := Visit(other, tab.folder)).settle()
        copy.submit("we ran")
        expect(other.locator("article h2")).to_have_text(["we ran"])
    page.reload()
    assert [sentence.words[1][LEMMA] for sentence in read(tab.saved())] == ["pupana", "geget"]


def new_tab(context, url, folder):
    tab = Visit(context.new_page(), folder)
    tab.page.set_default_timeout(WAIT)
    tab.page.goto(url)
    tab.settle()
    return tab


def test_a_tab_that_only_turns_a_page_hides_no_corrections_of_another(browser, site, tmp_path):
    with browser.new_context() as context:
        first = new_tab(context, site.url, tmp_path)
        first.open("a.conllu", MANY_PICKED)
        second = new_tab(context, site.url, tmp_path)
        for sentence in range(1, 6):
            first.set_lemma(sentence, 2, "mine")
        first.wait_until_stored()
        second.button("Next").click()
        expect(second.cards).to_have_count(2)
        first.page.close()
        second.page.close()
        assert new_tab(context, site.url, tmp_path).lemmas().count("mine") == 5


def test_two_tabs_that_go_on_with_one_draft_each_keep_their_corrections(visit):
    tab = visit()
    tab.open("a.conllu", MANY_PICKED)
    tab.set_lemma(1, 2, "both")
    tab.wait_until_stored()
    other = new_tab(tab.page.context, tab.page.url, tab.folder)
    with other.page:
        tab.set_lemma(2, 2, "first")
        tab.wait_until_stored()
        other.button("Next").click()
        expect(other.drafts).to_contain_text(["2 of 22 sentences changed"])
        other.button("Previous").click()
        other.set_lemma(2, 2, "second")
        other.wait_until_stored()
    tab.page.evaluate("sessionStorage.clear()")  # As in a new tab.
    tab.page.reload()
    assert tab.lemmas()[:2] == ["both", "second"]
    tab.button("Reopen a.conllu").click()
    expect(tab.drafts).to_have_count(0)  # The other one has been downloaded.
    assert tab.lemmas()[:2] == ["both", "first"]
    tab.page.get_by_text("Drafts that you have downloaded").click()
    tab.button("Reopen a.conllu").click()
    tab.choose("View", "Table")
    expect(tab.cards.nth(1)).to_contain_text("second")


def test_any_number_of_replaced_drafts_are_listed_until_they_are_discarded(visit):
    tab = visit(PHONE)
    for number in range(12):
        tab.open(f"{number}<b>.conllu", PICKED)
        tab.set_lemma(1, 2, number)
    tab.parse("we ran")
    tab.wait_until_stored()
    tab.page.reload()
    expect(tab.drafts).to_have_count(12)
    tab.assert_accessible()
    with tab.page.expect_event("dialog", lambda dialog: not dialog.accept()):
        tab.button("Discard 5<b>.conllu").click()
    expect(tab.drafts).to_have_count(11)
    tab.button("Reopen 0<b>.conllu").click()
    expect(tab.drafts).to_have_count(10)
    assert tab.lemmas() == ["0", "gegeto"]


@pytest.mark.slow
def test_corrections_stay_within_reach_when_storage_is_full(chromium, site, tmp_path):
    with chromium.new_context() as context:
        page = context.new_page()
        context.new_cdp_session(page).send("Storage.overrideQuotaForOrigin", {"origin": site.url, "quotaSize": 1})
        page.goto(site.url)
        (tab := Visit(page, tmp_path)).settle()
        tab.open("a.conllu", PICKED)
        tab.set_lemma(1, 2, "kept")
        expect(page.locator("#unstored")).to_be_visible()
        tab.open("b.conllu", PICKED)
        assert tab.asks_before_closing()
        expect(page.locator("#unstored")).to_be_visible()
        tab.button("Reopen a.conllu").click()
        expect(tab.drafts).to_have_count(0)
        assert tab.lemmas() == ["kept", "gegeto"]
        expect(page.locator("#unstored")).to_be_hidden()
        assert not tab.asks_before_closing()


def test_drafts_of_format_1_still_open(visit, site):
    tab = visit()
    tab.page.goto(f"{site.url}/static/page/main.css")
    tab.page.evaluate("sessionStorage.clear(); void indexedDB.deleteDatabase('arcsweep')")
    names = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
    rows = [dict(zip(names, line.split("\t"), strict=True)) for line in UNSIGNED.strip().splitlines()[-2:]]
    rows[1]["lemma"] = "old"
    edited = {"comments": ["# checked = no"], "rows": rows, "columns": list(map(str.upper, names)), "origin": 1}
    doc = {"source": UNSIGNED, "tail": [], "sentences": [0, edited], "gold": False, "edited": True}
    choices = {"text": "", "model": "", "compare": "", "view": "", "zoom": "fit", "order": "text", "page": 0}
    values = choices | {"hideAgreeing": False, "correcting": True, "unsaved": True}
    records = [{"time": time, "values": values | {"doc": doc | {"name": f"{time}.conllu"}}} for time in (1, 2)]
    tab.page.evaluate(
        """(records) => new Promise((resolve) => {
          const opening = indexedDB.open("arcsweep", 1);
          opening.onupgradeneeded = () => {
            const store = opening.result.createObjectStore("drafts");
            store.createIndex("time", "time");
            for (const record of records) store.put(record, `0.${record.time}`);
          };
          opening.onsuccess = () => resolve();
        })""",
        records,
    )
    tab.page.goto(site.url)
    expect(tab.page.locator("#summary")).to_contain_text("2.conllu")
    tab.page.reload()
    tab.button("Reopen 1.conllu").click()
    expect(tab.drafts).to_contain_text(["2.conllu"])
    assert [sentence.words[1][LEMMA] for sentence in read_gold(tab.saved(valid=False))] == ["old"]


@pytest.mark.parametrize(
    ("field", "text", "reason"),
    [
        ("Head", "77", "A head is a word's number"),
        ("Label", "no label", "cannot hold a space"),
        ("The word, with a space at each split", "the vemere", "has not been split yet"),
    ],
)
def test_text_that_is_not_in_the_tree_holds_back_everything_else(visit, field, text, reason):
    tab = visit()
    page, box = tab.page, tab.page.get_by_label(field, exact=True)
    tab.open("a.conllu", MANY_PICKED)
    tab.word(1, 3).click()
    box.fill(text)
    buttons = [tab.button(name).first for name in ("Checked", "Next unsure", "Download CoNLL-U", "Export", "Parse")]
    for target in [*buttons, tab.word(1, 1), tab.button("Close the panel")]:
        target.click()
        expect(page.get_by_role("alert")).to_contain_text(reason)
        tab.button("Dismiss the message").click()
    tab.keys("Shift+Tab " * 3)
    expect(box).to_be_focused()
    expect(box).to_have_value(text)
    assert tab.asks_before_closing()
    tab.button("Cancel the correction").click()
    assert tab.saved().read_text() == MANY_PICKED


def test_a_valid_value_is_taken_by_the_next_click_and_a_head_that_is_being_picked_is_waited_for(visit):
    tab = visit()
    page = tab.page
    tab.open("a.conllu", PICKED)
    tab.word(1, 3).click()
    tab.keys("h '77 Enter Backspace Backspace '1")
    tab.button("Checked").first.click()
    expect(page.locator("#summary")).to_contain_text("1 checked")
    tab.word(2, 2).click()
    tab.keys("g c")
    expect(page.get_by_role("alert")).to_contain_text("Choose the head first")
    tab.word(1, 1).click()
    expect(page.get_by_role("alert")).to_contain_text("must be in the same sentence")
    tab.button("Checked").last.click()
    expect(page.get_by_role("alert")).to_contain_text("Choose the head first")
    tab.keys("Escape")
    assert [sentence.words[2][HEAD] for sentence in read_gold(tab.saved())] == ["1"]


def test_a_word_that_is_split_in_a_file_with_an_enhanced_graph_leaves_it_valid(visit):
    enhanced = re.sub(r"\t(\d)\t(\w+)\t_\t", r"\t\1\t\2\t\1:\2\t", UNSIGNED)
    assert is_valid(enhanced)
    tab = visit()
    tab.open("a.conllu", enhanced)
    tab.word(1, 3).click()
    tab.keys(f"s End {'ArrowLeft ' * 6} Space Enter")
    assert is_valid(tab.saved().read_text())
    tab.word(1, 4).click()
    tab.keys("t 'NOUN Enter")
    path = tab.saved()
    assert is_valid(path.read_text())
    assert read_gold(path)[0].forms[2:4] == ["the", "vemere"]


def test_a_parsed_text_is_gold_only_where_it_is_corrected_in_the_page_or_in_an_editor(visit, site, lines):
    tab = visit()
    tab.choose("Model", "email · compact")
    tab.parse("\n\n".join(lines[:5]))
    tab.page.get_by_label("Correct", exact=True).check()
    tab.set_lemma(1, 1, "mine")
    tab.word(2, 1).click()
    tab.keys("r p")
    expect(tab.page.locator("#note")).to_contain_text("Parsed again")
    tab.word(3, 1).click()
    tab.keys("h '2 Enter ArrowRight h '1 Enter")
    path = tab.saved(valid=False)
    expect(tab.page.locator("#note")).to_have_text(
        "Downloaded. Training will use 1 sentence as gold. "
        "Of 1 sentence, it will use only the arcs that are not guesses. "
        "It will leave out 2 sentences that nobody has corrected or checked. "
        "It will leave out 1 sentence with a warning to mend (number 3)."
    )
    corrected, reparsed = read_gold(path)
    assert corrected.words[0][LEMMA] == "mine"
    assert [word[HEAD] for word in reparsed.words] == ["0"] + ["_"] * (len(reparsed.words) - 1)
    *_, last = read(path)
    assert gold_part(last) is None
    last.words[0][DEPREL] = "vocative"
    assert gold_part(last) == last


def test_the_page_and_all_that_it_saves_say_that_a_synthetic_model_is_no_parser(visit, site, monkeypatch):
    model = site.catalogue.find(None).model
    monkeypatch.setitem(vars(model), "manifest", model.manifest.model_copy(update={"synthetic": True}))
    tab = visit()
    tab.parse("we ran\n\nthey ran")
    page, notice = tab.page, tab.page.locator("#synthetic")
    expect(notice).to_have_text(f"email: {SYNTHETIC_WARNING}")
    tab.assert_accessible()
    download = tab.saved().read_text()
    assert download.count(f"# warning = {SYNTHETIC_WARNING}\n") == 2
    tab.button("Export").first.click()
    tab.choose("Format", "tikz-dependency")
    assert SYNTHETIC_WARNING in page.get_by_label("The exported text").input_value()
    assert SYNTHETIC_WARNING in tab.saved(tab.button("Save SVG").click).read_text()
    tab.keys("Escape")

    tab.choose("Model", "email · compact")
    expect(notice).to_be_hidden()
    assert SYNTHETIC_WARNING not in tab.saved().read_text()
    tab.open("old.conllu", download)
    page.emulate_media(media="print")
    expect(notice).to_be_visible()


def test_a_slow_request_a_503_and_a_degraded_server_are_in_view(visit, site, lines):
    tab = visit(PHONE)
    page = tab.page
    tab.parse("\n\n".join(lines[:8]))
    site.held = b"we ran"
    tab.submit("we ran")
    tab.cards.last.scroll_into_view_if_needed()
    expect(page.locator("#busy")).to_have_text("Parsing…")
    tab.assert_in_view(page.locator("#busy"))
    site.traffic.stopping, site.held = True, None
    expect(page.get_by_role("alert")).to_contain_text("503: the server is stopping")
    tab.assert_in_view(page.get_by_role("alert"))
    expect(tab.cards).to_have_count(0)
    site.traffic.stopping, site.catalogue.problems = False, [f"The registry cannot be read: {MARKUP}"]
    tab.button("Try again").click()
    expect(tab.cards.get_by_role("heading")).to_have_text("we ran")
    expect(page.locator("#degraded")).to_contain_text(site.catalogue.problems[0])
    expect(page.locator("#error")).to_be_empty()
    site.traffic.stopping = True
    tab.choose("Model", "email · compact")
    expect(tab.cards).to_have_count(0)  # They were the other model's.


def test_a_token_is_asked_for_once_and_stays_out_of_exports(visit, site):
    site.token = "sécret"
    tab = visit(PHONE)
    page = tab.page
    expect(page.get_by_role("alert")).to_have_text("This server needs a token.")
    tab.assert_accessible()
    tab.keys("'wrong Enter")
    expect(page.get_by_role("alert")).to_have_text("That token was refused.")
    page.get_by_label("Token").fill(site.token)
    tab.keys("Enter")
    expect(tab.cards).to_have_count(1)
    page.reload()
    tab.settle()
    expect(page.locator("#login")).to_be_hidden()
    tab.button("Export all").click()
    tab.choose("Format", "curl")
    command = page.get_by_label("The exported text").input_value()
    assert ("Bearer $ARCSWEEP_TOKEN" in command, site.token in command) == (True, False)
    assert json.loads(command.splitlines()[1])["text"].startswith("The barista")


def test_a_swapped_model_is_followed_and_corrections_stay(visit, site, lines):
    tab = visit()
    page, first = tab.page, site.catalogue.find(None)
    second = site.catalogue.find(None, "compact")

    def labels():
        return [word[DEPREL] for sentence in read(tab.saved()) for word in sentence.words]

    site.held = lines[0].encode()
    with page.expect_request("**/v1/parse"):
        tab.submit(lines[0])
    site.catalogue.served, site.held = {"email": second}, None  # After the page has listed the models.
    expect(page.locator("#note")).to_contain_text(f"has changed. It is now {second.version}")
    tab.settle()
    assert labels() == [label for tree in second.model.parse_text(lines[0]) for label in tree.labels]

    page.get_by_label("Correct", exact=True).check()
    tab.word(1, 1).click()
    tab.keys("l 'vocative Enter")
    corrected = labels()
    site.catalogue.served = {"email": replace(first, version="models:/é/3")}
    page.evaluate("dispatchEvent(new Event('focus'))")  # As when the user comes back to the tab.
    expect(page.locator("#about")).to_contain_text("models:/é/3")
    tab.settle()
    assert (labels(), corrected[0]) == (corrected, "vocative")


def test_every_example_in_the_docs_works_and_a_link_leads_back(window, site, monkeypatch):
    async def scrape():  # The real one asks Ray's nodes.
        return b"# No metrics\n"

    monkeypatch.setattr("platform.serve.metrics.scrape", scrape)
    page = window[0]
    page.goto(f"{site.url}/docs")
    paths = page.request.get(f"{site.url}/openapi.json").json()["paths"]
    forms = page.locator(".opblock")
    expect(forms).to_have_count(sum(map(len, paths.values())))
    for form in forms.all():
        form.locator(".opblock-summary-control").click()
        form.get_by_role("button", name="Try it out").click()
        form.get_by_role("button", name="Execute").click()
        reply = form.locator(".live-responses-table .response")
        expect(reply.locator(".response-col_status")).to_have_text("200")
        if "/process" in form.locator(".opblock-summary-path").text_content():
            expect(reply).to_contain_text(r"\troot\t")
        form.locator(".opblock-summary-control").click()
    assert page.locator(".errors-wrapper").count() == 0
    assert page.get_by_role("link", name="Back to the page").evaluate("link => link.href") == f"{site.url}/"


def audited(**suggestions):
    """The sentences of `UNSIGNED`, with an item of MISC for some of their words."""
    text = UNSIGNED
    for form, item in suggestions.items():
        text = re.sub(rf"(?m)^(\d\t{form}\t.*\t)_$", lambda line, item=item: line[1] + item, text)
    return text


@WIDTHS
def test_an_audited_file_opens_at_its_likeliest_error_and_one_key_settles_each(visit, size):
    tab = visit(size)
    suggested = tab.page.locator("#suggested")
    items = {"thevemere": r"AuditFEATS=2.50:Case=Acc\pNumber=Sing", "peruge": "AuditHEAD=4.00:3"}
    tab.open("audited.conllu", audited(gegeto="AuditDEPREL=9.10:acl", near="AuditUPOS=3.00:ADV", **items))
    expect(tab.word(2, 2)).to_be_focused()
    expect(suggested).to_contain_text(re.compile("the label .acl., in place of .dep."))
    tab.assert_in_view(tab.button("Accept (a)"))
    tab.assert_accessible()
    tab.keys("a")
    expect(suggested).to_contain_text("3 thevemere")
    tab.keys("e d")
    expect(tab.word(1, 3)).to_be_focused()
    tab.keys("a a")
    expect(tab.page.locator("#note")).to_have_text("No likely error is left.")

    first, second = read_gold(path := tab.saved())
    assert (second.words[1][DEPREL], first.words[5][HEAD], first.words[2][FEATS]) == (
        "acl",
        "3",
        "Case=Acc|Number=Sing",
    )
    assert re.findall(r"\t(\w+)\t.*(Audit.*)", path.read_text()) == [("near", "AuditUPOS=dismissed")]
    assert first.words[3][UPOS] == "ADP"
    assert is_valid(path.read_text())


def test_a_suggested_head_follows_its_word_when_words_are_joined(visit):
    tab = visit()
    tab.open("audited.conllu", audited(peruge="AuditHEAD=4.00:3"))
    tab.word(1, 1).click()
    tab.keys("j e")
    expect(tab.page.locator("#suggested")).to_contain_text("2 thevemere")


def test_the_page_stays_at_a_suggestion_that_breaks_the_tree(visit):
    tab = visit()
    tab.open("audited.conllu", audited(gegeto="AuditHEAD=9.00:0", near="AuditUPOS=3.00:ADV"))
    tab.keys("a")
    expect(tab.page.locator("#warning")).to_contain_text("More than one root")
    expect(tab.word(2, 2)).to_be_focused()
