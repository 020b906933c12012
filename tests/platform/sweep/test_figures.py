"""A sweep's figures, worked out again from its journal and its prediction files, with none of the product's code."""

import json
import math
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest
from scipy.stats import bootstrap
from udtools.udeval import evaluate, load_conllu_file

import arcsweep
from platform.store.home import Home
from platform.store.registry import Registry


@pytest.fixture(scope="module")
def trials(swept):
    lines = map(json.loads, (swept.home / "sweeps/first/journal.jsonl").read_text().splitlines())
    return [line["result"] for line in lines if "result" in line]


@pytest.fixture(scope="module")
def untaught(swept):
    """The best transition parsers. They need no lead, so they have their mappers."""
    return swept.result["untaught"]


@pytest.fixture(scope="module")
def counts(untaught, sample, right_heads):
    """For each test sentence of a domain, the right heads of a rival, or of the winner if that has no such rival."""

    def count(domain, rival=None):
        report = untaught["domains"][domain]
        suffix = f".{rival}.conllu" if rival in report["rivals"] else ".conllu"
        return right_heads(sample.corpus.test[domain], Path(report["predictions"]).with_suffix(suffix))

    return count


@pytest.mark.parametrize(
    ("key", "rival"), [("pooled", "unmapped"), ("pooled_shared", "shared"), ("pooled_best_unmapped", "best_unmapped")]
)
def test_a_pooled_gain_and_its_interval_are_over_every_domains_sentences(untaught, counts, key, rival):
    (ours, words), (theirs, _) = (
        np.hstack([counts(domain, name) for domain in untaught["domains"]]) for name in (None, rival)
    )

    def gain(more, words, axis=-1):
        return 100 * more.sum(axis) / words.sum(axis)

    found = untaught[key]
    interval = bootstrap((ours - theirs, words), gain, paired=True, method="percentile", rng=0).confidence_interval
    assert found["gain"] == pytest.approx(gain(ours - theirs, words))
    assert (found["low"], found["high"]) == pytest.approx(tuple(interval), abs=0.08)


def test_rivals_are_the_best_unmapped_parser_and_the_mapper_best_on_average(untaught, trials):
    domains = untaught["domains"]
    trials = [trial for trial in trials if trial["job"]["family"] == "transition"]
    parsers, mappers = ([one for one in trials if one["job"]["stage"] == stage] for stage in ("parser", "mapper"))
    means = [fmean(one["scores"][domain]["las"] for domain in domains) for one in mappers]
    shared = [one["scores"] for one, mean in zip(mappers, means, strict=True) if mean == max(means)]
    mapped = {domain: report["rivals"] for domain, report in domains.items() if report["rivals"]}
    assert len(mapped) > 1
    for domain, rivals in mapped.items():
        assert rivals["best_unmapped"]["dev"]["uas"] == max(one["scores"][domain]["uas"] for one in parsers)
        assert any(rivals["shared"]["dev"].items() <= scores[domain].items() for scores in shared)


def test_the_domains_p_values_have_holms_correction(untaught):
    mapped = [report for report in untaught["domains"].values() if report["rivals"]]
    raw = np.array([report["rivals"]["unmapped"]["bootstrap"]["p_value"] for report in mapped])
    for report, own in zip(mapped, raw, strict=True):
        assert report["p_value"] == pytest.approx(min(1, max(p * (raw >= p).sum() for p in raw[raw <= own])))
    assert [report["p_value"] for report in mapped] != raw.tolist()


def test_unseen_types_are_counted_before_and_after_mapping(untaught, sample):
    seen = [form.lower() for sentence in sample.corpus.train for form in sentence.forms]
    mapped = {domain: report for domain, report in untaught["domains"].items() if report["rivals"]}
    for domain, report in mapped.items():
        sentences = [{form.lower() for form in sentence.forms} for sentence in sample.corpus.test[domain]]
        types = set().union(*sentences)
        unseen = types - set(seen)
        left = unseen if report["config"]["mapper"]["method"] == "unknown" else unseen - set(sample.vectors.keys)
        assert unseen
        assert report["unseen_types"] == pytest.approx(
            {"before": 100 * len(unseen) / len(types), "after": 100 * len(left) / len(types)}
        )
        assert report["unseen_sentences"]["count"] == sum(bool(words & unseen) for words in sentences)


def test_conll18_scores_are_the_official_scorers(swept, sample, write_treebank, tmp_path):
    for domain, report in swept.result["untaught"]["domains"].items():  # The compact parser makes too few errors.
        gold = write_treebank(tmp_path / domain, sample.corpus.test[domain])
        official = evaluate(load_conllu_file(str(gold)), load_conllu_file(report["predictions"]))
        assert report["test_conll18"] == pytest.approx({key.lower(): 100 * official[key].f1 for key in ("UAS", "LAS")})
        assert report["test_conll18"] != report["test"]


def test_a_registered_models_calibration_is_the_best_line_on_its_domains_dev_set(swept, sample):
    """At the minimum, the gradient of the log loss cancels that of the pull towards slope 1 and intercept 0."""
    registry, dev = Registry.open(Home.at(swept.home), None), sample.corpus.dev["email"]
    model = arcsweep.load(registry.folder(registry.holder("sample.email", "champion")))
    trees, (slope, intercept) = model.parse([sentence.forms for sentence in dev]), model.manifest.calibration
    gold = [int(word[6]) for sentence in dev for word in sentence.words]
    right = np.equal(gold, [head for tree in trees for head in tree.heads])
    chances = np.concatenate([tree.confidence for tree in trees])
    assert not math.isclose(slope, 1)
    assert (chances - right).sum() + 2 * intercept == pytest.approx(0, abs=0.02)
    odds = (np.log(chances / (1 - chances).clip(1e-7)) - intercept) / slope
    assert (chances - right) @ odds + 2 * (slope - 1) == pytest.approx(0, abs=0.05)


def test_only_the_best_of_each_kind_keep_their_checkpoints(swept, trials):
    domains, folder = list(trials[0]["scores"]), swept.home / "sweeps/first"
    networks = [one for one in trials if one["job"]["config"].get("method") == "network"]
    kept = [one for one in trials if (folder / one["checkpoint"]).exists()]
    assert [one for one in trials if one not in networks] == [one for one in kept if one not in networks]
    assert len(kept) == len(list(folder.glob("trials/*/*"))) < len(trials)

    def bests(some):
        means = [fmean(one["scores"][domain]["uas"] for domain in swept.result["domains"]) for one in some]
        return [max(means), *(max(one["scores"][domain]["uas"] for one in some) for domain in domains)]

    assert bests([one for one in networks if one in kept]) == bests(networks)
