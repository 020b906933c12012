"""What the page shows to someone who reads and compares trees, and what it lets them take away."""

import re
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect

from arcsweep.annotation.seen import Seen
from arcsweep.conllu import read
from tests.dashboards.page.visits import LONG, MARKUP, PHONE, conllu_of

LATEX_PAGE = r"\documentclass{article}\usepackage{tikz-dependency}\begin{document}\input{sentence-1}\end{document}"


def test_a_long_tree_shrinks_to_three_quarters_and_then_scrolls(visit):
    tab = visit()
    tab.open("long.conllu", conllu_of(f"{LONG} " * 3))
    tree = tab.page.locator(".tree")
    assert tree.bounding_box()["width"] == pytest.approx(0.75 * float(tree.get_attribute("width")), abs=1)
    tab.word(1, 1).click()
    tab.keys("End")
    expect(tab.word(1, 63)).to_be_in_viewport(ratio=0.99)
    tab.assert_accessible()


def test_each_line_can_be_a_sentence_and_the_box_grows_with_them(visit, lines):
    tab = visit()
    box, texts = tab.page.get_by_label("Text to parse"), [line.rstrip(" .") for line in lines[:8]]
    texts[0] += " . We ran"
    tab.parse("\n".join(texts))
    assert box.evaluate("box => box.scrollHeight <= box.clientHeight")
    assert tab.cards.get_by_role("heading").all_text_contents() != texts
    tab.page.get_by_label("A sentence a line").check()
    expect(tab.cards.get_by_role("heading")).to_have_text(texts)
    assert len(list(read(tab.saved()))) == len(texts)
    tab.button("Export all").click()
    tab.choose("Format", "curl")
    assert '"lines":true' in tab.page.get_by_label("The exported text").input_value()


def side_of_bulge(pixels):
    """Whether a bracket's middle is further "left" or "right" than its ends. `pixels` has it alone, dark on white."""
    rows, columns = np.nonzero(pixels[..., :3].mean(2) < 0.6)
    is_middle = abs(rows - rows.mean()) < np.ptp(rows) / 6
    return "left" if columns[is_middle].mean() < columns[~is_middle].mean() else "right"


def test_brackets_face_their_words_from_right_to_left(visit):
    tab = visit()
    tab.open("hebrew.conllu", conllu_of("הילד ( אכל ) תפוח"))
    expect(tab.word(1, 2).locator(".form")).to_have_css("direction", "rtl")

    tab.button("Export").click()
    picture = ElementTree.parse(tab.saved(tab.button("Save SVG").click)).getroot()
    forms = [node for node in picture.iter() if node.get("class") == "form"]
    tree = picture.find("{*}svg")
    x, y = (2 * round(float(tree.get(axis)) + float(forms[1].get(axis))) for axis in "xy")
    assert side_of_bulge(imread(tab.saved(tab.button("Save PNG").click))[y - 28 : y + 8, x - 7 : x + 7]) == "right"
    tab.choose("Format", "tikz-dependency")
    assert r"{(} \& {אכל} \& {)}" in tab.page.get_by_label("The exported text").input_value()


def test_a_phones_table_shows_whole_labels_and_tags_beside_long_words(visit):
    tab = visit(PHONE)
    rows = conllu_of("Internationalisation notwithstanding counterrevolutionaries")
    tab.open("long.conllu", rows.replace("\tdep\t", "\tobl:unmarked\t").replace("\tX\t", "\tPROPN\t"))
    tab.choose("Compare with", "email · transition")
    box = tab.page.locator(".scroll").bounding_box()
    cells = tab.page.locator("tbody td:is(:nth-child(4), :nth-child(5))").all()
    assert len(cells) == 12
    for cell in cells:
        assert cell.bounding_box()["x"] + cell.bounding_box()["width"] <= box["x"] + box["width"]
        assert cell.evaluate("cell => cell.scrollWidth <= cell.clientWidth")


def test_a_picture_has_room_for_the_models_names_and_can_be_plain(visit):
    tab = visit()
    tab.parse("zzyzx ran")
    tab.choose("Compare with", "email · transition")
    tab.button("Export").click()
    pixels = imread(tab.saved(tab.button("Save PNG").click))[..., :3]
    assert pixels[:, -10:].min() == 1  # No text runs into the edge.
    assert np.ptp(pixels, axis=2).max() > 0.1
    tab.page.get_by_label("Plain, for a paper").check()
    assert np.ptp(imread(tab.saved(tab.button("Save PNG").click))[..., :3], axis=2).max() < 0.1
    assert "dasharray" not in tab.saved(tab.button("Save SVG").click).read_text()


