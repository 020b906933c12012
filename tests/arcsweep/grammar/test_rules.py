"""The rules of well-formed trees against the UD validator, which of them a treebank keeps, and the search."""

import random
from collections import defaultdict
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from arcsweep.annotation.trees import find_cycle
from arcsweep.annotation.universal import UNIVERSAL_RELATIONS, UNIVERSAL_TAGS
from arcsweep.family import Arcs
from arcsweep.grammar import Grammar
from arcsweep.grammar.checking import CodedTrees, broken_rules
from arcsweep.grammar.rulebook import BITS, IS_SET_APART, RULES, kind_of, relation_of, rule_set
from arcsweep.grammar.rules import LEMMA_RULES, TreeRules
from arcsweep.grammar.search import OF_KIND, Changes, cheapest_changes
from arcsweep.treebank import NO_HEAD, Column, Treebank, concatenate
from benchmarks.validity import validator_errors

UNIVERSAL_RULES = rule_set([name for name in RULES if name not in LEMMA_RULES])
# Parts of words and orphans also need annotation that a random tree seldom has.
LABELS = [*sorted(UNIVERSAL_RELATIONS - {"root", "goeswith", "orphan"}), "nsubj:outer", "nsubj:pass"]
FEATURES = ["_", "_", "_", "Poss=Yes", "Polarity=Neg", "ExtPos=ADP"]


def trees(*sentences):
    """Makes a treebank of sentences such as `she/PRON/2/nsubj ran/VERB/0/root`. A lemma and features may follow."""
    words = [[(word + "/_/_").split("/") for word in sentence.split()] for sentence in sentences]
    upos, heads, labels, lemmas, feats = zip(*(word[1:6] for sentence in words for word in sentence), strict=True)
    return replace(
        Treebank.of_words([[word[0] for word in sentence] for sentence in words]),
        upos=Column.of(upos),
        heads=np.array([NO_HEAD if head == "_" else int(head) for head in heads], np.int32),
        labels=Column.of(labels),
        morphology={"lemmas": Column.of(lemmas), "feats": Column.of(feats)},
    )


def random_sentence(rng, n_words):
    order = rng.sample(range(1, n_words + 1), n_words)
    heads = {word: rng.choice(order[:place]) if place else 0 for place, word in enumerate(order)}
    words = []
    for word in range(1, n_words + 1):
        label = rng.choice(rng.choice([LABELS, ["nsubj", "obj", "obl", "nmod", "punct"]])) if heads[word] else "root"
        tag = "PUNCT" if label == "punct" and rng.random() < 0.8 else rng.choice(sorted(UNIVERSAL_TAGS))
        words.append(f"a/{tag}/{heads[word]}/{label}/a/{rng.choice(FEATURES)}")
    return " ".join(words)


def as_conllu(sentences):
    lines = []
    for number, sentence in enumerate(sentences):
        words = [word.split("/") for word in sentence.split()]
        lines += [f"# sent_id = {number}", "# text = " + " ".join(word[0] for word in words)]
        for place, (form, upos, head, label, lemma, feats) in enumerate(words, 1):
            lines.append("\t".join([str(place), form, lemma, upos, "_", feats, head, label, "_", "_"]))
        lines.append("")
    return "\n".join(lines) + "\n"


def coded(bank):
    return CodedTrees.of(bank, np.full(len(bank.heads), IS_SET_APART, np.int32))


def validators_names(rule):
    """The names of the validator's errors for one of our rules."""
    if rule.startswith("tag of "):
        return {"rel-upos-" + rule.split()[-1]}
    if rule.endswith(" goes rightward"):
        return {"right-to-left-" + rule.split()[0]}
    if rule.startswith("dependents of "):
        relation = rule.split()[-1]
        shared = {"mark": "mark-case", "case": "mark-case", "aux": "aux-cop", "cop": "aux-cop"}
        return {"leaf-" + shared.get(relation, relation)}
    return {
        "PUNCT is punct": {"upos-rel-punct"},
        "one subject": {"too-many-subjects"},
        "one object": {"too-many-objects"},
        "no obl under a nominal": {"obl-should-be-nmod"},
        "punct crosses no arc": {"punct-is-nonproj", "punct-causes-nonproj"},
    }[rule]


def test_a_random_tree_breaks_the_rules_that_the_validator_names():
    rng = random.Random(0)
    sentences = [random_sentence(rng, rng.randint(2, 6)) for _ in range(1500)]
    theirs = defaultdict(set)
    for sentence, name in validator_errors(as_conllu(sentences)):
        theirs[int(sentence)].add(name)
    bank = trees(*sentences)
    broken, _ = broken_rules(coded(bank), UNIVERSAL_RULES)

    met = set()
    for number, of_sentence in enumerate(np.bitwise_or.reduceat(broken, bank.starts[:-1])):
        ours = {rule for rule in RULES if of_sentence & BITS[rule]}
        met |= ours
        assert theirs[number] <= set().union(*map(validators_names, ours)), sentences[number]
        # We also count the root's arc as one that punctuation may not cross.
        assert all(validators_names(rule) & theirs[number] for rule in ours - {"punct crosses no arc"}), sentences[
            number
        ]
    assert met == {rule for rule in RULES if rule not in LEMMA_RULES and "goeswith" not in rule}


