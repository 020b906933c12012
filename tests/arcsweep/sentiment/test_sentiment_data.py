import pickle
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arcsweep.corpora.downloads import Store, Unreachable
from arcsweep.errors import InputError
from arcsweep.sentiment import sst
from arcsweep.sentiment.forest import NO_LABEL, Forest
from arcsweep.sentiment.sample import sample_sentiment
from arcsweep.sentiment.sst import SPLITS, Rated, read_rated, read_sst

TREE = "(1 (2 It) (0 (2 (2 is) (1 not)) (4 great)))"


def read(tmp_path, text):
    (tmp_path / "trees.txt").write_text(text, encoding="utf-8", newline="")
    return read_rated(tmp_path / "trees.txt")


def test_every_bracket_rates_its_span(tmp_path):
    labels = {(0, 1): 2, (1, 2): 2, (2, 3): 1, (3, 4): 4, (1, 3): 2, (1, 4): 0, (0, 4): 1}
    expected = [Rated(["It", "is", "not", "great"], labels), Rated(["Wow"], {(0, 1): 4})]
    assert read(tmp_path, f"\ufeff{TREE}\r\n\r\n(4 Wow)") == expected


def test_escapes_are_undone_and_a_no_break_space_stays_in_its_word(tmp_path):
    written = ["-LRB-", "``", "8\u00a01\\/2", "''", "`", "\\*\\*", "'s", "-RRB-"]
    (sentence,) = read(tmp_path, f"(2 {' '.join(f'(2 {word})' for word in written)})")
    assert sentence.words == ["(", '"', "8\u00a01/2", '"', "'", "**", "'s", ")"]


@pytest.mark.parametrize(
    "line",
    ["plain text", "(5 word)", "(2 (2 a)", "(2 a))", "(2 a) (2 b)", "(2 a b)", "(2 )", "(2 (2 a) b)", "(22 a)", ")"],
)
def test_a_bad_tree_is_named_by_file_and_line(tmp_path, line):
    with pytest.raises(InputError, match=r"trees\.txt, line 3: .*one tree a line"):
        read(tmp_path, f"{TREE}\n\n{line}\n")


def test_an_empty_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="no sentences"):
        read(tmp_path, "\n")


@pytest.fixture
def published(tmp_path, monkeypatch):
    """Where a local server expects the archive."""
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(sst, "SST", replace(sst.SST, url=f"http://127.0.0.1:{server.server_port}/trees.zip"))
        yield tmp_path / "trees.zip"
        server.shutdown()


def test_the_archive_is_downloaded_once(tmp_path, published):
    store = Store(tmp_path / "cache")
    with pytest.raises(Unreachable, match="--data"):
        read_sst(store)
    with zipfile.ZipFile(published, "w") as archive:
        for split in SPLITS:
            archive.writestr(f"trees/{split}.txt", f"(3 {split})\n")
    expected = {split: [Rated([split], {(0, 1): 3})] for split in SPLITS}
    assert read_sst(store) == expected
    published.unlink()
    assert read_sst(store) == expected


def test_a_download_that_is_no_archive_is_named(tmp_path, published):
    published.write_text("<html>Please sign in</html>")
    with pytest.raises(InputError, match=r"cache.trees\.zip is not the treebank's archive"):
        read_sst(Store(tmp_path / "cache"))


def test_a_data_folder_that_lacks_a_split_is_an_error(tmp_path):
    (tmp_path / "sst").mkdir()
    (tmp_path / "sst" / "train.txt").write_text(TREE)
    with pytest.raises(InputError, match=r"dev\.txt: cannot be read"):
        read_sst(Store(tmp_path / "cache", tmp_path, may_download=False))


