"""Lemmas and features: edit scripts, each family's predictions, and what a file keeps of its own."""

import copy
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import arcsweep
from arcsweep.annotation.blocks import read_blocks
from arcsweep.annotation.sentence import FEATS, LEMMA, UPOS
from arcsweep.conllu import read_trees, to_treebank
from arcsweep.evaluation.raw_text import score_raw_text
from arcsweep.evaluation.scoring import all_scores
from arcsweep.family import Training
from arcsweep.model import Model
from arcsweep.model.manifest import Manifest
from arcsweep.morphology import Morphology
from arcsweep.morphology.scripts import Script
from arcsweep.parsers.graph.biaffine.config import BiaffineConfig
from arcsweep.parsers.graph.biaffine.parser import BiaffineParser
from arcsweep.parsers.graph.compact.config import CompactConfig
from arcsweep.parsers.graph.compact.parser import CompactParser
from arcsweep.parsers.lowrank.config import MstConfig
from arcsweep.parsers.lowrank.parser import MstParser
from arcsweep.tagger.config import TaggerConfig
from arcsweep.tagger.training import train_tagger
from arcsweep.tokeniser.training import fit_tokeniser
from arcsweep.treebank import NO_HEAD, Column, concatenate
from arcsweep.vectors import Vectors

TAGGER = TaggerConfig(hidden=32, min_steps=150, epochs=1)
COMPACT = CompactConfig(word_dim=32, lstm=24, layers=1, arc_dim=16, label_dim=16, epochs=4, learning_rate=2e-2)
WORDS = st.text("abAİıß-é", min_size=1, max_size=8)


def blanked(sentences, *columns):
    sentences = copy.deepcopy(sentences)
    for word in (word for sentence in sentences for word in sentence.words):
        for column in columns:
            word[column] = "_"
    return sentences


@pytest.fixture(scope="module")
def tokeniser(inflecting):
    return fit_tokeniser(inflecting.train[:20])


@pytest.fixture(scope="module")
def folders(inflecting, tokeniser, small_biaffine, tmp_path_factory):
    """A saved model of each kind. A third of the training sentences have no lemmas or features."""
    bank = to_treebank(inflecting.train[:100] + blanked(inflecting.train[100:150], LEMMA, FEATS))
    training, folder = Training(bank, Vectors.none()), tmp_path_factory.mktemp("models")
    fits = {
        "mst": MstParser.fit(MstConfig(epochs=1), training),
        "compact": CompactParser.fit(COMPACT, training),
        "biaffine": BiaffineParser.fit(BiaffineConfig(**small_biaffine | {"epochs": 1}), training),
    }
    for family, fit in fits.items():
        tagger = train_tagger(TAGGER, Training(bank, training.vectors)) if family == "mst" else None
        Model(Manifest(family=family), training.vectors, tokeniser, tagger, list(fit)[-1].parser).save(folder / family)
    return folder


@given(WORDS, WORDS)
def test_a_script_turns_its_form_into_its_lemma(form, lemma):
    assert Script.between(form, lemma).apply(form)[0] == lemma


@pytest.mark.parametrize(
    ("form", "lemma", "other", "expected"),
    [
        ("walked", "walk", "Jumped", "jump"),
        ("gemacht", "machen", "gesagt", "sagen"),
        ("İşte", "iş", "İçte", "iç"),
        ("Parisians", "Parisian", "ROMANS", "Roman"),
        ("étions", "être", "go", ""),
    ],
)
def test_a_script_serves_other_words(form, lemma, other, expected):
    assert Script.between(form, lemma).apply(other)[0] == expected


@pytest.mark.parametrize("family", ["mst", "compact"])
def test_unseen_words_get_their_lemmas_and_features(folders, inflecting, family):
    gold, seen = to_treebank(inflecting.dev), {form for one in inflecting.train[:150] for form in one.forms}
    parsed = arcsweep.load(folders / family).analyse(gold)[0]
    unseen = gold.forms.map(lambda form: form not in seen and form.endswith("ed"), np.bool_)
    assert unseen.sum() > 15
    for name in ("lemmas", "feats"):
        right = np.array(parsed.column(name).tolist()) == gold.column(name).tolist()
        assert right[unseen].mean() > 0.9
        assert all_scores(gold, parsed)[name] == pytest.approx(100 * right.mean())


@pytest.mark.parametrize(("family", "part"), [("mst", "tagger"), ("compact", "parser"), ("biaffine", "parser")])
def test_a_model_names_the_part_that_inflects_and_can_skip_it(folders, inflecting, family, part):
    model, words = arcsweep.load(folders / family), [sentence.forms for sentence in inflecting.train[:30]]
    assert model.manifest.parts == model.parts
    assert [name for name, columns in model.parts.items() if {"lemmas", "feats"} <= set(columns)] == [part]
    whole, bare = model.parse(words), model.without_morphology().parse(words)
    assert [replace(tree, lemmas=None, feats=None) for tree in whole] == bare
    assert all(set(tree.lemmas) == set(tree.feats) == {"_"} for tree in bare)
    scores = all_scores(gold := to_treebank(inflecting.train[:30]), model.analyse(gold)[0])
    assert scores["lemmas"] > 80
    assert scores["feats"] > 70


@pytest.mark.parametrize("family", ["mst", "compact"])
def test_the_chunk_that_a_sentence_is_in_does_not_matter(folders, inflecting, family):
    model, bank = arcsweep.load(folders / family), to_treebank(inflecting.dev)
    one, many = (model.analyse(concatenate([bank] * count))[0] for count in (1, 25))
    assert len(list(many.chunks())) > 1
    assert all(many.column(name).tolist() == 25 * one.column(name).tolist() for name in ("lemmas", "feats"))


