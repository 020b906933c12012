import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import arcsweep
from arcsweep.annotation.blocks import MAX_WORDS, read_blocks
from arcsweep.annotation.keep import Keep
from arcsweep.annotation.trees import find_cycle
from arcsweep.errors import InputError
from arcsweep.family import Training, load_parser
from arcsweep.files.arrays import load_arrays
from arcsweep.mapper.config import THRESHOLDS, MapperConfig
from arcsweep.model import Model
from arcsweep.model.manifest import Manifest
from arcsweep.model.upgrade import FORMAT
from arcsweep.parsers.transition.config import TransitionConfig
from arcsweep.parsers.transition.parser import TransitionParser
from arcsweep.pipeline.completion import complete
from arcsweep.tagger.config import TaggerConfig
from arcsweep.tagger.training import train_tagger
from arcsweep.tokeniser.training import fit_tokeniser
from arcsweep.vectors import Vectors

PARTS = ["manifest.json", "tagger.*", "tokeniser.*", "vectors-*", "parser/network.*", "parser/mapper.*"]


@pytest.fixture(scope="module")
def model(sample):
    bank = sample.train.select(np.arange(100))
    *_, fit = TransitionParser.fit(TransitionConfig(hidden=16, epochs=1, min_steps=0), Training(bank, sample.vectors))
    parser = fit.parser.fit_mapper(MapperConfig(hidden=8, iterations=5), THRESHOLDS["t3"])
    tagger = train_tagger(TaggerConfig(hidden=16, epochs=1, min_steps=30), Training(bank, sample.vectors))
    manifest = Manifest(family="transition", calibration=(0.8, 0.1))
    return Model(manifest, sample.vectors, fit_tokeniser(sample.corpus.train[:20]), tagger, parser)


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "Zoë's model [1]"
    model.save(folder)
    return folder


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "copy")


def test_a_new_process_parses_alike_and_imports_no_torch(model, folder, sample):
    sentences = [sentence.forms for sentence in sample.corpus.dev["email"]]
    script = (
        "import arcsweep, json, sys\n"
        "model = arcsweep.load(sys.argv[1])\n"
        "print(model.parse(json.load(sys.stdin)) + model.parse_text('We did. So?'))\n"
        "assert not {'torch', 'ray', 'mlflow', 'optuna'} & set(sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script, folder], input=json.dumps(sentences), text=True)
    unused = replace(model, tagger=replace(model.tagger), parser=replace(model.parser))  # They keep no rows yet.
    assert output.strip() == str(unused.parse(sentences) + unused.parse_text("We did. So?"))
    assert "'mapped'" in output


def test_a_model_folder_holds_only_json_and_safetensors(folder):
    others = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".json"]
    assert json.loads((folder / "manifest.json").read_bytes())["format"] == FORMAT
    assert len(others) >= 5
    assert all(load_arrays(path)[0] for path in others)
    assert [path.name for path in folder.parent.iterdir()] == [folder.name]


def test_models_share_their_common_parts_in_memory(folder, tmp_path):
    first, second = arcsweep.load(folder), arcsweep.load(shutil.copytree(folder, tmp_path / "second"))
    assert all(getattr(first, part) is getattr(second, part) for part in ("vectors", "tokeniser", "tagger"))


def test_threads_that_share_a_new_model_get_the_trees_that_one_would(model, copy, sample):
    sentences = [[sentence.forms] for sentence in sample.corpus.train[:200]]
    with ThreadPoolExecutor(8) as pool:
        found = [trees[0].heads for trees in pool.map(arcsweep.load(copy).parse, sentences)]
    assert found == [model.parse(one)[0].heads for one in sentences]


@settings(max_examples=40)
@given(sentences=st.lists(st.lists(st.text(max_size=5), max_size=8), max_size=4))
def test_any_words_get_one_tree_with_one_root(model, sentences):
    trees = model.parse(sentences)
    assert [tree.words for tree in trees] == sentences
    for tree in trees:
        assert len(tree.heads) == len(tree.labels) == len(tree.upos) == len(tree.confidence) == len(tree.words)
        assert tree.heads.count(0) == bool(tree.words)
        assert not find_cycle(tree.heads)


