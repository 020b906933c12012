"""Documents and runs of sentences are held out whole, and intervals are taken over them."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from arcsweep.annotation.seen import sentence_keys
from arcsweep.conllu import read_gold, to_treebank
from arcsweep.corpora.custom import read_files
from arcsweep.corpora.folds import cross_validated, folds_in
from arcsweep.corpora.splits import _equal_stretches
from arcsweep.evaluation.scoring import Tally, pool, tally
from arcsweep.evaluation.significance import bootstrap
from arcsweep.family import Training
from arcsweep.tagger.jackknife import folds_of, jackknifed


def sentence(first, second):
    return f"1\t{first}\t_\tX\t_\t_\t0\troot\t_\t_\n2\t{second}\t_\tX\t_\t_\t1\tdep\t_\t_\n\n"


def write(path, sizes, mark="# newdoc id = x\n"):
    """Documents of these sizes. A sentence's words are the number of its document and its own number."""
    documents = [[sentence(document, number) for number in range(size)] for document, size in enumerate(sizes)]
    path.write_text("".join(mark + "".join(document) for document in documents))
    return path


def documents_in(sentences):
    return {sentence.forms[0] for sentence in sentences}


def folded(files, count):
    corpus = cross_validated(read_files(files, None, None, "utf-8"), count)
    return corpus.train, folds_in(to_treebank(corpus.train), corpus.fold_of)


@pytest.mark.parametrize("mark", ["# newdoc id = x\n", "#newdoc\n", "# newdoc\n\n"])
def test_no_document_is_in_two_folds_and_the_folds_are_of_like_size(tmp_path, mark):
    sentences, folds = folded(write(tmp_path / "train", range(20, 33), mark), 5)
    assert len({(sentence.forms[0], fold) for sentence, fold in zip(sentences, folds, strict=True)}) == 13
    sizes = np.bincount(folds)[1:]
    assert len(sizes) == 5
    assert sizes.max() < 2 * sizes.min()


def test_each_file_begins_a_document(tmp_path):
    files = [tmp_path / name for name in "abc"]
    for file in files:
        file.write_text("".join(sentence(file.name, number) for number in range(30)))
    sentences, folds = folded(files, 3)
    assert len({(sentence.forms[0], fold) for sentence, fold in zip(sentences, folds, strict=True)}) == 3


def test_a_document_whose_first_sentence_is_not_gold_is_still_a_document(tmp_path):
    bank = to_treebank(read_gold(write(tmp_path / "train", [9] * 6, "# newdoc\n# checked = no\n")))
    assert bank.passages.tolist() == np.repeat(np.arange(6), 8).tolist()


@pytest.mark.parametrize("sizes", [[350], [200, 150]])
def test_with_too_few_documents_the_folds_are_stretches_of_neighbours(tmp_path, sizes):
    _, folds = folded(write(tmp_path / "train", sizes), 5)
    assert sum(before != after for before, after in pairwise(folds)) <= 3 + len(sizes)
    assert all(45 < size < 95 for size in np.bincount(folds)[1:])


def test_one_long_document_beside_a_few_short_ones_does_not_fill_a_fold_alone(tmp_path):
    _, folds = folded(write(tmp_path / "train", [300, 2, 2, 2, 2, 2]), 5)
    assert np.bincount(folds).max() < 100


def test_a_repeated_sentence_is_in_one_fold(tmp_path):
    sentences, folds = folded(write(tmp_path / "train", [20] * 8, "# newdoc\n" + sentence("Thanks", "!")), 4)
    assert len({fold for found, fold in zip(sentences, folds, strict=True) if found.forms[0] == "Thanks"}) == 1


@given(st.lists(st.integers(1, 200), min_size=1, max_size=30), st.integers(2, 10))
def test_stretches_are_in_order_and_none_is_empty(sizes, count):
    stretches = _equal_stretches(sizes, count)
    assert stretches == sorted(stretches)
    assert set(stretches) == set(range(1, min(count, len(sizes)) + 1))


