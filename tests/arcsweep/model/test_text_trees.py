import pickle
from dataclasses import asdict, replace

import pytest

import arcsweep
from arcsweep.annotation.blocks import read_blocks
from arcsweep.annotation.keep import Keep
from arcsweep.columns import Tree
from arcsweep.conllu import to_treebank
from arcsweep.errors import InputError
from arcsweep.pipeline.completion import complete

TEXT = " Zoë left.\n\nSo  did 😀 we"


@pytest.fixture(scope="module")
def model(exported):
    return arcsweep.load(exported / "compact")


def test_texts_together_get_the_trees_and_offsets_that_they_get_alone(model):
    texts = [TEXT, "", "Yes", TEXT[3:]]
    together = model.parse_texts(iter(texts))
    assert together == [model.parse_text(text) for text in texts]
    for text, trees in zip(texts, together, strict=True):
        assert [[text[slice(*span)] for span in tree.offsets] for tree in trees] == [tree.words for tree in trees]


@pytest.mark.parametrize(("given", "message"), [("Yes", "takes a list"), (["Yes", float("nan")], "text 2 is nan")])
def test_what_is_not_a_list_of_texts_is_refused(model, given, message):
    with pytest.raises(InputError, match=message):
        model.parse_texts(given)


def test_trees_are_written_as_the_command_writes_them(model):
    written = complete(model, list(model.tokeniser.segment([TEXT])), Keep(), False, "text")
    assert [tree.to_conllu() for tree in model.parse_text(TEXT)] == [one.text for one in written]
    (tree,) = model.parse([["We", "ran\tfar", "."]])
    bank = to_treebank(list(read_blocks(tree.to_conllu().split("\n"), "tree")))
    assert (bank.forms.tolist(), bank.heads.tolist()) == (["We", "ran far", "."], tree.heads)
    assert (bank.upos.tolist(), bank.labels.tolist()) == (tree.upos, tree.labels)


def test_a_tree_from_text_serves_wherever_a_plain_one_did(model):
    tree = model.parse_text(TEXT)[1]
    plain = Tree(**asdict(tree))
    assert plain == tree == model.parse([tree.words])[0] != replace(tree, heads=[0] * len(tree.words))
    assert pickle.loads(pickle.dumps(tree)).offsets == replace(tree, upos=tree.xpos).offsets == tree.offsets
