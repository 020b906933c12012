import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from arcsweep.corpora.custom import read_described
from arcsweep.corpora.downloads import Published, Store, Unreachable
from arcsweep.corpora.parquet import read_parquet, write_parquet
from arcsweep.corpora.published import EWT, GUM, WEB_DOMAINS, read_published
from arcsweep.errors import InputError


@pytest.fixture
def site(tmp_path):
    """A web server on loopback, with the one file `a.txt`."""
    (tmp_path / "site").mkdir()
    (tmp_path / "site/a.txt").write_bytes(b"hello\n")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    "checksum", ["sha256:" + hashlib.sha256(b"hello\n").hexdigest(), "git:ce013625030ba8dba906f756967f9e9ca394464a"]
)
def test_a_file_is_downloaded_once(site, tmp_path, checksum):
    file, store = Published(f"{site}/a.txt", checksum, ("a.txt",)), Store(tmp_path / "cache")
    assert store.fetch(file).read_bytes() == b"hello\n"
    (tmp_path / "site/a.txt").unlink()
    assert store.fetch(file).read_bytes() == b"hello\n"


@pytest.mark.parametrize(
    ("name", "error", "cause"), [("a.txt", InputError, "checksum"), ("b.txt", Unreachable, "--data")]
)
def test_a_failed_download_leaves_nothing(site, tmp_path, name, error, cause):
    with pytest.raises(error, match=cause):
        Store(tmp_path / "cache").fetch(Published(f"{site}/{name}", "md5:0", (name,)))
    assert not list((tmp_path / "cache").iterdir())


def test_the_data_folder_comes_first_and_needs_no_checksum(site, tmp_path):
    (tmp_path / "a.txt").write_text("another release")
    assert Store(tmp_path / "cache", tmp_path).fetch(Published(f"{site}/a.txt", "md5:0", ("a.*",))).parent == tmp_path


def test_the_published_corpus_has_the_five_domains_and_our_checksums(data_folder, tmp_path):
    store = Store(tmp_path, data_folder, may_download=False)
    corpus = read_published("ewt", store)
    assert [len(corpus.dev[domain]) for domain in WEB_DOMAINS] == [419, 523, 274, 554, 231]
    assert [len(corpus.test[domain]) for domain in WEB_DOMAINS] == [438, 606, 284, 535, 214]
    assert corpus.all_test() == corpus.test["source"]
    assert all(file.matches(store.find(file)) for file in (*EWT.values(), GUM["dev"], GUM["test"]))


def test_a_described_corpus_finds_its_files_beside_it(sample, write_treebank, tmp_path):
    for name, part in {"a": slice(5), "b": slice(5, 9), "c": slice(7, 12)}.items():
        write_treebank(tmp_path / name, sample.corpus.train[part])
    (tmp_path / "mine.yaml").write_text("train: [a, b]\ndomains:\n  law: {dev: c}\nvectors: v.txt\n")
    corpus = read_described(tmp_path / "mine.yaml", "utf-8")
    corpus.check()
    assert (corpus.name, len(corpus.train), corpus.domains, corpus.test) == ("mine", 9, ["law"], {})
    assert corpus.vectors == str(tmp_path / "v.txt")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("trian: a\ndomains: {law: {dev: a}}", "Did you mean 'train'"),
        ("train: a\ntrain: b", "line 2: not valid YAML"),
        ("train: a\ndomains: {law: {test: a}}", "law: dev"),
        ("train: a\ndomains: {../up: {dev: a}}", "domain name"),
        ("train: a\ndomains: {law: {dev: a}}", "no such file"),
    ],
)
def test_a_bad_description_is_refused(tmp_path, text, cause):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_described(tmp_path / "mine.yaml", "utf-8")


def test_domains_are_matched_whatever_their_capitals_and_final_s(sample):
    assert sample.corpus.narrowed("Emails, weblog").domains == ["email", "weblogs"]


def test_a_treebank_comes_back_from_parquet(sample, tmp_path):
    write_parquet(sample.train, tmp_path / "bank.parquet")
    assert read_parquet(tmp_path / "bank.parquet").digest() == sample.train.digest()