@pytest.mark.parametrize("documents", [6, 13, 40, 200])
def test_the_held_out_tenth_is_of_whole_documents(tmp_path, documents):
    corpus = read_files(write(tmp_path / "my notes.conllu", [1200 // documents] * documents), None, None, "utf-8")
    assert not documents_in(corpus.train) & documents_in(corpus.dev["custom"])
    assert 60 <= len(corpus.dev["custom"]) <= 240
    assert corpus.name == "my-notes"


def test_an_unmarked_file_holds_out_runs_and_keeps_them_as_it_grows_at_both_ends(tmp_path):
    def held_out(numbers):
        (tmp_path / "train").write_text("".join(sentence("a", number) for number in numbers))
        return [int(found.forms[1]) for found in read_files(tmp_path / "train", None, None, "utf-8").dev["custom"]]

    before, after = held_out(range(500, 4500)), held_out(range(5000))
    runs = 1 + sum(second != first + 1 for first, second in pairwise(before))
    assert len(before) / runs > 15
    assert [number for number in before if 600 < number < 4400] == [number for number in after if 600 < number < 4400]


def test_long_unmarked_files_beside_short_ones_do_not_upset_the_tenth(tmp_path):
    for sizes in ([600, 600, 30, 30, 30], [30, 600, 30, 600, 30], [400, 400, 400, 40, 40]):
        corpus = read_files(write(tmp_path / "train", sizes), None, None, "utf-8")
        assert 0.05 <= len(corpus.dev["custom"]) / sum(sizes) <= 0.2


@pytest.mark.parametrize("documents", [16, 22, 30])
def test_the_interval_of_a_held_out_tenth_is_over_its_documents(tmp_path, documents):
    dev = read_files(write(tmp_path / "train", [65] * documents), None, None, "utf-8").dev["custom"]
    assert len(set(to_treebank(dev).passages)) == len(documents_in(dev)) >= 3


def test_copies_of_a_document_count_as_one_passage(tmp_path):
    sentences, _ = folded([write(tmp_path / "first", [20] * 5), write(tmp_path / "second", [20] * 6)], 5)
    assert len(set(to_treebank(sentences).passages)) == 6


def test_the_jackknife_tags_each_fold_by_a_tagger_that_saw_none_of_it(tmp_path):
    sentences, folds = folded([write(tmp_path / "first", [7, 9, 4, 11, 8]), write(tmp_path / "second", [7, 9])], 5)
    bank = to_treebank(sentences)

    def tagger(learnt_from):
        def tag(part, vectors, lexicon):
            assert not set(sentence_keys(part)) & set(sentence_keys(learnt_from))
            return part

        return SimpleNamespace(tag=tag)

    taggers = [tagger(fold.rest_of_training(Training(bank, None)).bank) for fold in folds_of(bank, 0, folds - 1)]
    assert sentence_keys(jackknifed(bank, taggers, None, folds - 1)) == sentence_keys(bank)


def test_a_files_interval_is_students_over_its_documents(tmp_path):
    gold = to_treebank(read_gold(write(tmp_path / "gold", [10] * 8)))
    passages = tally(gold, gold).passages
    right = np.random.default_rng(0).integers(0, 3, 80)
    interval = stats.ttest_1samp(50 * right.reshape(8, 10).mean(axis=1), 0).confidence_interval()
    margins = Tally(np.full(80, 2), right, right, passages).margins()
    assert (margins["las"], margins["sentences"]) == (pytest.approx((interval.high - interval.low) / 2), 80)


def test_intervals_of_a_gain_cover_the_truth_when_each_document_has_its_own():
    """Over sentences, the same intervals would hold the true gain, which is zero, about half of the time."""
    rng, covered = np.random.default_rng(0), []
    passages, words = np.repeat(np.arange(13), 50), np.full(650, 20)
    for _ in range(300):
        before = rng.binomial(words, 0.7)
        after = rng.binomial(words, 0.7 + rng.normal(0, 0.05, 13)[passages])
        found = bootstrap(Tally(words, after, after, passages), Tally(words, before, before, passages), 500)
        covered.append(found.low < 0 < found.high)
    assert 0.92 < np.mean(covered) < 0.98


def test_a_cross_validated_gain_has_nadeau_and_bengios_variance():
    words, (before, after) = np.full(200, 20), np.random.default_rng(0).binomial(20, 0.7, (2, 200))
    found = bootstrap(Tally(words, after, after), Tally(words, before, before), 20_000, folds=5)
    deviation = np.std(100 * (after - before) / 20, ddof=1) * np.sqrt(5 / 200)  # Of one fold's mean.
    expected = stats.t.ppf(0.975, 199) * deviation * np.sqrt(1 / 5 + 40 / 160)
    assert (found.high - found.low) / 2 == pytest.approx(expected, rel=0.03)


def test_pooled_tallies_keep_their_passages_apart():
    ones = np.ones(4, int)
    part = Tally(ones, ones, ones, np.array([3, 3, 7, 7]))
    assert pool([part, part, Tally(ones, ones, ones)]).by_passage().words.tolist() == [2, 2, 2, 2, 1, 1, 1, 1]