GOOD = "she/PRON/3/nsubj/she has/AUX/3/aux/have read/VERB/0/root/read it/PRON/3/obj/it"
TWO_OBJECTS = "give/VERB/0/root/give her/PRON/1/obj/she it/PRON/1/obj/it"


@pytest.mark.parametrize(("n_good", "is_kept"), [(10, False), (100, True)])
def test_a_ud_treebank_keeps_a_rule_that_it_breaks_only_by_a_slip(n_good, is_kept):
    rules = TreeRules.of(trees(*[GOOD] * n_good, TWO_OBJECTS))
    assert ("one object" in rules.kept) == is_kept
    assert "one subject" in rules.kept
    assert rules.auxiliaries == ["have"]


@pytest.mark.parametrize(("n_good", "n_others", "is_kept"), [(20, 0, False), (300, 2, True), (300, 20, False)])
def test_a_list_of_auxiliaries_is_a_rule_only_if_it_is_all_but_complete(n_good, n_others, is_kept):
    others = [GOOD.replace("aux/have", f"aux/rare{number}") for number in range(n_others)]
    assert ("lemma of AUX" in TreeRules.of(trees(*[GOOD] * n_good, *others)).kept) == is_kept


def test_another_scheme_gets_no_rule_that_it_breaks():
    rules = TreeRules.of(trees(*[GOOD] * 100, TWO_OBJECTS, "go/VERB/0/root home/NOUN/1/npadvmod"))
    assert "one object" not in rules.kept


def test_sentences_that_are_partly_annotated_teach_no_rule():
    partial = TWO_OBJECTS.replace("0/root", "_/_")
    assert TreeRules.of(trees(partial)) is None
    assert "one object" in TreeRules.of(trees(GOOD, partial)).kept


def random_changes(rng, bank, count):
    rows = []
    for _ in range(count):
        word = rng.randrange(len(bank.heads))
        if rng.random() < 0.3:
            rows.append((word, OF_KIND, kind_of(rng.choice(sorted(UNIVERSAL_TAGS)), "_"), rng.random()))
        elif bank.heads[word]:
            head = rng.choice([head for head in range(1, len(bank.heads) + 1) if head != word + 1])
            rows.append((word, head, relation_of(rng.choice(LABELS)), rng.random()))
    words, heads, codes, costs = zip(*sorted(rows, key=lambda row: row[-1]), strict=True)
    return Changes(*(np.array(column, np.int32) for column in (words, heads, codes)), np.array(costs, np.float32))


def is_projective(heads):
    arcs = [sorted([word, head]) for word, head in enumerate(heads, 1)]
    return not any(a < c < b < d for a, b in arcs for c, d in arcs)


def mends(bank, changes, chosen):
    changed = coded(bank)
    for word, head, code in zip(*(column[list(chosen)] for column in changes[:3]), strict=True):
        if head == OF_KIND:
            changed.kinds[word] = code
        else:
            changed.heads[word], changed.relations[word] = head, code
    heads = changed.heads.tolist()
    is_tree = not find_cycle(heads) and (is_projective(heads) or not is_projective(bank.heads.tolist()))
    return is_tree and not broken_rules(changed, UNIVERSAL_RULES)[0].any()


def test_one_break_is_mended_by_the_cheapest_change_or_pair_of_changes():
    rng = random.Random(1)
    sizes = []
    while len(sizes) < 150:
        bank = trees(random_sentence(rng, rng.randint(3, 5)))
        broken, is_involved = broken_rules(coded(bank), UNIVERSAL_RULES)
        if sum(int(rules).bit_count() for rules in broken) != 1:
            continue
        changes = random_changes(rng, bank, 16)
        parts = list(zip(changes.words, changes.heads == OF_KIND, strict=True))
        open_changes = np.flatnonzero(is_involved[changes.words])
        pairs = [pair for pair in combinations(open_changes, 2) if parts[pair[0]] != parts[pair[1]]]
        ways = [way for way in [*combinations(open_changes, 1), *pairs] if mends(bank, changes, way)]

        made = cheapest_changes(coded(bank), UNIVERSAL_RULES, changes)
        assert changes.costs[made].sum() == pytest.approx(
            min((changes.costs[list(way)].sum() for way in ways), default=0)
        )
        assert mends(bank, changes, made) == bool(ways)
        sizes.append(len(made))
    assert set(sizes) == {0, 1, 2}


def mended_labels(parse, given):
    rules = TreeRules.of(concatenate([trees(GOOD)] * 3 + [trees("give/VERB/0/root her/PRON/1/iobj it/PRON/1/obj")]))
    parsed = trees(parse)
    arcs = Arcs(parsed.heads, parsed.labels, np.full(3, 0.9999, np.float32), Column.blank(3))
    return Grammar(rules).mended(trees(given), parsed, arcs).labels.tolist()


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("give/VERB/_/_ her/PRON/_/_ it/PRON/_/_", ["root", "iobj", "obj"]),
        ("give/VERB/_/_ her/PRON/1/obj it/PRON/1/_", ["root", "obj", "nsubj"]),
        (TWO_OBJECTS, ["root", "obj", "obj"]),
    ],
)
def test_arcs_that_a_user_fixed_stay(given, expected):
    assert mended_labels(TWO_OBJECTS, given) == expected
