"""A tree as words, as a picture and as rows."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

import arcsweep
from arcsweep.columns import Tree
from arcsweep.model.text_trees import TextTree


def tree_of(words, heads, labels=None, **columns):
    count = len(heads)
    labels = (labels or "dep " * count).split()
    return Tree(
        words.split(), ["X"] * count, ["_"] * count, heads, labels, [0.9] * count, ["trained"] * count, **columns
    )


SOLD = tree_of("Maria bought old firms and sold", [2, 0, 4, 2, 6, 2], "nsubj root amod obj cc conj")


@pytest.fixture(scope="module")
def model(exported):
    stored = arcsweep.load(exported / "compact")
    return replace(stored, tokeniser=replace(stored.tokeniser, contractions={"du": ["de", "le"]}))


def test_a_tree_is_a_sequence_of_words_that_know_each_other():
    maria, bought, old, firms, _, sold = SOLD
    assert (len(SOLD), SOLD[-1], SOLD[2:4], SOLD.root) == (6, sold, [old, firms], bought)
    assert (maria.id, maria.form, maria.deprel, maria.head, bought.head) == (1, "Maria", "nsubj", bought, None)
    assert (bought.children, bought.subtree, firms.span) == ([maria, firms, sold], list(SOLD), "old firms")
    assert len({maria, SOLD[0], replace(SOLD)[0]}) == 2
    with pytest.raises(IndexError):
        SOLD[6]


def test_features_are_a_dictionary():
    tree = tree_of("a b", [0, 1], feats=["Case=Acc,Nom|Number=Sing", "_"])
    assert [word.feats for word in tree] == [{"Case": "Acc,Nom", "Number": "Sing"}, {}]


def test_dependents_are_those_of_the_graph_if_there_is_one():
    assert (SOLD[1].dependents("nsubj", "obj"), SOLD[5].dependents("nsubj")) == ([SOLD[0], SOLD[3]], [])
    enhanced = replace(SOLD, deps=["2:nsubj|6:nsubj:xsubj", "0:root", "4:amod", "2:obj", "6:cc", "2:conj:and"])
    assert enhanced[5].dependents("nsubj") == enhanced[5].dependents("nsubj:xsubj") == [enhanced[0]]
    assert enhanced[5].dependents("nsubj:pass", "ns") == []


def test_a_span_of_raw_text_has_its_spacing_and_contractions(model):
    (sentence,) = model.tokeniser.segment(["We like du pain, too"])
    tree = TextTree.of(tree_of(" ".join(sentence.forms), [2, 0, 2, 5, 2, 5, 2]), sentence)
    assert (tree.root.span, tree[4].span, tree[2].span) == ("We like du pain, too", "le pain,", "de")


def drawn(tree):
    svg = ElementTree.fromstring(tree._repr_html_())[0]
    return {text.text: float(text.get("x")) for text in svg.iterfind("{*}text")}, float(svg.get("width"))


def test_a_picture_has_each_word_and_label_as_text_in_its_direction():
    xs, width = drawn(tree_of("<script> &amp; \x00", [0, 1, 1], "root a<b very:long:label"))
    assert 0 < xs["<script>"] < xs["a<b"] < xs["&amp;"] < xs["\ufffd"] < width
    xs, _ = drawn(tree_of("הילד אכל", [2, 0]))
    assert xs["הילד"] > xs["אכל"]
    assert drawn(tree_of("", []))[0] == {}


def test_a_frame_has_the_rows_that_the_command_writes(exported, parse_here, tmp_path):
    texts = ["We ordered two tacos. They loved them!", "", "So did we"]
    (path := tmp_path / "rows.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    printed = parse_here("--model", exported / "compact", "--output", "jsonl", path).stdout
    written = [row | {"id": int(row["id"])} for row in map(json.loads, printed.splitlines())]
    documents = arcsweep.load(exported / "compact").parse_texts(texts)
    frame = arcsweep.to_frame(documents)
    names = [name for name in written[0] if name not in ("confidence", "warning")]
    assert frame[names].to_dict("records") == [{name: row[name] for name in names} for row in written]
    words = [word for trees in documents for tree in trees for word in tree]
    assert frame.head_form.tolist() == [word.head.form if word.head else "_" for word in words]
    assert arcsweep.to_frame(documents[0]).equals(frame[frame.id == 1])
    assert list(arcsweep.to_frame([])) == list(frame)