def test_decomposed_accents_give_the_same_trees(model, sample):
    vectors = Vectors([key.replace("a", "á") for key in sample.vectors.keys], sample.vectors.table)
    accented = replace(model, vectors=vectors, parser=replace(model.parser, vectors=vectors))
    composed, decomposed = (
        accented.parse([[form.replace("a", letter) for form in one.forms] for one in sample.corpus.dev["email"]])
        for letter in ("á", "a\u0301")
    )
    for ours, theirs in zip(composed, decomposed, strict=True):
        assert ours == replace(theirs, words=ours.words, confidence=pytest.approx(theirs.confidence, abs=1e-5))


def test_a_megabyte_token_gets_a_tree(model):
    assert [(tree.words, tree.heads) for tree in model.parse_text("a" * 2**20)] == [(["a" * 2**20], [0])]


def test_blocks_of_comments_and_blank_words_survive_a_parse(model):
    text = "# alone\n\n1\t \tlemma\t_\t_\tA=B\t9\t_\t9:x\tC=D\n\n"
    keep = Keep(lemmas=True, feats=True)
    alone, worded = complete(model, list(read_blocks(text.splitlines(), "text")), keep, False, "text")
    cells = worded.text.partition("\n")[2].split("\t")  # After its signature.
    assert (alone.text, cells[:3], cells[5:]) == (
        "# alone\n\n",
        ["1", " ", "lemma"],
        ["A=B", "0", "root", "_", "C=D\n\n"],
    )


def test_the_longest_sentence_is_parsed_and_a_longer_one_refused(model):
    assert model.parse([["the"] * MAX_WORDS])[0].heads.count(0) == 1
    with pytest.raises(InputError, match="sentence 2 has 10,001 words"):
        model.parse([["the"], ["the"] * (MAX_WORDS + 1)])


def test_a_device_that_is_not_there_is_not_blamed_on_the_model(folder):
    with pytest.raises(InputError, match=r"^torch has no device 'cuda:99' here"):
        arcsweep.load(folder, "cuda:99")


def test_a_string_is_not_taken_for_a_list_of_letters(model):
    with pytest.raises(InputError, match="list of words"):
        model.parse(["the", "dog"])


@pytest.mark.parametrize("damage", ["missing", "cut short", "another file"])
@pytest.mark.parametrize("part", PARTS)
def test_a_damaged_model_gives_a_clear_error(copy, part, damage):
    (path,) = copy.glob(part)
    content = path.read_bytes()
    path.unlink()
    if damage != "missing":
        path.write_bytes(content[:-9] if damage == "cut short" else (copy / "parser/mapping.safetensors").read_bytes())
    with pytest.raises(InputError, match="copy cannot be opened as a model folder"):
        arcsweep.load(copy)


def zero_second_half(path):
    content = path.read_bytes()
    half = len(content) // 2
    path.write_bytes(content[:half].ljust(len(content), b"\0"))


@pytest.mark.parametrize("part", [*PARTS, "parser/mapping.*"])
def test_a_damaged_file_is_named_even_while_a_sound_copy_is_loaded(folder, copy, part):
    sound = arcsweep.load(folder)
    (path,) = copy.glob(part)
    zero_second_half(path)
    with pytest.raises(InputError, match=f"model folder: {path.relative_to(copy)} .*damaged"):
        arcsweep.load(copy)
    assert arcsweep.load(folder).vectors is sound.vectors


@pytest.mark.parametrize("part", ["tokeniser.safetensors", "parser/mapping.safetensors", "parser/network.safetensors"])
def test_a_part_of_another_model_is_refused(copy, exported, part):
    shutil.copy(exported / "compact" / part, copy / part)
    with pytest.raises(InputError, match=f"{part} does not have the hash"):
        arcsweep.load(copy)