@pytest.mark.parametrize("family", ["mst", "compact", "biaffine"])
def test_features_suit_a_tag_that_is_kept(folders, inflecting, family):
    sentences = copy.deepcopy(inflecting.dev[:5])
    for word in (word for sentence in sentences for word in sentence.words):
        word[UPOS] = "VERB"
    parsed = arcsweep.load(folders / family).analyse(to_treebank(sentences), keep_tags=True)[0]
    assert set(parsed.column("feats").tolist()) <= {"Tense=Past", "Tense=Pres"}


def test_fine_tuning_keeps_the_features_of_a_model_that_did_not_store_their_xpos(inflecting):
    parent = replace(Morphology.of(to_treebank(inflecting.train)), fine_bundles={})
    child = to_treebank(inflecting.train[:5])
    singular = replace(child, morphology={"feats": Column.of(["Number=Sing"] * len(child.heads))})
    joined = parent.extended(Morphology.of(singular))
    xpos = child.xpos.tolist()[child.upos.tolist().index("NOUN")]
    assert {joined.bundles[number] for number in joined.bundles_with("NOUN", xpos)} == {"Number=Plur", "Number=Sing"}


@pytest.mark.parametrize(("lacking", "left"), [((LEMMA,), ["feats"]), ((FEATS,), ["lemmas"]), ((LEMMA, FEATS), [])])
def test_a_treebank_may_lack_either_column(inflecting, lacking, left):
    bank = to_treebank(blanked(inflecting.train[:10], *lacking))
    tagger = train_tagger(TAGGER.model_copy(update={"min_steps": 3}), Training(bank, Vectors.none()))
    assert tagger.morphology_columns == list(tagger.tag(bank, Vectors.none()).morphology) == left


def test_sentences_without_the_columns_teach_nothing_about_them(inflecting):
    bank = to_treebank(inflecting.train[:20] + blanked(inflecting.train[20:30], LEMMA, FEATS))
    targets, boundary = Morphology.of(bank).targets(bank), bank.starts[20]
    assert (targets[:boundary] >= 0).all()
    assert (targets[boundary:] == NO_HEAD).all()


def test_a_student_learns_them_from_model_labelled_trees_alone(inflecting):
    gold, labelled = to_treebank(blanked(inflecting.train[:10], LEMMA, FEATS)), to_treebank(inflecting.train[10:40])
    training = Training(gold, Vectors.none(), labelled=[labelled], labelled_words=len(labelled.heads))
    config = COMPACT.model_copy(update={"epochs": 8})  # With so few gold trees, that is four passes.
    arcs = list(CompactParser.fit(config, training))[-1].parser.parse(labelled.words_alone())
    assert all_scores(labelled, replace(labelled, morphology=arcs.morphology))["feats"] > 80


@pytest.fixture
def parse_morphology(folders, invoke, write_treebank, tmp_path):
    """Parse sentences, and give each word's lemma and features."""

    def parse(sentences, *options):
        done = invoke("parse", "--model", folders / "compact", write_treebank(tmp_path / "in", sentences), *options)
        parsed = read_blocks(done.stdout.splitlines(), "output")
        return [[word[LEMMA], word[FEATS]] for sentence in parsed for word in sentence.words]

    return parse


def test_parse_replaces_lemmas_and_features_and_fills_only_the_blanks_of_kept_ones(inflecting, parse_morphology):
    sentences = blanked(inflecting.dev[:3], LEMMA, FEATS)
    first, *rest = parse_morphology(sentences)
    assert all(lemma != "_" for lemma, _ in rest)
    assert any(feats != "_" for _, feats in rest)
    sentences[0].words[0][LEMMA] = "mine"
    sentences[0].words[0][FEATS] = "Mine=Yes"
    assert parse_morphology(sentences) == [first, *rest]
    assert parse_morphology(sentences, "--keep", "lemmas") == [["mine", first[1]], *rest]
    assert parse_morphology(sentences, "--keep", "lemmas,feats") == [["mine", "Mine=Yes"], *rest]


def test_columns_that_are_not_predicted_stay_and_earn_no_score(inflecting, folders, invoke, write_treebank, tmp_path):
    gold, parsed = write_treebank(tmp_path / "gold", inflecting.dev[:3]), tmp_path / "parsed"
    parsed.write_text(invoke("parse", "--model", folders / "compact", gold, "--no-morphology").stdout)
    assert to_treebank(read_trees(parsed)).morphology_digest() == to_treebank(inflecting.dev[:3]).morphology_digest()
    scores = json.loads(invoke("evaluate", gold, parsed, "--convention", "conll18", "--json").stdout)["conll18"]
    assert scores["Lemmas"] == 0
    assert "not_predicted" not in invoke("parse", "--model", folders / "compact", parsed).stdout


def test_scores_from_raw_text_are_the_official_scorers(folders, inflecting, write_treebank, tmp_path):
    udeval = pytest.importorskip("udtools.udeval")
    parsed, scores = score_raw_text(arcsweep.load(folders / "compact"), inflecting.test)
    (tmp_path / "parsed").write_text(parsed)
    files = write_treebank(tmp_path / "gold", inflecting.test), tmp_path / "parsed"
    official = udeval.evaluate(*(udeval.load_conllu_file(str(file)) for file in files))
    assert scores == pytest.approx({name: 100 * official[name].f1 for name in scores})
    assert 50 < scores["BLEX"] < 100
