"""What a sweep makes of its files before any trial: what is scored, whose terms apply, and where the files are."""

import json
import shutil
from dataclasses import replace

import pytest

import arcsweep
from arcsweep.annotation.seen import Seen
from arcsweep.conllu import to_treebank
from arcsweep.corpora import transfer
from arcsweep.corpora.licence_files import licence_of
from arcsweep.corpora.licences import terms_of
from arcsweep.errors import InputError
from arcsweep.files.vector_files import write_vectors
from platform.card import model_card
from platform.store.home import Home
from platform.store.registry import Registry
from platform.sweep.engine.journal import Journal
from platform.sweep.results.manifests import sources_of
from platform.sweep.spec.request import Request
from platform.sweep.spec.resolve import new_spec
from platform.sweep.spec.resuming import resumed_spec
from trainables.dataset import FreshDataset, VectorTable

CC_BY_SA = "The treebank is licensed under the Creative Commons License Attribution-ShareAlike 4.0 International."


@pytest.fixture
def planned(tmp_path, monkeypatch, sample, write_treebank):
    """Plans a sweep in a folder with the files `fr_mine-ud-train.conllu`, `dev.conllu`, `raw.txt` and `words.vec`."""
    monkeypatch.chdir(tmp_path)
    write_treebank(tmp_path / "fr_mine-ud-train.conllu", sample.corpus.train[:100])
    write_treebank(tmp_path / "dev.conllu", sample.corpus.train[95:120])
    (tmp_path / "raw.txt").write_text("Some new words.")
    write_vectors(tmp_path / "words.vec", sample.vectors.keys, sample.vectors.table)

    def plan(**options):
        request = Request.check({"train": "fr_mine-ud-train.conllu", "task": "transition"} | options, "sweep")
        return new_spec(Home.at(tmp_path / "home"), request, 2)

    return plan


def saved_as_teacher(exported, folder, learnt_from, synthetic=False):
    model = arcsweep.load(exported / "transition")
    manifest = model.manifest.model_copy(update={"synthetic": synthetic})
    replace(model, manifest=manifest, seen=Seen().including(to_treebank(learnt_from))).save(folder)
    return {"teacher": str(folder), "unlabelled": ["raw.txt"], "dev": "dev.conllu"}


def test_dev_sentences_that_are_also_in_training_are_not_scored(planned, sample):
    assert planned(dev="dev.conllu").inputs.dev["custom"].digest() == to_treebank(sample.corpus.train[100:120]).digest()
    assert planned(dev="fr_mine-ud-train.conllu").settings.data == planned().settings.data


def test_dev_sentences_that_the_teacher_learnt_from_are_not_scored(planned, sample, exported, tmp_path):
    options = saved_as_teacher(exported, tmp_path / "some", sample.corpus.train[110:300])
    assert planned(**options).inputs.dev["custom"].digest() == to_treebank(sample.corpus.train[100:110]).digest()
    with pytest.raises(InputError, match="--teacher learnt from every custom dev sentence"):
        planned(**saved_as_teacher(exported, tmp_path / "all", sample.corpus.train))


def test_every_fold_has_some_of_the_sentences_that_are_new_to_a_parent(planned, sample, exported, tmp_path):
    saved_as_teacher(exported, tmp_path / "parent", sample.corpus.train[:85])
    inputs = planned(parent=str(tmp_path / "parent")).inputs
    assert (len(inputs.train), len(inputs.dev["custom"]), list(inputs.folds)) == (100, 15, [1, 2, 3, 4, 5])


def test_a_synthetic_model_teaches_no_real_corpus(planned, sample, exported, tmp_path):
    with pytest.raises(InputError, match="was trained on synthetic data"):
        planned(**saved_as_teacher(exported, tmp_path / "teacher", sample.corpus.train[:1], synthetic=True))


def test_a_failed_download_gives_no_synthetic_sweep_beside_real_models(tmp_path, monkeypatch):
    def unreachable(url, path, timeout):
        raise OSError("no network")

    monkeypatch.setattr(transfer, "download", unreachable)
    registry = Registry.open(home := Home.at(tmp_path), None, create=True)
    registry.client.create_registered_model("mine.custom")
    registry.client.create_model_version("mine.custom", str(tmp_path), tags={"synthetic": "false"})
    with pytest.raises(InputError, match="cannot be downloaded"):
        new_spec(home, Request(), 2)


def licences(spec):
    """Those that a model of this sweep would have."""
    dataset = FreshDataset(words=VectorTable(name=next(iter(spec.inputs.tables))))
    return sources_of(spec, dataset)[0]


