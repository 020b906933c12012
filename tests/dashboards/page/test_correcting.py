"""What a correction fixes, and what the page says when it cannot make one."""

import json

import pytest
from playwright.sync_api import expect

from arcsweep.annotation.sentence import LEMMA
from arcsweep.conllu import read
from tests.dashboards.page.visits import PHONE, PICKED, UNSIGNED, conllu_of


def kept_arcs(tab):
    """The head and any label that the page asks a model to keep, by the word's number, as the export shows them."""
    tab.button("Export").first.click()
    tab.choose("Format", "curl")
    body = json.loads(tab.page.get_by_label("The exported text").input_value().splitlines()[1])
    tab.button("Close the dialog").click()
    return {word["id"]: (word["head"], word.get("deprel")) for word in body.get("keep", [[]])[0] if "head" in word}


def test_what_is_typed_is_fixed_even_if_unchanged_and_nothing_else_is(visit):
    tab = visit()
    tab.open("a.conllu", PICKED)
    tab.word(1, 1).click()
    tab.keys("h '2 Enter l 'nsubj Enter End h '3 Enter")
    assert kept_arcs(tab) == {1: (2, "nsubj"), 6: (3, None)}
    tab.word(1, 6).click()
    tab.keys("p")
    expect(tab.page.locator("#note")).to_contain_text("Parsed again")
    expect(tab.page.locator("#facts")).to_contain_text("head fixed")
    assert kept_arcs(tab) == {1: (2, "nsubj"), 6: (3, None)}
    tab.word(1, 6).click()
    tab.keys("k")
    assert kept_arcs(tab)[6][1] is not None


def test_typing_a_head_that_a_word_has_leaves_its_sentence_checked(visit):
    tab = visit()
    tab.open("a.conllu", PICKED)
    tab.word(1, 1).click()
    tab.keys("c h '2 Enter")
    assert tab.saved().read_text().count("# checked = yes") == 1


def test_a_files_head_past_the_last_word_is_named_before_parsing_again(visit):
    tab = visit()
    tab.open("a.conllu", conllu_of("we ran home").replace("\t0\tdep", "\t_\t_").replace("\t2\tdep", "\t9\tdep"))
    tab.button("Parse again").click()
    expect(tab.page.get_by_role("alert")).to_contain_text("fit in no tree. No head: 3 “home”.")


def test_a_split_or_a_join_keeps_a_real_lemma_and_names_the_lemma_that_it_leaves(visit):
    tab = visit()
    tab.open("a.conllu", PICKED.replace("pupana\tpupana", "pupana\tpup"))
    tab.word(1, 3).click()
    tab.keys(f"s End {'ArrowLeft ' * 6} Space Enter")
    assert "“the” has the lemma “the”" in tab.page.locator("#note").text_content()
    tab.word(1, 2).click()
    tab.keys("j")
    assert "“pupana the” has the lemma “pup”" in tab.page.locator("#note").text_content()
    assert next(read(tab.saved())).words[1][LEMMA] == "pup"


def test_a_sentence_is_joined_only_with_the_one_that_is_shown_next(visit):
    tab = visit()
    tab.open("a.conllu", UNSIGNED)
    orders = iter(["Least sure first", "Surest first"])
    while "Sentence 1" in tab.cards.first.text_content():
        tab.choose("Order", next(orders))
    tab.button("Join next", tab.cards.last).click()
    assert tab.cards.count() == 2
    expect(tab.page.get_by_role("alert")).to_contain_text("sentence 2, which is not shown next")
    tab.choose("Order", "As written")
    tab.button("Join next", tab.cards.first).click()
    expect(tab.cards).to_have_count(1)


@pytest.mark.parametrize(
    ("keys", "problem"),
    [("r Home r", "More than one root"), ("h '1 Enter Home h '2 Enter", "A cycle")],
    ids=["roots", "cycle"],
)
def test_fixed_arcs_that_fit_no_tree_are_named_with_their_sentence(visit, keys, problem):
    tab = visit()
    tab.open("a.conllu", PICKED)
    tab.word(2, 2).click()
    tab.keys(f"{keys} p")
    tab.settle()
    message = tab.page.get_by_role("alert").text_content()
    assert message.startswith(f"The fixed arcs of sentence 2 fit in no tree. {problem}: 1 “we” and 2 “gegeto”.")


def test_a_head_typed_as_a_form_that_stands_twice_is_asked_for_by_number(visit):
    tab = visit()
    tab.open("a.conllu", conllu_of("The dog bit the dog"))
    tab.word(1, 3).click()
    tab.keys("h 'dog Enter")
    assert "as words 2 and 5" in tab.page.get_by_role("alert").text_content()
    tab.keys("Escape")


def test_a_finger_can_use_the_panel_and_check_a_sentence_there(visit):
    tab = visit(PHONE)
    panel = tab.page.locator("#panel")
    tab.open("a.conllu", PICKED.replace("\tobj\t", "\tobl:unmarked\t"))
    tab.word(1, 3).click()
    sizes = [button.bounding_box() for button in panel.get_by_role("button").all()]
    assert min(min(size["width"], size["height"]) for size in sizes) >= 44
    assert panel.get_by_label("Label").evaluate("field => field.scrollWidth <= field.clientWidth")
    tab.button("Checked", panel).click()
    expect(tab.button("Checked", panel)).to_have_attribute("aria-pressed", "true")
    assert tab.saved().read_text().count("# checked = yes") == 1