def test_the_published_splits_have_their_known_sizes(tmp_path, data_folder):
    splits = read_sst(Store(tmp_path, data_folder, may_download=False)).values()
    assert [len(part) for part in splits] == [8544, 1101, 2210]
    assert [sum(s.labels[0, len(s.words)] != 2 for s in part) for part in splits] == [6920, 872, 1821]
    words = [word for part in splits for sentence in part for word in sentence.words]
    assert sum("\u00a0" in word for word in words) == 3
    assert not [word for word in words if "\\" in word or "RB-" in word or "`" in word]


@st.composite
def parsed(draw):
    size = draw(st.integers(1, 7))
    order = draw(st.permutations(range(size)))
    heads = [0] * size
    for rank in range(1, size):
        heads[order[rank]] = order[draw(st.integers(0, rank - 1))] + 1
    spans = [(start, end) for end in range(size + 1) for start in range(end)]
    labels = {(0, size): 2} | draw(st.dictionaries(st.sampled_from(spans), st.integers(0, 4)))
    return Rated([f"w{word}" for word in range(size)], labels), heads


@given(parsed())
def test_a_node_is_labelled_when_its_words_are_exactly_a_phrase(case):
    sentence, heads = case

    def chain(word):
        return [word, *chain(heads[word] - 1)] if word >= 0 else []

    phrases = {tuple(range(*span)): label for span, label in sentence.labels.items()}
    below = [tuple(word for word in range(len(heads)) if node in chain(word)) for node in range(len(heads))]
    forest = Forest.of([sentence], [heads])
    assert forest.labels.tolist() == [phrases.get(words, NO_LABEL) for words in below]
    assert forest.depths.tolist() == [len(chain(word)) - 1 for word in range(len(heads))]


def test_a_phrase_of_another_sentence_labels_a_node_that_its_own_does_not(tmp_path):
    sentences = read(tmp_path, f"{TREE}\n(0 (2 not) (3 great))\n(1 (2 not) (3 great))")
    forest = Forest.of(sentences[:2], [[2, 0, 4, 2], [2, 0]])
    assert forest.labels.tolist() == [2, 1, 1, 0, 2, 0]
    assert Forest.of(sentences[:1], [[2, 0, 4, 2]]).labels.tolist() == [2, 1, 1, NO_LABEL]
    assert Forest.of(sentences[1:], [[2, 0], [2, 0]]).labels.tolist() == [2, 0, 2, 1]


def test_the_binary_task_drops_what_is_neutral():
    forest = Forest.of([Rated(["a", "b"], {(0, 2): label}) for label in range(5)], [[0, 1]] * 5)
    assert forest.targets("binary").tolist() == [0, -1, 0, -1, -1, -1, 1, -1, 1, -1]
    assert forest.scored("binary").tolist() == [0, 1, 3, 4]
    assert forest.scored("fine").tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("heads", [[[0, 0, 1]], [[0, 3, 2]], [[2, 3, 1]], [[0, 1]], [[0, 1, 4]], [[0, 1, -1]], []])
def test_heads_that_are_not_one_tree_a_sentence_are_refused(heads):
    with pytest.raises(InputError, match=r"sentence 1 are not one tree|0 parses for 1"):
        Forest.of([Rated(["a", "b", "c"], {(0, 3): 1})], heads)


def test_a_forest_travels_as_arrays_and_its_hash_follows_the_parses():
    sentences = [Rated(["a", "b"], {(0, 2): 1})] * 1000
    forest, buffers = Forest.of(sentences, [[0, 1]] * 1000), []
    sent = pickle.dumps(forest, protocol=5, buffer_callback=buffers.append)
    assert len(sent) < 1000
    assert pickle.loads(sent, buffers=buffers).digest() == forest.digest()
    assert Forest.of(sentences, [[2, 0]] * 1000).digest() != forest.digest()


def test_the_sample_is_seeded_and_has_every_class():
    splits = sample_sentiment()
    assert splits == sample_sentiment()
    for split in SPLITS:
        assert np.bincount([s.labels[0, len(s.words)] for s in splits[split]], minlength=5).min() >= 20
