"""The enhanced graph: each rule, the validator on any tree, the official scorer on EWT, and every way to ask for it."""

import csv
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from udtools import udeval

import arcsweep
from arcsweep.annotation.editing import without_empty_nodes
from arcsweep.annotation.sentence import DEPS, Sentence
from arcsweep.conllu import read_trees
from arcsweep.enhanced import PLAIN_ENHANCER, Enhancer
from arcsweep.enhanced.basic import BasicTree
from tests.sketches import sketched
from tests.validator import is_valid

IN_THE_PARK = "ate/VERB/0/root/_/0:root in/ADP/3/case/_/3:case parks/NOUN/1/obl/_/1:obl:in"
# Each sketch, and the DEPS of the words whose arcs are not their basic ones alone.
RULES = {
    "conjoined subjects": (
        "Maria/PROPN/4/nsubj and/CCONJ/3/cc Ali/PROPN/1/conj left/VERB/0/root",
        {"Ali": "1:conj|4:nsubj"},
    ),
    "a shared subject and object": (
        "Maria/PROPN/2/nsubj bought/VERB/0/root and/CCONJ/4/cc sold/VERB/2/conj shares/NOUN/2/obj",
        {"Maria": "2:nsubj|4:nsubj", "shares": "2:obj|4:obj"},
    ),
    "an object that is not shared, and a passive": (
        "Ali/PROPN/2/nsubj stole/VERB/0/root it/PRON/2/obj and/CCONJ/6/cc was/AUX/6/aux:pass caught/VERB/2/conj",
        {"Ali": "2:nsubj|6:nsubj:pass"},
    ),
    "a conjunct with its own subject": (
        "I/PRON/2/nsubj came/VERB/0/root and/CCONJ/5/cc you/PRON/5/nsubj left/VERB/2/conj",
        {},
    ),
    "control by the subject, through two verbs": (
        "Maria/PROPN/2/nsubj wants/VERB/0/root to/PART/4/mark try/VERB/2/xcomp selling/VERB/4/xcomp",
        {"Maria": "2:nsubj|4:nsubj|5:nsubj"},
    ),
    "control by the object": (
        "Maria/PROPN/2/nsubj asked/VERB/0/root Ali/PROPN/2/obj to/PART/5/mark sell/VERB/2/xcomp",
        {"Ali": "2:obj|5:nsubj"},
    ),
    "a relative pronoun, shared by conjuncts": (
        "firms/NOUN/0/root that/PRON/3/nsubj/PronType=Rel grew/VERB/1/acl:relcl and/CCONJ/5/cc fell/VERB/3/conj",
        {"firms": "0:root|3:nsubj|5:nsubj", "that": "1:ref", "fell": "1:acl:relcl|3:conj"},
    ),
    "a relative clause with no pronoun": (
        "firms/NOUN/0/root Maria/PROPN/3/nsubj bought/VERB/1/acl:relcl",
        {"firms": "0:root|3:obj"},
    ),
}


def graph(sketch, enhancer=PLAIN_ENHANCER):
    return enhancer.graph(BasicTree.of(sketched(sketch)))


@pytest.mark.parametrize(("sketch", "changed"), RULES.values(), ids=RULES)
def test_a_rule_adds_its_arcs_and_no_others(sketch, changed):
    assert graph(sketch) == [changed.get(word[1], f"{word[6]}:{word[7]}") for word in sketched(sketch).words]


def test_a_label_names_only_the_markers_that_training_had():
    enhancer = Enhancer.of([sketched(IN_THE_PARK)])
    assert graph(IN_THE_PARK.replace("in/", "In/"), enhancer)[2] == "1:obl:in"
    assert graph(IN_THE_PARK.replace("in/", "ni=in/"), enhancer)[2] == "1:obl:in"
    assert graph(IN_THE_PARK.replace("in/", "near/"), enhancer)[2] == "1:obl"
    assert graph(IN_THE_PARK)[2] == "1:obl"
    assert graph(IN_THE_PARK, enhancer.extended(Enhancer.of([sketched("a/X/0/root")])))[2] == "1:obl:in"


