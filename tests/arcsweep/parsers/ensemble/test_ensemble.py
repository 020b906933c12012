"""An ensemble parses by its members' mean scores, and is a model like any other."""

import json
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import spacy
import torch

import arcsweep
from arcsweep.annotation.trees import find_cycle
from arcsweep.conllu import to_treebank
from arcsweep.decoders import decode_sparse
from arcsweep.errors import InputError
from arcsweep.family import ENSEMBLE, Training, capabilities, families_with, family_names, find_family
from arcsweep.mapper.config import THRESHOLDS, MapperConfig
from arcsweep.model.advising import encoder_of
from arcsweep.model.arcs import Annotator, parse_tagged
from arcsweep.model.inventory import inventory_of
from arcsweep.model.neighbours import find_neighbours
from arcsweep.parsers.ensemble.parser import EnsembleParser
from arcsweep.parsers.graph.compact.inputs import CompactInputs
from arcsweep.treebank import NO_HEAD, Column, Treebank
from arcsweep.vectors import Vectors
from benchmarks.compact import TorchParser
from benchmarks.torch_biaffine import TorchBiaffine
from platform.serve.served import Served
from platform.store.home import Home
from platform.sweep.spec.models import Parent, Teacher
from platform.sweep.spec.request import Request
from search_spaces.catalogue import catalogue

TEXT = "We ordered two tacos. They loved them!"


@pytest.fixture(
    scope="module",
    params=[["compact"] * 3, ["biaffine"] * 3, ["compact", "biaffine", "compact"], ["biaffine", "compact", "compact"]],
    ids="-".join,
)
def families(request):
    return request.param


@pytest.fixture(scope="module")
def members(noisy_parsers, families):
    return [noisy_parsers(family, 3)[place] for place, family in enumerate(families)]


@pytest.fixture(scope="module")
def gold(inflecting):
    return to_treebank(inflecting.dev)


@pytest.fixture(scope="module")
def model(exported, families, members):
    return as_ensemble(arcsweep.load(exported / ("compact" if "compact" in families else "biaffine")), members)


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    model.save(folder := tmp_path_factory.mktemp("ensemble") / "model")
    return folder


def as_ensemble(model, members):
    return replace(
        model, manifest=model.manifest.model_copy(update={"family": ENSEMBLE}), parser=EnsembleParser.of(members)
    )


def columns(arcs):
    named = [arcs.heads, arcs.labels, arcs.sources, *arcs.tags, *arcs.morphology.values()]
    return [column.tolist() for column in named]


def torch_nodes(member, sentence):
    """Return the torch layers that score a member's arcs, and the (1, nodes, width) vectors of one sentence."""
    if member.capabilities.has_encoder:
        network = TorchBiaffine(member)
        return network.layers, network.nodes(network.cutter.cut(sentence))[0]
    network = TorchParser(member).network
    _, *batch = CompactInputs.of(sentence, member.lexicon, member.vectors).batch(np.array([0]))
    is_word, *rest = map(torch.from_numpy, batch)
    return network, network.context(network.embed(is_word, *rest), is_word)


@torch.inference_mode()
def dense_parse(members, sentence):
    """Return the heads, confidences, labels and XPOS that the torch networks' mean log probabilities give."""
    networks = [torch_nodes(member, sentence) for member in members]

    def mean(score):
        return torch.cat([score(layers, nodes).log_softmax(2) for layers, nodes in networks]).mean(0)

    is_word = torch.ones(1, len(sentence.heads), dtype=bool)
    arcs = mean(lambda layers, nodes: layers.arcs(nodes, is_word)).log_softmax(1).numpy()
    words, nodes = np.nonzero(np.isfinite(arcs))
    heads = decode_sparse(words, nodes, arcs[words, nodes], members[0].decoder)
    labels = mean(lambda layers, nodes: layers.labels(nodes, torch.tensor(heads)[None].long())).argmax(1)
    tags = mean(lambda layers, nodes: layers.tags(nodes)).argmax(1)
    classes = members[0].classes
    confidence = np.exp(arcs[range(len(heads)), heads])
    return heads, confidence, np.take(classes.labels, labels.numpy()), np.take(classes.xpos, tags.numpy())