@pytest.mark.parametrize("program", ["pdflatex", "lualatex"])
def test_one_sentence_is_saved_as_conllu_and_as_tikz_that_compiles(visit, program):
    if not (shutil.which(program) and subprocess.run(["kpsewhich", "tikz-dependency.sty"], capture_output=True).stdout):
        pytest.skip(f"no {program} on PATH, or no tikz-dependency")
    tab = visit()
    tab.page.get_by_label("A sentence a line").check()
    tab.parse(f"Zoë's [x] 5% $a_b$ #1 ~^ \\end {{ -- {MARKUP}\nwe ran")
    tab.button("Export").first.click()
    (sentence,) = read(tab.saved(tab.button("Save file").click))
    tab.choose("Format", "tikz-dependency")
    path = tab.saved(tab.button("Save file").click)
    assert path.read_text().count("\\depedge") == len(sentence.words) - 1
    (path.parent / "page.tex").write_text(LATEX_PAGE)
    command = [program, "-halt-on-error", "-interaction=nonstopmode", "page"]
    compiled = subprocess.run(command, cwd=path.parent, capture_output=True, errors="replace")
    assert compiled.returncode == 0, compiled.stdout[-2000:]


def test_a_failed_request_leaves_no_trees_of_the_model_that_was_compared_before(visit, site):
    tab = visit()
    tab.choose("Compare with", "email · transition")
    expect(tab.page.locator(".tree")).to_have_count(2)
    site.traffic.stopping = True
    tab.choose("Compare with", "email · compact")
    expect(tab.page.get_by_role("alert")).to_contain_text("503")
    assert tab.page.locator(".tree").count() == 1
    site.traffic.stopping = False
    tab.button("Try again").click()
    expect(tab.page.locator("figcaption").last).to_contain_text("email · compact")


def test_the_page_says_when_a_model_has_no_mapper_to_compare_without(visit):
    tab = visit()
    tab.choose("Compare with", "itself without the mapper")
    tab.choose("Model", "email · compact")
    assert "email · compact has no mapper" in tab.page.locator("#note").text_content()
    expect(tab.page.locator("#compare option:disabled")).to_have_text("itself (it has no mapper)")


def test_a_model_that_records_its_words_marks_every_new_one(visit, site, sample):
    served = site.catalogue.find(None)
    invented = [f"zq{number}x" for number in range(3_000)]
    missed = [word for word, unseen in zip(invented, served.training_words.unseen(invented), strict=True) if not unseen]
    tab = visit()
    tab.open("new.conllu", conllu_of(f"{missed[0]} The"))
    tab.word(1, 1).click()
    expect(tab.page.locator("#facts")).to_contain_text("probably seen in training")

    recording = replace(served, model=replace(served.model, seen=Seen().including(sample.train)), version="recording")
    assert all(recording.training_words.unseen(invented))
    site.catalogue.served = {"email": recording}
    tab.page.evaluate("dispatchEvent(new Event('focus'))")
    expect(tab.page.locator("#facts")).to_contain_text("· never seen in training")
    tab.word(1, 2).click()
    expect(tab.page.locator("#facts")).to_contain_text("· seen in training")


def test_another_model_keeps_the_page_and_the_count_is_of_the_sentences_shown(visit, lines):
    tab = visit()
    tab.parse("\n\n".join([*lines[:25], *["they"] * 5]))
    tab.button("Next").click()
    tab.choose("Model", "email · transition")
    assert tab.page.locator("#range").text_content() == "21–30 of 30 sentences"
    tab.choose("Compare with", "email")
    tab.page.get_by_label("Hide agreeing").check()
    expect(tab.page.locator("#summary")).to_have_text(re.compile(r"^(1?\d|2[0-5]) of 30 sentences shown$"))


def test_a_reader_downloads_with_a_key_and_hears_nothing_of_training(visit):
    tab = visit()
    assert len(list(read(tab.saved(lambda: tab.keys("Control+s"))))) == 1
    assert tab.page.locator("#note").text_content() == "Downloaded parsed.conllu."
