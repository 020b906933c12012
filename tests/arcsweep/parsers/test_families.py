"""The contract that every parser family keeps, with its default settings unless those name an encoder."""

from dataclasses import replace
from importlib.metadata import entry_points

import numpy as np
import pytest
from safetensors import safe_open

from arcsweep import family as families
from arcsweep.annotation.trees import find_cycle
from arcsweep.errors import InputError
from arcsweep.evaluation.scoring import tally
from arcsweep.family import ENTRY_POINT, VECTOR_SOURCES, Training, find_family
from arcsweep.grammar import Grammar
from arcsweep.grammar.checking import CodedTrees, broken_rules
from arcsweep.grammar.rules import TreeRules
from arcsweep.model.arcs import Annotator, parse_tagged
from arcsweep.tagger.config import TaggerConfig
from arcsweep.tagger.training import train_tagger
from arcsweep.treebank import Column, Treebank
from arcsweep.vectors import Vectors

ODD_WORDS = ["", " ", "_", "#", "10 000", "\0", "\n", "\ud800", "😀", "漢字", "e\u0301", "x" * 10_000, "the"]


def parsed(parser, bank):
    """Each word's head, label and confidence, once they are seen to make one tree with one root a sentence."""
    _, arcs = parse_tagged(parser, bank)
    assert len(arcs.heads) == len(arcs.sources.codes) == len(bank.heads)
    for heads in bank.split(arcs.heads.tolist()):
        assert heads.count(0) == 1
        assert all(0 <= head <= len(heads) for head in heads)
        assert not find_cycle(heads)
    assert ((arcs.confidence >= 0) & (arcs.confidence <= 1)).all()
    assert set(arcs.sources.tolist()) <= set(VECTOR_SOURCES)
    return list(zip(arcs.heads.tolist(), arcs.labels.tolist(), arcs.confidence.tolist(), strict=True))


def assert_alike(ours, theirs):
    """BLAS rounds a row by the shape of its matrix, and a parser may keep rows from an earlier batch."""
    assert [word[:2] for word in ours] == [word[:2] for word in theirs]
    assert [word[2] for word in ours] == pytest.approx([word[2] for word in theirs], abs=1e-5)


@pytest.fixture(scope="module", params=[*sorted(entry_points(group=ENTRY_POINT).names), "toy"])
def family(request, toy_package):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(toy_package)
        patch.setattr(families, "_families", families._families.__wrapped__)
        return find_family(request.param)


@pytest.fixture(scope="module")
def fitted(family, small_biaffine):
    def fit(bank, vectors, **given):
        keys = (small_biaffine if getattr(family, "capabilities", families.Capabilities()).has_encoder else {}) | given
        config = family.config_type(**{key: keys[key] for key in keys if key in family.config_type.model_fields})
        fits = list(family.fit(config, Training(bank, vectors)))
        progress = [fit.progress for fit in fits]
        assert progress == sorted(progress)
        assert progress[-1] == 1
        return fits[-1].parser

    return fit


@pytest.fixture(scope="module")
def train(sample):
    return sample.train.select(np.arange(30))


@pytest.fixture(scope="module")
def parser(fitted, train, sample):
    return fitted(train, sample.vectors)


def test_it_learns(parser, sample):
    assert tally(sample.dev, parse_tagged(parser, sample.dev)[0]).scores()["las"] > 80


def test_the_same_seed_gives_the_same_parser(fitted, train, sample):
    assert_alike(*(parsed(fitted(train, sample.vectors, epochs=2), sample.dev) for _ in range(2)))


def test_a_saved_parser_parses_alike_and_holds_no_pickle(family, parser, sample, tmp_path):
    parser.save(tmp_path)
    assert_alike(parsed(family.load(tmp_path, sample.vectors), sample.dev), parsed(parser, sample.dev))
    assert {path.suffix for path in tmp_path.rglob("*") if path.is_file()} <= {
        ".json",
        ".safetensors",
        ".parquet",
        ".npy",
        ".onnx",
    }
    for path in tmp_path.rglob("*.npy"):
        assert np.load(path, allow_pickle=False).size
    for path in tmp_path.rglob("*.safetensors"):
        with safe_open(path, "numpy") as file:
            assert file.keys()


def test_odd_words_and_unseen_tags_get_trees(parser):
    bank = Treebank.of_words([ODD_WORDS, *([word] for word in ODD_WORDS), ODD_WORDS * 25])
    parsed(parser, bank)
    parsed(parser, replace(bank, upos=bank.forms, xpos=bank.forms))


def test_no_sentences_get_no_arcs(parser):
    assert parsed(parser, Treebank.of_words([])) == []


def test_a_sentence_is_parsed_alike_alone_and_among_others(parser, sample):
    alone = [word for index in range(10) for word in parsed(parser, sample.dev.select(np.array([index])))]
    assert_alike(alone, parsed(parser, sample.dev)[: len(alone)])


def test_it_trains_on_odd_trees_with_no_tags_and_no_vectors(family, fitted, sample, tmp_path):
    trees = [[3, 4, 0, 3], [0, 0, 2], [2, 0, -1], [0], [-1, -1], [0, 1, 1, 1, 1]]
    bank = Treebank.of_words([ODD_WORDS[1 : len(tree) + 1] for tree in trees])
    heads = np.concatenate(trees).astype(np.int32)
    labels = Column.of("_" if head < 0 else "link" if head else "top" for head in heads)
    parser = fitted(replace(bank, heads=heads, labels=labels), Vectors.none())
    parser.save(tmp_path)
    words = parsed(family.load(tmp_path, Vectors.none()), sample.dev)
    assert_alike(words, parsed(parser, sample.dev))
    assert {label for head, label, _ in words if head == 0} == {"top"}


def test_arcs_that_are_not_labelled_yet_teach_no_label(fitted, train, sample):
    cut = train.starts[10]
    labels = Column.of([*train.labels.tolist()[:cut], *["_"] * (len(train.heads) - cut)])
    parser = fitted(replace(train, labels=labels), sample.vectors, epochs=2)
    assert "_" not in {label for _, label, _ in parsed(parser, sample.dev)}


def test_a_misspelt_setting_is_refused(family):
    key = next(iter(family.config_type.model_fields))
    with pytest.raises(InputError, match=f"Did you mean '{key}'"):
        family.config_type.check({f"{key}x": 1}, "space.yaml")


@pytest.fixture(scope="module")
def tagger(train):
    return train_tagger(TaggerConfig(hidden=32, min_steps=100, epochs=1), Training(train, Vectors.none()))


def test_jumbled_words_get_trees_that_keep_the_rules_of_the_training_trees(parser, tagger, train, sample):
    needs_tags = getattr(parser, "capabilities", families.Capabilities()).needs_tags
    rules = TreeRules.of(train)
    order = np.random.default_rng(0).permutation(len(sample.dev.heads))
    jumbled = sample.dev.rearranged(sample.dev.starts, order, sample.dev.heads)

    def breaks(grammar):
        bank, _ = Annotator(parser, grammar, tagger if needs_tags else None).annotate(jumbled)
        assert not any(heads.count(0) != 1 or find_cycle(heads) for heads in bank.split(bank.heads.tolist()))
        broken, _ = broken_rules(CodedTrees.of(bank, np.zeros(len(order), np.int32)), rules.rule_set)
        return np.count_nonzero(broken)

    assert breaks(Grammar()) > 0
    assert breaks(Grammar(rules)) == 0
