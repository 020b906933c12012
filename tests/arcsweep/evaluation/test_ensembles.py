"""Greedy picking agrees with a slow version that parses with every ensemble, and is blind to each held-out fold."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from arcsweep.conllu import to_treebank
from arcsweep.errors import InputError
from arcsweep.evaluation import ensembles
from arcsweep.evaluation.ensembles import FOLDS, folds_of, pick_ensemble
from arcsweep.evaluation.scoring import tally
from arcsweep.model.arcs import parse_tagged
from arcsweep.parsers.ensemble.parser import EnsembleParser
from arcsweep.treebank import NO_HEAD, Column

DOMAINS = ["long", "short"]


@pytest.fixture(scope="module")
def candidates(noisy_parsers):
    return noisy_parsers("compact", 4)


@pytest.fixture(scope="module")
def dev(inflecting):
    """Three dev sets of unequal sizes, with passages of three sentences. Some words have no gold head."""
    gold = to_treebank(inflecting.train[:75])
    heads = np.where(np.arange(len(gold.heads)) % 11 == 0, NO_HEAD, gold.heads)
    gold = replace(gold, heads=heads, passages=np.arange(len(gold), dtype=np.int32) // 3)
    spans = {"long": (0, 45), "short": (45, 60), "other": (60, 75)}
    return {name: gold.select(np.arange(*span)) for name, span in spans.items()}


def pick(candidates, dev, **given):
    return pick_ensemble(candidates, dev, **{"domains": DOMAINS, "metric": "las", "allows": lambda _: True} | given)


def parse(candidates, members, gold):
    return parse_tagged(EnsembleParser.of([candidates[index] for index in members]), gold.words_alone())[0]


def columns(bank):
    named = [bank.forms, bank.upos, bank.xpos, bank.heads, bank.labels, bank.column("lemmas"), bank.column("feats")]
    return [column.tolist() for column in named]


def slow_pick(candidates, golds, metric):
    members, reached = [], -np.inf
    while len(members) < len(candidates):
        options = [sorted([*members, index]) for index in range(len(candidates)) if index not in members]
        scores = [
            np.mean([tally(gold, parse(candidates, option, gold)).scores()[metric] for gold in golds])
            for option in options
        ]
        if max(scores) < reached + ensembles.LEAST_GAIN:
            break
        members, reached = options[np.argmax(scores)], max(scores)
    return members


def sentences_where(bank, flags):
    return bank.select(np.flatnonzero(flags))


@pytest.mark.parametrize("metric", ["las", "uas"])
def test_it_picks_and_parses_as_a_slow_cross_fitting_does(candidates, dev, metric, monkeypatch):
    monkeypatch.setattr(ensembles, "LEAST_GAIN", 1)
    monkeypatch.setattr("arcsweep.treebank.CHUNK_WORDS", 60)
    picked = pick(candidates, dev, metric=metric)
    monkeypatch.setattr("arcsweep.treebank.CHUNK_WORDS", 10_000)
    assert picked.members == slow_pick(candidates, [dev[name] for name in DOMAINS], metric)
    assert list(map(id, picked.parser.members)) == [id(candidates[index]) for index in picked.members]

    for fold in range(FOLDS):
        others = [sentences_where(dev[name], folds_of(dev[name]) != fold) for name in DOMAINS]
        members = slow_pick(candidates, others, metric)
        for name, gold in dev.items():
            is_held_out = folds_of(gold) == fold
            expected = parse(candidates, members, sentences_where(gold, is_held_out))
            assert columns(sentences_where(picked.held_out[name], is_held_out)) == columns(expected)


def test_a_fold_holds_whole_passages(dev):
    gold = dev["long"]
    folds = folds_of(gold)
    assert set(folds) == set(range(FOLDS))
    assert len(set(zip(gold.passages, folds, strict=True))) == len(set(gold.passages))


def test_a_passages_gold_trees_have_no_say_in_who_parses_it(candidates, dev):
    """The first passage is made most of the dev set, and is given one candidate's parses as its gold trees."""
    gold = replace(dev["long"], passages=np.maximum(np.arange(45, dtype=np.int32) - 35, 0))
    in_passage = np.repeat(gold.passages == 0, gold.lengths)
    parses = []
    for favourite in (0, 3):
        own = parse(candidates, [favourite], gold)
        labels = Column.of(np.where(in_passage, own.labels.tolist(), gold.labels.tolist()).tolist())
        rigged = replace(gold, heads=np.where(in_passage, own.heads, gold.heads), labels=labels)
        picked = pick(candidates, {"long": rigged}, domains=["long"])
        assert picked.members == [favourite]
        parses.append(columns(sentences_where(picked.held_out["long"], gold.passages == 0)))
    assert parses[0] == parses[1]


def test_limits_hold_for_the_pick_and_for_the_held_out_parses(candidates, dev):
    free = pick(candidates, dev).members
    assert len(free) > 2
    limited = pick(candidates, dev, allows=lambda members: len(members) <= 2 and free[0] not in members).members
    assert (len(limited), free[0] in limited) == (2, False)
    alone = pick(candidates, dev, allows=lambda members: members == [2])
    assert alone.members == [2]
    assert columns(alone.held_out["other"]) == columns(parse(candidates, [2], dev["other"]))
    with pytest.raises(InputError, match="even alone"):
        pick(candidates, dev, allows=lambda members: False)


def test_a_member_that_gains_nothing_is_left_out_and_ties_go_to_the_first(candidates, dev):
    assert pick([candidates[0]] * 3, dev).members == [0]


def test_a_member_with_an_encoder_must_gain_more(noisy_parsers, dev, monkeypatch):
    mixed = [*noisy_parsers("compact", 2), *noisy_parsers("biaffine", 2)]
    assert sum(index >= 2 for index in pick(mixed, dev).members) == 2
    monkeypatch.setattr(ensembles, "LEAST_GAIN_OF_ENCODER", 100)
    assert pick(mixed, dev, allows=lambda members: members[0] < 2).members == [0, 1]


def test_a_dev_set_of_one_sentence_is_parsed_by_the_first_candidate(candidates, dev):
    gold = dev["long"].select(np.array([0]))
    held_out = pick(candidates, {"one": gold}, domains=["one"]).held_out["one"]
    assert columns(held_out) == columns(parse(candidates, [0], gold))


def test_each_network_reads_each_dev_word_once(candidates, dev, monkeypatch):
    words_read = Counter()
    family = type(candidates[0])
    read = family.read

    def counting_read(parser, bank):
        words_read[id(parser)] += len(bank.heads)
        return read(parser, bank)

    monkeypatch.setattr(family, "read", counting_read)
    pick(candidates, dev, domains=list(dev))
    assert list(words_read.values()) == [sum(len(gold.heads) for gold in dev.values())] * len(candidates)
