"""Fine-tuning, for every family that has it and for the tagger."""

import copy
from dataclasses import replace

import pytest

from arcsweep.annotation.sentence import DEPREL, FEATS, FORM, UPOS
from arcsweep.conllu import to_treebank
from arcsweep.evaluation.scoring import all_scores
from arcsweep.family import Training, capabilities, family_names, find_family, load_parser
from arcsweep.files.hashes import folder_hash
from arcsweep.model.arcs import parse_tagged
from arcsweep.tagger.config import TaggerConfig
from arcsweep.tagger.training import train_tagger

SMALL = {
    "transition": {"hidden": 48, "projection": 16, "fixed_vectors": True, "spelling": True, "epochs": 1},
    "compact": {"word_dim": 32, "lstm": 32, "layers": 1, "arc_dim": 32, "label_dim": 32, "epochs": 3},
}


@pytest.fixture(scope="module")
def banks(inflecting):
    """In the new corpus, determiners have new words, tags, features and a new label. Those sort before the old ones."""

    def changed(sentences):
        sentences = copy.deepcopy(sentences)
        for word in (word for sentence in sentences for word in sentence.words if word[UPOS] == "DET"):
            word[FORM : FEATS + 1], word[DEPREL] = ["aaxa", "aax", "AA", "A", "A=A"], "aa"
        return to_treebank(sentences)

    old, new = inflecting.train[:300], inflecting.train[300:360]
    return to_treebank(old), to_treebank(inflecting.dev), changed(new), changed(inflecting.dev)


def columns(bank):
    found = bank.upos, bank.xpos, bank.heads, bank.labels, *bank.morphology.values()
    return list(zip(*(column.tolist() for column in found), strict=True))


def share_of_new(found, gold, column):
    pairs = zip(getattr(found, column).tolist(), getattr(gold, column).tolist(), gold.forms.tolist(), strict=True)
    right = [ours == theirs for ours, theirs, form in pairs if form == "aaxa"]
    return sum(right) / len(right)


def test_the_families_that_can_be_tuned():
    assert {name for name in family_names() if capabilities(name).can_be_tuned} == {*SMALL, "biaffine"}


@pytest.mark.parametrize("name", [*SMALL, "biaffine"])
def test_a_parser_starts_as_its_parent_then_learns_new_labels_and_leaves_the_parent_alone(
    name, banks, sample, small_biaffine, tmp_path
):
    (old, old_dev, new, new_dev), family = banks, find_family(name)

    def fitted(bank, config, start=None):
        *_, last = family.fit(config, Training(bank, sample.vectors, start=start))
        return saved(last.parser)[0]

    def saved(parser):
        (folder := tmp_path / str(len(list(tmp_path.iterdir())))).mkdir()
        parser.save(folder)
        return load_parser(name, folder, sample.vectors), folder_hash(folder)

    def parsed(parser, bank):
        return parse_tagged(parser, bank.without_morphology() if capabilities(name).needs_tags else bank.words_alone())[
            0
        ]

    parent = fitted(old, family.config_type(**SMALL.get(name, small_biaffine)))
    before = saved(parent)[1]
    briefly = {key: 1 for key in ("epochs", "min_steps") if key in family.config_type.model_fields}
    still = fitted(new, parent.config.model_copy(update=briefly | {"learning_rate": 1e-12}), parent)
    pairs = zip(columns(parsed(still, old_dev)), columns(parsed(parent, old_dev)), strict=True)
    assert sum(ours == theirs for ours, theirs in pairs) > 0.97 * len(
        old_dev.heads
    )  # A new class scores 0, and may win.

    found = parsed(fitted(new, parent.config, parent), new_dev)
    assert share_of_new(found, new_dev, "labels") > 0.9
    assert share_of_new(found, new_dev, "xpos") > 0.9
    assert all_scores(new_dev, found)["las"] > all_scores(new_dev, parsed(parent, new_dev))["las"] + 5
    assert saved(parent)[1] == before


def test_a_tagger_keeps_its_shape_and_what_it_knew_and_learns_new_tags_lemmas_and_features(banks, sample):
    (old, old_dev, new, new_dev), vectors = banks, sample.vectors
    parent = train_tagger(TaggerConfig(hidden=32, feature_dim=8), Training(old, vectors))
    training = Training(new, vectors, start=parent)
    still = train_tagger(TaggerConfig(learning_rate=1e-12, epochs=1, min_steps=0), training)
    pairs = zip(columns(still.tag(old_dev, vectors)), columns(parent.tag(old_dev, vectors)), strict=True)
    assert sum(ours == theirs for ours, theirs in pairs) > 0.97 * len(old_dev.heads)

    found = train_tagger(TaggerConfig(), training).tag(new_dev.words_alone(), vectors)
    assert share_of_new(found, new_dev, "xpos") > 0.9
    lemmas = (replace(bank, xpos=bank.column("lemmas"), upos=bank.column("feats")) for bank in (found, new_dev))
    found, gold = lemmas
    assert min(share_of_new(found, gold, column) for column in ("upos", "xpos")) > 0.9