def test_it_parses_by_the_mean_of_its_torch_networks_scores(members, gold):
    bank = gold.select(np.arange(30)).words_alone()
    parses = [dense_parse(members, bank.select(np.array([index]))) for index in range(len(bank))]
    heads, confidence, labels, xpos = map(np.concatenate, zip(*parses, strict=True))

    def agreement(arcs):
        return np.mean((arcs.heads == heads) & (arcs.labels.tolist() == labels) & (arcs.tags[1].tolist() == xpos))

    ours = EnsembleParser.of(members).parse(bank)
    assert agreement(ours) > 0.99  # The compact parser multiplies in 16-bit integers.
    assert np.quantile(abs(ours.confidence - confidence), 0.98) < 5e-3
    assert all(agreement(member.parse(bank)) < 0.95 for member in members)


def test_an_ensemble_of_one_parses_as_its_member(members, gold):
    bank = gold.words_alone()
    ours, theirs = EnsembleParser.of(members[:1]).parse(bank), members[0].parse(bank)
    assert columns(ours) == columns(theirs)
    assert ours.confidence == pytest.approx(theirs.confidence, abs=1e-4)


def test_lemmas_and_features_are_the_first_members_for_the_ensembles_tags(noisy_parsers, gold):
    first, *others = noisy_parsers("compact", 3)
    bank = gold.words_alone()
    ours = EnsembleParser.of([first, *others]).parse(bank)
    tagged = replace(bank, upos=ours.tags[0], xpos=ours.tags[1])
    given_our_tags, _ = Annotator(first).annotate(tagged, keep_tags=True)
    for name in ("lemmas", "feats"):
        assert ours.morphology[name].tolist() == given_our_tags.morphology[name].tolist()
    assert ours.morphology["feats"].tolist() != first.parse(bank).morphology["feats"].tolist()


def test_given_heads_and_labels_stay(model, gold):
    places = np.arange(len(gold.heads))
    is_kept = places % 3 > 0
    is_named = places % 3 != 1
    labels = Column.of(np.where(is_named, "mine", "_").tolist())
    _, arcs = model.analyse(replace(gold, heads=np.where(is_kept, gold.heads, NO_HEAD), labels=labels), keep_arcs=True)
    assert (arcs.heads == gold.heads)[is_kept].all()
    assert not (model.analyse(gold)[1].heads == gold.heads)[is_kept].all()
    assert [label == "mine" for label in arcs.labels.tolist()] == (is_kept & is_named).tolist()
    assert all(heads.count(0) == 1 and not find_cycle(heads) for heads in gold.split(arcs.heads.tolist()))


@pytest.mark.parametrize("lengths", [[], [1], [1, 1200, 2]])
def test_sentences_of_any_length_get_trees(model, lengths):
    bank = Treebank.of_words([["tacos"] * length for length in lengths])
    _, arcs = parse_tagged(model.parser, bank)
    assert len(arcs.heads) == len(arcs.labels.codes) == sum(lengths)
    assert all(heads.count(0) == 1 and not find_cycle(heads) for heads in bank.split(arcs.heads.tolist()))


def test_it_parses_alike_once_saved_or_pickled_and_in_threads(model, folder, gold):
    expected = columns(model.analyse(gold)[1])
    for copy in (arcsweep.load(folder), pickle.loads(pickle.dumps(model))):
        with ThreadPoolExecutor(3) as threads:
            assert [columns(arcs) for _, arcs in threads.map(copy.analyse, [gold] * 3)] == [expected] * 3
    assert {path.suffix for path in folder.rglob("*") if path.is_file()} <= {".json", ".safetensors"}


def test_it_shows_what_its_members_can_predict(model, exported, families):
    single = arcsweep.load(exported / families[0])
    assert (model.parts, inventory_of(model)) == (single.parts, inventory_of(single))
    assert model.without_morphology().morphology_columns == []
    assert set(model.without_morphology().parse_text(TEXT)[0].lemmas) == {"_"}


def test_it_is_served_in_its_slowest_members_lane(folder, families):
    assert Served.load(folder).is_slow == ("biaffine" in families)


def test_it_lends_its_first_encoder_to_the_tokeniser(model, members):
    encoders = [member.encoder for member in members if member.capabilities.has_encoder]
    assert encoder_of(model.parser) is next(iter(encoders), None)


