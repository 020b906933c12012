"""Folds, intervals, related treebanks, and the record of what a model learnt from."""

import numpy as np
import pytest
from scipy import stats

from arcsweep.annotation.blocks import read_blocks
from arcsweep.annotation.seen import Seen, sentence_key, sentence_keys, word_key
from arcsweep.conllu import to_treebank
from arcsweep.corpora.custom import read_files
from arcsweep.corpora.folds import cross_validated
from arcsweep.corpora.related import conformed, sampled
from arcsweep.errors import InputError
from arcsweep.evaluation.fair import fair_tally
from arcsweep.evaluation.scoring import Tally, margins_of_mean
from arcsweep.treebank import Treebank


def trees(*sentences):
    """A word is `form/UPOS/XPOS/head/label`."""
    lines = []
    for sentence in sentences:
        for number, word in enumerate(sentence.split(), 1):
            form, upos, xpos, head, label = word.split("/")
            lines.append("\t".join([str(number), form, form, upos, xpos, "_", head, label, "_", "_"]))
        lines.append("")
    return to_treebank(list(read_blocks(lines, "trees")))


def test_a_key_is_stored_and_ignores_how_accents_are():
    assert sentence_key(["Zoë", "ran"]) == sentence_key(["Zoe\u0308", "ran"]) == "0619884405437742"


def test_cross_validation_takes_back_the_held_out_tenth(sample, write_treebank, tmp_path):
    corpus = read_files(write_treebank(tmp_path / "mine", sample.corpus.train[:40]), None, None, "utf-8")
    folded = cross_validated(corpus, 4)
    assert sorted(one.forms for one in folded.train) == sorted(one.forms for one in sample.corpus.train[:40])
    assert folded.dev == {"custom": folded.train}
    with pytest.raises(InputError, match="too few distinct sentences for 41 folds"):
        cross_validated(corpus, 41)
    with pytest.raises(InputError, match="one dev set"):
        cross_validated(sample.corpus, 4)


def test_with_sentences_of_one_length_the_interval_is_students():
    right = np.random.default_rng(0).integers(0, 11, 30)
    interval = stats.ttest_1samp(10.0 * right, 0).confidence_interval()
    margins = Tally(np.full(30, 10), right, right // 2).margins()
    assert margins["uas"] == pytest.approx((interval.high - interval.low) / 2)
    assert margins["sentences"] == 30
    assert Tally(*np.array([[4, 0], [3, 0], [2, 0]])).margins() == {"uas": 100, "las": 100, "sentences": 1}


def test_intervals_cover_the_truth_19_times_in_20_when_errors_come_together_and_when_folds_are_pooled():
    rng, whole, pooled = np.random.default_rng(0), [], []
    for _ in range(400):
        words = rng.integers(1, 40, 100)
        counts = Tally(words, right := rng.binomial(words, rng.beta(6, 2, 100)), right)
        folds = [counts.only(np.arange(100) % 5 == fold) for fold in range(5)]
        margins = margins_of_mean([one.margins() for one in folds], [one.words.sum() for one in folds])
        error = abs(counts.scores()["las"] - 75)
        whole.append(error < counts.margins()["las"])
        pooled.append(error < margins["las"])
    assert margins["sentences"] == 100
    assert 0.92 < np.mean(whole) < 0.98
    assert 0.92 < np.mean(pooled) < 0.98


def test_a_sentence_that_was_learnt_from_counts_by_its_held_out_parse_or_not_at_all():
    gold = trees("a/X/_/0/root b/X/_/1/obj", "c/X/_/0/root d/X/_/1/obj", "e/X/_/0/root f/X/_/1/obj")
    seen = Seen().including(gold.select(np.arange(2))).with_held_out(trees("a/X/_/0/root b/X/_/1/nsubj"))
    counts = fair_tally(Seen.model_validate_json(seen.model_dump_json()), gold, gold)
    assert (counts.words.tolist(), counts.attached.tolist(), counts.labelled.tolist()) == (
        [2, 0, 2],
        [2, 0, 2],
        [1, 0, 2],
    )


def test_held_out_parses_from_folds_that_split_documents_count_only_if_no_sentence_is_new():
    gold = trees("a/X/_/0/root b/X/_/1/obj", "c/X/_/0/root d/X/_/1/obj")
    learnt = gold.select(np.arange(1))
    seen = Seen().including(learnt).with_held_out(learnt, folds_hold_passages=False)
    assert fair_tally(seen, gold, gold).words.tolist() == [0, 2]
    assert fair_tally(seen, learnt, learnt).words.tolist() == [2]


@pytest.mark.parametrize(("is_tagged_first", "noun"), [(False, "_"), (True, "NOUN")])
def test_a_related_treebank_brings_no_label_tag_or_lemma_of_its_own(is_tagged_first, noun):
    main = trees("a/NOUN/NN/2/nsubj b/VERB/V/0/root c/NOUN/NNS/2/obl:agent")
    other = trees("d/NOUN/N/2/nsubj:pass e/VERB/W/0/root f/ADV/R/2/obl g/NOUN/NN/2/obl:agent h/VERB/V/2/root")
    found = conformed(other, main, is_tagged_first)
    assert found.labels.tolist() == ["nsubj", "root", "_", "obl:agent", "_"]
    assert found.upos.tolist() == [noun, "VERB", "_", "NOUN", "VERB"]
    assert found.xpos.tolist() == ["_", "V", "_", "NN", "V"]
    assert (found.heads.tolist(), found.morphology) == (other.heads.tolist(), {})
    assert other.morphology


def test_samples_of_a_related_treebank_are_nested_and_of_the_size_asked_for():
    bank = Treebank.of_words([[str(number)] * 4 for number in range(50)])
    small, large, whole = (sampled(bank, words, 0) for words in (18, 100, 1_000))
    assert (len(small), len(large), len(whole)) == (5, 25, 50)
    assert set(sentence_keys(small)) < set(sentence_keys(large))
    assert whole.digest() == bank.digest()


def test_a_record_has_every_word_in_any_spelling_or_else_none():
    learnt = trees("n't/X/_/0/root İstanbul/X/_/1/nsubj")
    assert Seen().including(learnt).words == sorted(map(word_key, ["N’T", "istanbul"]))
    assert Seen(trained_on=["of an earlier release"]).including(learnt).words == []