@pytest.fixture
def unhashed(copy):
    """As a model in format 3."""
    manifest = json.loads((copy / "manifest.json").read_text())
    del manifest["files"]
    (copy / "manifest.json").write_text(json.dumps(manifest | {"format": 3}))
    return copy


def test_a_model_without_hashes_loads_unless_its_vectors_do_not_match_their_name(folder, unhashed):
    sound = arcsweep.load(folder)
    assert arcsweep.load(unhashed).parse_text("We did.") == sound.parse_text("We did.")
    path = unhashed / sound.manifest.vectors
    replace(sound.vectors, table=sound.vectors.table * 0).save(path)
    with pytest.raises(InputError, match=f"{path.name} does not have the hash in its name"):
        arcsweep.load(unhashed)


def test_saving_a_model_gives_it_hashes(unhashed, tmp_path):
    arcsweep.load(unhashed).save(str(tmp_path / "new"))
    assert "parser/network.safetensors" in arcsweep.load(tmp_path / "new").manifest.files


def test_a_model_without_hashes_refuses_another_familys_network(unhashed, exported):
    shutil.copy(exported / "compact/parser/network.safetensors", unhashed / "parser")
    with pytest.raises(InputError, match=r"the folder parser is damaged or belongs to another model [^\n]*$"):
        arcsweep.load(unhashed)


def test_a_model_without_hashes_refuses_parts_for_other_vectors(unhashed, sample):
    bank = sample.train.select(np.arange(5))
    tagger = train_tagger(TaggerConfig(hidden=4, min_steps=0), Training(bank, Vectors.none()))
    tagger.save(unhashed / "tagger.safetensors")
    with pytest.raises(InputError, match=r"tagger\.safetensors does not fit the word vectors"):
        arcsweep.load(unhashed)
    arcsweep.fit_mapper(np.eye(3), np.eye(3), method="linear").save(unhashed / "parser/mapper.safetensors")
    with pytest.raises(InputError, match=r"mapper\.safetensors does not fit the word vectors"):
        arcsweep.load(unhashed)


@pytest.mark.parametrize("family", ["compact", "transition"])
def test_a_network_refuses_vectors_of_another_size(exported, family):
    with pytest.raises(InputError, match=r"network\.safetensors does not fit the word vectors"):
        load_parser(family, exported / family / "parser", Vectors(["the"], np.zeros((1, 3), np.float16)))


def test_other_files_in_the_folder_do_no_harm(folder, copy):
    for name in ("MODEL_CARD.md", ".DS_Store", "parser/.DS_Store", "parser/._network.safetensors"):
        (copy / name).write_text("Not the model's.")
    assert arcsweep.load(copy).parse_text("We did.") == arcsweep.load(folder).parse_text("We did.")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": FORMAT + 1, "family": {"new": "form"}}, "newer than this release reads. Upgrade"),
        ({"format": "one"}, r"manifest.json is damaged \(format: "),
        ({"files": {}}, "manifest.json is damaged .*lacks the hashes"),
        ({"vectors": "tagger"}, "manifest.json is damaged"),
        ({"family": "transitoin"}, "unknown parser family 'transitoin'. Did you mean 'transition'"),
    ],
)
def test_a_model_from_another_release_gives_a_clear_error(copy, change, cause):
    (copy / "manifest.json").write_text(json.dumps(json.loads((copy / "manifest.json").read_text()) | change))
    with pytest.raises(InputError, match=cause):
        arcsweep.load(copy)


def test_typeset_words_get_the_analysis_of_plain_ones(exported, inflecting):
    model = arcsweep.load(exported / "compact")
    plain = [sentence.forms for sentence in inflecting.dev[:20]]
    typeset = [[f"{form[0]}\xad{form[1:]}\u200b".replace("fi", "ﬁ") for form in forms] for forms in plain]
    expected = [replace(tree, words=words) for tree, words in zip(model.parse(plain), typeset, strict=True)]
    assert model.parse(typeset) == expected