@st.composite
def any_tree(draw):
    order = draw(st.permutations(range(1, draw(st.integers(1, 8)) + 1)))
    labels = st.sampled_from(["conj", "xcomp", "acl:relcl", "acl", "nsubj", "obj", "obl", "case", "cc", "advmod"])
    words = {order[0]: "w/VERB/0/root"}
    for attached, word in enumerate(order[1:], 1):
        feats = draw(st.sampled_from(["_", "PronType=Rel"]))
        words[word] = f"w/VERB/{draw(st.sampled_from(order[:attached]))}/{draw(labels)}/{feats}"
    return " ".join(words[word] for word in sorted(words))


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.lists(any_tree(), min_size=40, max_size=40))
def test_the_graph_of_any_tree_is_valid(sketches):
    blocks = []
    for number, sketch in enumerate(sketches):
        words = [[*word[:DEPS], deps, "_"] for word, deps in zip(sketched(sketch).words, graph(sketch), strict=True)]
        blocks.append(Sentence(words, [(0, f"# sent_id = {number}"), (0, f"# text = {' '.join('w' * len(words))}")]))
    assert is_valid("".join(map(str, blocks)))


def test_ewts_dev_trees_reach_98_elas(data_folder, tmp_path):
    """The markers are learnt from GUM."""
    enhancer = Enhancer.of(read_trees(data_folder / "ud/UD_English-GUM/en_gum-ud-dev.conllu"))
    gold = data_folder / "ud/UD_English-EWT/en_ewt-ud-dev.conllu"
    sentences = [without_empty_nodes(sentence) for sentence in read_trees(gold)]
    for sentence in sentences:
        for word, deps in zip(sentence.words, enhancer.graph(BasicTree.of(sentence)), strict=True):
            word[DEPS] = deps
    (ours := tmp_path / "ours.conllu").write_text("".join(map(str, sentences)))
    assert udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in (gold, ours)))["ELAS"].f1 > 0.98


@pytest.fixture(scope="module")
def folder(exported, tmp_path_factory):
    model = arcsweep.load(exported / "compact")
    grammar = replace(model.grammar, enhancer=Enhancer.of([sketched(IN_THE_PARK)]))
    replace(model, grammar=grammar).save(path := tmp_path_factory.mktemp("enhancing") / "model")
    return path


def test_the_command_enhances_kept_trees_and_keeps_a_graph_only_if_asked(folder, parse_here, tmp_path):
    shared, _ = RULES["a shared subject and object"]
    (path := tmp_path / "trees.conllu").write_text(str(sketched(shared)) + str(sketched(IN_THE_PARK + "side")))

    def deps(kept):
        done = parse_here("--model", folder, "--enhanced", "--keep", f"tags,lemmas,feats,arcs{kept}", path)
        assert "left out" not in done.stderr
        return [line.split("\t")[DEPS] for line in done.stdout.splitlines() if line[:1].isdigit()]

    assert deps("") == [*graph(shared), "0:root", "3:case", "1:obl:in"]
    assert deps(",deps") == [*graph(shared), "0:root", "3:case", "1:obl:inside"]


def test_python_conllu_and_tables_give_one_graph(folder, parse_here, tmp_path):
    (path := tmp_path / "text.txt").write_text(text := "We ordered two tacos and loved them. They left!")
    model = arcsweep.load(folder)
    trees = model.parse_text(text, enhanced=True)
    expected = [deps for tree in trees for deps in tree.deps]
    assert "_" not in expected
    assert {deps for tree in model.parse_text(text) for deps in tree.deps} == {"_"}
    options = "--model", folder, "--enhanced", "--input", "text", path
    assert parse_here(*options).stdout == "".join(tree.to_conllu() for tree in trees)
    table = parse_here(*options, "--output", "csv").stdout
    assert [row["deps"] for row in csv.DictReader(table.splitlines())] == expected