def test_its_members_mappers_can_be_turned_off(exported, tmp_path, sample):
    single = replace(arcsweep.load(exported / "compact"), vectors=sample.vectors)
    family = find_family("compact")
    (fit,) = family.fit(family.config_type(epochs=1), Training(sample.train.select(np.arange(30)), sample.vectors))
    plain = fit.parser
    mapped = plain.fit_mapper(MapperConfig(method="linear"), THRESHOLDS["t3"])
    as_ensemble(single, [mapped, mapped]).save(tmp_path / "model")
    served = Served.load(tmp_path / "model")
    assert "mapped" in served.model.analyse(sample.dev)[1].sources.tolist()
    unmapped = served.unmapped.parser.parse(sample.dev.words_alone())
    assert unmapped.confidence == pytest.approx(plain.parse(sample.dev.words_alone()).confidence, abs=1e-4)
    assert find_neighbours(served.model, "the") == find_neighbours(replace(single, parser=mapped), "the")


def test_it_can_teach_and_its_first_member_can_be_fine_tuned(folder, families, members, tmp_path):
    teacher = Teacher.open(Home.at(tmp_path), Request(teacher=str(folder)))
    assert capabilities(teacher.network_family).has_encoder == ("biaffine" in families)
    parent = Parent.open(Home.at(tmp_path), Request(parent=str(folder)))
    assert (parent.manifest.family, parent.parser_folder) == (families[0], folder / "parser/member-1")
    assert parent.vectors.digest == members[0].vectors.digest
    assert parent.weights()


def test_the_command_parses_with_it(model, folder, parse_here, tmp_path):
    (tmp_path / "text.txt").write_text(TEXT)
    printed = parse_here("--model", folder, "--input", "text", tmp_path / "text.txt").stdout
    heads = [int(line.split("\t")[6]) for line in printed.splitlines() if line[:1].isdigit()]
    assert heads == [head for tree in model.parse_text(TEXT) for head in tree.heads]


def test_it_is_no_family_to_train(gold):
    assert ENSEMBLE not in [*family_names(), *families_with("keeps_arcs"), *catalogue().systems]
    assert capabilities(ENSEMBLE).can_teach
    with pytest.raises(InputError, match="Train its members"):
        find_family(ENSEMBLE).fit(None, Training(gold, Vectors.none()))


def test_parsers_that_cannot_be_averaged_are_refused(exported):
    compact, biaffine, transition = (
        arcsweep.load(exported / name).parser for name in ("compact", "biaffine", "transition")
    )
    relabelled = replace(compact, classes=replace(compact.classes, labels=compact.classes.labels[::-1]))
    other_vectors = replace(compact, vectors=Vectors(["the"], np.ones((1, 2), np.float16)))
    causes = {
        "at least one": [],
        "TransitionParser cannot be in an ensemble. A biaffine or compact parser can": [transition, transition],
        "parsers 1 and 3 .* different tags or labels": [compact, compact, relabelled],
        "different word vectors": [biaffine, compact, other_vectors],
    }
    for cause, parsers in causes.items():
        with pytest.raises(InputError, match=cause):
            EnsembleParser.of(parsers)


@pytest.mark.parametrize(
    ("change", "cause"), [({"format": 99}, "newer than this release"), ({"families": []}, "parser is damaged")]
)
def test_a_list_of_members_that_cannot_be_read_is_refused(folder, tmp_path, change, cause):
    copy = shutil.copytree(folder, tmp_path / "model")
    roster = copy / "parser/ensemble.json"
    roster.write_text(json.dumps(json.loads(roster.read_text()) | change))
    with pytest.raises(InputError, match="does not have the hash"):
        arcsweep.load(copy)
    manifest = json.loads((copy / "manifest.json").read_text())
    del manifest["files"]["parser/ensemble.json"]
    (copy / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=cause):
        arcsweep.load(copy)


def test_a_member_with_an_encoder_gives_its_lemmas_and_features(inflecting, small_biaffine, gold):
    family = find_family("biaffine")
    config = family.config_type(**small_biaffine | {"min_steps": 0, "epochs": 1})
    (fit,) = family.fit(config, Training(to_treebank(inflecting.train[:9]), Vectors.none()))
    ours = EnsembleParser.of([fit.parser]).parse(gold.words_alone())
    assert list(ours.morphology) == ["lemmas", "feats"]
    assert columns(ours) == columns(fit.parser.parse(gold.words_alone()))


def test_spacy_parses_with_it(model, folder):
    nlp = spacy.blank("xx")
    component = nlp.add_pipe("arcsweep", config={"model": str(folder)})
    (tree,) = model.parse([["We", "ordered", "two", "tacos"]])
    tokens = nlp("We ordered two tacos")
    assert [0 if token.head == token else token.head.i + 1 for token in tokens] == tree.heads
    assert set(component.labels) >= set(inventory_of(model).labels)
