"""Which sentences are picked for annotating."""

import random
from collections import Counter
from statistics import fmean

from arcsweep.annotation.seen import sentence_key
from arcsweep.pipeline import picking
from arcsweep.pipeline.completion import Completed
from arcsweep.pipeline.picking import pick


def sentence(text, confidence):
    words = text.split()
    return Completed(f"{text}\n", [confidence] * len(words), words=words, predicted=range(len(words)))


def texts(picked):
    return [one.text.splitlines()[-1] for one in picked]


def test_fragments_come_late_and_repeats_excluded_sentences_and_bare_punctuation_never():
    long, done = "the cat that we saw sat on a mat", "we have done this one before now"
    pool = [sentence("[...]", 0.01), sentence("Thanks", 0.2), sentence(done, 0.1), *[sentence(long, 0.6)] * 3_000]
    assert texts(pick(pool, 5, {sentence_key(done.split())})) == [long, "Thanks"]
    assert texts([min(pool, key=lambda candidate: fmean(candidate.confidence))]) == ["[...]"]


def test_a_near_copy_of_a_pick_gives_way_to_a_surer_sentence_of_other_words():
    first, second, other = "click here to see our offers", "click here to see our prices", "she left before it rained"
    assert texts(pick([sentence(first, 0.3), sentence(second, 0.31), sentence(other, 0.6)], 2)) == [first, other]


def test_the_score_is_written_once_however_often_a_sentence_is_picked():
    (once,) = pick([sentence("one two three four five", 0.5)], 1)
    assert once.text == "# pick_score = 0.2500\none two three four five\n"
    assert pick([once], 1) == [once]


def test_the_picks_are_those_of_scoring_every_sentence_again_at_each_turn():
    rng = random.Random(0)
    pool = [sentence(" ".join(rng.choices("abcdefgh", k=rng.randint(4, 9))), rng.random()) for _ in range(60)]
    left, picked, expected = list(picking._candidates(pool, ())), Counter(), []
    for _ in range(8):
        left.remove(best := max(left, key=lambda one: one.score(picked)))
        picked.update(item for word, after, _ in best.doubts for item in (word, (word, after)))
        expected.append(best.sentence)
    assert texts(pick(pool, 8)) == texts(expected)