def test_a_treebank_has_the_licence_beside_it_and_vectors_have_none_until_it_is_stated(planned, tmp_path):
    assert licences(planned()) == {"fr_mine-ud-train.conllu": "not stated"}
    (tmp_path / "LICENSE.txt").write_text(CC_BY_SA)
    assert licences(planned(vectors="words.vec")) == {
        "fr_mine-ud-train.conllu": "CC BY-SA 4.0",
        "the vectors in words.vec": "not stated",
    }
    assert licences(planned(vectors="words.vec", licence=["MIT", "./words.vec=CC0"])) == {
        "fr_mine-ud-train.conllu": "MIT",
        "the vectors in words.vec": "CC0",
    }


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"vectors": "words.vec", "licence": ["word.vec=MIT"]}, "Did you mean 'words.vec'"),
        ({"train": None, "corpus": "sample", "licence": ["MIT"]}, "--licence is for your own files"),
        ({"licence": ["MIT", "CC0"]}, "given twice"),
    ],
)
def test_a_licence_that_belongs_to_nothing_is_refused(planned, options, cause):
    with pytest.raises(InputError, match=cause):
        planned(**options)


@pytest.mark.parametrize(
    ("files", "may_ship"),
    [
        ({"LICENSE.txt": f"{CC_BY_SA}\nThe underlying text is for non-commercial use only."}, False),
        ({"LICENSE.txt": f"{CC_BY_SA} The texts are for research use only."}, False),
        ({"LICENSE.txt": f"{CC_BY_SA} The texts may not be used for commercial purposes."}, False),
        ({"LICENSE.txt": "Attribution-NonCommercial 4.0", "README.md": "License: MIT"}, False),
        ({"LICENSE": "MIT License\n\nPermission is hereby granted, free of charge, to any person"}, True),
        ({"licence.md": CC_BY_SA}, True),
        ({"COPYING": "  GNU GENERAL PUBLIC LICENSE\nallowed only occasionally and noncommercially"}, True),
        ({"LICENSE": "Ask us first."}, None),
    ],
)
def test_licence_files_are_read_by_their_strictest_terms(tmp_path, files, may_ship):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert terms_of(licence_of(tmp_path)).may_ship is may_ship


def test_a_dev_file_has_its_own_licence_and_files_of_one_name_are_told_apart(planned, tmp_path):
    (other := tmp_path / "other").mkdir()
    (other / "LICENSE.txt").write_text("Attribution-NonCommercial 4.0")
    options = {"dev": shutil.copy("dev.conllu", other / "fr_mine-ud-train.conllu"), "folds": 5}
    assert licences(planned(**options, licence=["./fr_mine-ud-train.conllu=MIT"])) == {
        "fr_mine-ud-train.conllu": "MIT",
        "fr_mine-ud-train.conllu (2)": "CC BY-NC 4.0",
    }
    with pytest.raises(InputError, match="several files are called"):
        planned(**options, licence=["fr_mine-ud-train.conllu=MIT"])


def test_the_card_of_a_stored_model_with_unnamed_vectors_does_not_allow_commercial_use(exported):
    manifest = arcsweep.load(exported / "transition").manifest.model_copy(update={"licences": {"mine": "MIT"}})
    assert "allows commercial use" in model_card(manifest, 1, "model", None)
    stored = json.loads((exported / "transition/manifest.json").read_text())
    with_vectors = type(manifest).model_validate(stored | {"licences": {"mine": "MIT"}, "data": {"vectors": "0123"}})
    assert "Check the terms" in model_card(with_vectors, 1, "model", None)


def test_a_sweep_resumes_with_no_new_trial_when_told_where_its_files_now_are(planned, replay, tmp_path):
    (tmp_path / "LICENSE.txt").write_text(CC_BY_SA)
    spec, journal = planned(vectors="words.vec", licence=["./words.vec=CC0"], trials=1), Journal(tmp_path)
    before, _ = replay(spec, journal)
    (tmp_path / "elsewhere").mkdir()
    moved = {
        "train": shutil.move("fr_mine-ud-train.conllu", "elsewhere/renamed.conllu"),
        "vectors": shutil.move("words.vec", "elsewhere"),
    }

    def resumed(settings, **typed):
        recorded = type(settings).model_validate(json.loads(settings.model_dump_json()))
        jobs = [result.job for result in journal.latest.values()]
        return resumed_spec(Home.at(tmp_path / "home"), recorded, Request(), typed, jobs)

    with pytest.raises(InputError, match="give its option again with the new path"):
        resumed(spec.settings)
    with pytest.raises(InputError, match=r"the train and dev .* changed"):
        resumed(spec.settings, **moved | {"train": "dev.conllu"})
    told = resumed(spec.settings, **moved)
    for found in (told, resumed(told.settings)):
        after, new = replay(found, journal)
        assert (new, after.candidates()) == ([], before.candidates())
        assert (found.inputs.corpus.name, found.inputs.corpus.language) == ("fr_mine-ud-train", "fr")
        assert licences(found) == licences(spec)


def test_tokenised_text_is_never_cut_again_unless_asked(planned, tmp_path):
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts/cut.txt").write_text("".join(f"Mr. Li paid U.S.$ {number} .\n" for number in range(50)))
    (tmp_path / "texts/raw.txt").write_text("Some new words.")
    tokenised, raw = planned(unlabelled=["texts"]).inputs.unlabelled.passages()
    assert len(tokenised.content) == 50
    assert raw.content.strip() == "Some new words."
    as_asked = planned(unlabelled=["texts"], unlabelled_input="text").inputs.unlabelled.passages()
    assert [type(passage.content) for passage in as_asked] == [str, str]
