"""UD treebanks by name: from a data folder or a download, whatever splits they have."""

import shutil
import tarfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from arcsweep.corpora import ud
from arcsweep.corpora.downloads import Store, Unreachable
from arcsweep.corpora.duplicates import wording
from arcsweep.errors import InputError


@pytest.fixture
def treebank(sample, write_treebank, tmp_path):
    """Writes a treebank with 100 sentences in each of these files."""

    def write(*splits):
        (folder := tmp_path / "data/ud/UD_Old_French-Toy").mkdir(parents=True)
        for number, split in enumerate(splits):
            write_treebank(folder / f"fro_toy-ud-{split}.conllu", sample.corpus.train[100 * number :][:100])
        (folder / "README.md").write_text("# Toy\n\nData available since: UD v2.0\nLicense: CC BY-SA 4.0\r\n")
        return folder

    return write


@pytest.fixture
def origin(tmp_path, monkeypatch):
    """A folder that a local server offers in place of UD's repositories."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(ud, "ORIGIN", f"http://127.0.0.1:{server.server_port}")
        (folder := tmp_path / "UD_Old_French-Toy/archive/r2.16").mkdir(parents=True)
        yield folder / "UD_Old_French-Toy-r2.16.tar.gz"
        server.shutdown()


def test_a_training_file_in_parts_is_read_in_order(treebank, sample, tmp_path):
    treebank("train-a", "train-b", "dev", "test")
    corpus = ud.read_treebank("old_french-toy", Store(tmp_path / "cache", tmp_path / "data"))
    parts = [*corpus.train, *corpus.dev["general"], *corpus.test["general"]]
    assert (len(corpus.train), list(map(wording, parts))) == (200, list(map(wording, sample.corpus.train[:400])))
    assert (corpus.name, corpus.language, corpus.vectors) == ("Old_French-Toy", "fro", None)
    assert corpus.licences == {"UD Old_French Toy": "CC BY-SA 4.0"}


def test_a_users_other_files_in_the_folder_are_not_read(treebank, tmp_path):
    treebank("train", "dev", "test", "train-small", "test.parsed")
    corpus = ud.read_treebank("Old_French-Toy", Store(tmp_path / "cache", tmp_path / "data"))
    assert (len(corpus.train), len(corpus.test["general"])) == (100, 100)


@pytest.mark.parametrize("splits", [["test"], ["dev", "test"], ["train", "test"]], ids="+".join)
def test_a_missing_split_is_taken_from_another_with_no_overlap(treebank, tmp_path, splits):
    treebank(*splits)
    corpus = ud.read_treebank("Old_French-Toy", Store(tmp_path / "cache", tmp_path / "data"))
    train, dev, test = (set(map(wording, part)) for part in (corpus.train, *corpus.dev.values(), *corpus.test.values()))
    assert len(train | dev | test) == len(train) + len(dev) + len(test) == 100 * len(splits)
    assert len(train) > 60
    assert min(len(dev), len(test)) > 2
    assert (len(test) == 100) == (splits != ["test"])


def test_a_download_is_unpacked_once_with_only_the_treebanks_own_files(treebank, origin, tmp_path):
    folder, store = treebank("train", "dev"), Store(tmp_path / "cache")
    shutil.copytree(folder, tmp_path / "copy")
    with tarfile.open(origin, "w:gz") as archive:
        archive.add(folder, "UD_Old_French-Toy-r2.16")
        archive.add(tmp_path / "copy", "UD_Old_French-Toy-r2.16/not-to-release")
    first = ud.read_treebank("Old_French-Toy", store)
    origin.unlink()
    assert ud.read_treebank("Old_French-Toy", store) == first
    assert (first.name, len(first.train), first.test) == ("Old_French-Toy", 100, {})
    assert len([path for path in store.cache.rglob("*") if path.is_file()]) == 3


def test_a_release_is_downloaded_to_its_own_folder_though_the_data_folder_has_the_treebank(
    treebank, origin, tmp_path, caplog
):
    folder = treebank("train-a", "train-b", "dev")
    (tagged := origin.parent.with_name("r2.17")).mkdir()
    with tarfile.open(tagged / "UD_Old_French-Toy-r2.17.tar.gz", "w:gz") as archive:
        archive.add(folder, "UD_Old_French-Toy-2.17")
    (folder / "fro_toy-ud-train-b.conllu").unlink()
    store = Store(tmp_path / "cache", tmp_path / "data")
    corpus = ud.read_treebank("Old_French-Toy@2.17", store)
    assert (corpus.name, len(corpus.train)) == ("Old_French-Toy", 200)
    assert [path.name for path in store.cache.iterdir()] == ["UD_Old_French-Toy-r2.17"]
    assert "nothing shows that it is release 2.17" in caplog.text
    assert len(ud.read_treebank("Old_French-Toy", store).train) == 100
    with pytest.raises(Unreachable, match=r"Save it as ud/UD_Old_French-Toy-r2\.15"):
        ud.read_treebank("Old_French-Toy@2.15", store)


@pytest.mark.parametrize(
    ("data", "place"),
    [
        ("mine", "mine/ud/UD_Old_French-Toy-r2.17"),
        ("mine", "mine/ud-treebanks-v2.17/UD_Old_French-Toy"),
        ("ud-treebanks-v2.17", "ud-treebanks-v2.17/UD_Old_French-Toy"),
    ],
)
def test_a_folder_passes_only_for_the_release_in_its_path(treebank, tmp_path, data, place):
    shutil.copytree(treebank("train", "dev"), tmp_path / place)
    store = Store(tmp_path / "cache", tmp_path / data, may_download=False)
    assert ud.read_treebank("old_french-toy@2.17", store).name == "Old_French-Toy"
    with pytest.raises(Unreachable):
        ud.read_treebank("Old_French-Toy@2.1", store)


def test_a_sample_for_training_is_added_to_the_split_of_the_test_file(
    treebank, sample, write_treebank, tmp_path, caplog
):
    folder = treebank("test")
    store = Store(tmp_path / "cache", tmp_path / "data")
    alone = ud.read_treebank("Old_French-Toy", store)
    new = sample.corpus.train[100:119]
    write_treebank(folder / "fro_toy-ud-train.conllu", [*new, alone.test["general"][0]])
    corpus = ud.read_treebank("Old_French-Toy", store)
    assert (corpus.dev, corpus.test) == (alone.dev, alone.test)
    assert list(map(wording, corpus.train)) == list(map(wording, [*new, *alone.train]))
    assert "only a sample of 20 sentences for training, beside a test file of 100" in caplog.text


def test_a_wrong_name_or_a_damaged_download_leaves_nothing(origin, tmp_path):
    store = Store(tmp_path / "cache")
    with pytest.raises(Unreachable, match=r"404.*spelling"):
        ud.read_treebank("Old_French-Tyo", store)
    origin.write_bytes(b"<html>")
    with pytest.raises(InputError, match="cannot be unpacked"):
        ud.read_treebank("Old_French-Toy", store)
    assert not list(store.cache.iterdir())


@pytest.mark.parametrize("typed", ["ud:", "ud:French", "ud:A-B,", "ud:../A-B", "ud:A-B?x", "ud:A-B@", "ud:A-B@../2.1"])
def test_what_is_no_treebanks_name_is_refused(typed):
    with pytest.raises(InputError, match="does not name a UD treebank"):
        ud.treebank_names(typed)


def test_a_list_may_be_written_loosely():
    assert ud.treebank_names("ud:A-B, UD_C-D,ud:E-F,A-B") == ["A-B", "C-D", "E-F"]
    assert ud.treebank_names("ud:A-B@2.17,A-B@r2.17,A-B@v2.5,A-B") == ["A-B@2.17", "A-B@2.5", "A-B"]


def test_real_licence_files_are_read(data_folder):
    expected = {
        "English-EWT": "CC BY-SA 4.0",
        "English-GUM": "CC BY-NC-SA 4.0",
        "French-Sequoia": "Lesser General Public License For Linguistic Resources",
        "Swedish-Talbanken": "CC BY-SA 4.0",
        "Turkish-IMST": "CC BY-NC-SA 3.0",
    }
    assert {name: ud.licence_of(data_folder / f"ud/UD_{name}") for name in expected} == expected
