from dataclasses import replace
from itertools import accumulate

from hypothesis import given
from hypothesis import strategies as st

from arcsweep.annotation.blocks import read_blocks
from arcsweep.corpora import Corpus, unlabelled
from arcsweep.corpora.unlabelled import Sieve, SpeltSentence

WORDS = st.lists(st.sampled_from(["a" * 6, "b" * 7, "A" * 6]), min_size=1, max_size=5)


def sentence(*rows):
    return next(read_blocks([row.replace(" ", "\t") + "\t_" * 8 for row in rows], "text"))


def find_leaks(sentences, held_out):
    dev = [sentence(*(f"{number} {word}" for number, word in enumerate(words, 1))) for words in held_out]
    sieve = Sieve.of(Corpus("mine", [], {"custom": dev}, {}))
    return [sifted.is_leak for sifted in sieve.sift([SpeltSentence(words, words) for words in sentences])]


def only_shard(text, corpus):
    sieve = Sieve.of(corpus)
    (shard,) = sieve.shards(sieve.sift(text))
    return shard


@given(st.lists(WORDS, max_size=6), st.lists(WORDS, max_size=3))
def test_leaks_are_those_that_brute_force_finds(sentences, held_out):
    texts, secrets = (["".join(words).lower() for words in part] for part in (sentences, held_out))
    whole, ends = "".join(texts), list(accumulate(map(len, texts)))
    covered = {
        place
        for secret in secrets
        for start in range(len(whole))
        if len(secret) >= unlabelled.MIN_OVERLAP_LETTERS and whole.startswith(secret, start)
        for place in range(start, start + len(secret))
    }
    assert find_leaks(sentences, held_out) == [
        text in secrets or bool(covered & set(range(end - len(text), end)))
        for text, end in zip(texts, ends, strict=True)
    ]


def test_punctuation_and_its_escapes_hide_no_leak():
    assert find_leaks([["Don’t", "(yet)"], ["Do", "now"]], [["Do", "n't", "-LRB-", "yet", "-RRB-", "."]]) == [
        True,
        False,
    ]


def test_dev_and_test_sentences_are_kept_out_however_they_were_cut(sample):
    corpus, new = sample.corpus, ["Quite", "new", "."]
    dev, test = corpus.dev["source"][0].forms, corpus.test["weblogs"][0].forms
    text = [new, dev[:2], [word.upper() for word in dev[2:]], new, ["So", "".join(test), "!"], corpus.train[0].forms]
    found = only_shard([SpeltSentence(words, words) for words in text], corpus)
    assert (found.bank.forms.tolist(), found.kept_out) == (new, 3)
    assert only_shard([SpeltSentence(test, test)], corpus).sentences == 0
    assert "mine holds no sentence that is not already" in str(unlabelled.nothing_new_error(["mine"]))


def test_a_held_out_sentence_is_found_however_its_multiword_tokens_were_split(sample):
    corpus = replace(sample.corpus, test={"fr": [sentence("1 Voilà", "2-3 des", "2 de", "3 les", "4 prix")]})
    text = [
        sentence("1 Voilà", "2 des", "3 prix"),
        sentence("1 Voilà", "2-3 des", "2 de", "3 le", "4 prix"),
        sentence("1 Voilà", "2 de", "3 les", "4 prix"),
        sentence("1-2 Au", "1 À", "2 le", "3 lit"),
    ]
    found = only_shard(list(map(SpeltSentence.of, text)), corpus)
    assert (found.bank.forms.tolist(), found.kept_out) == (["À", "le", "lit"], 3)
