"""Made-up treebanks and awkward texts for the tokeniser's tests."""

import random

from hypothesis import settings
from hypothesis import strategies as st

from arcsweep.annotation.sentence import DEPREL, HEAD, UPOS, Sentence, blank_word

NOUNS = ["lits", "pots", "sacs", "clous", "livres", "verres", "jouets", "fruits"]
VERBS = [first + last for first in ("tom", "mir", "llev", "dej", "cant", "pint", "lav", "us") for last in ("a", "e")]
AWKWARD = [
    *" \t\r\n\n\x00\x1c\x85\xa0\u2028\ufeff\u200d\u0301\u0338\u1100\u1161\ud800\ufffd>|\\#_=.!。我👩🇫",
    "\n> ",
    "\r\n",
]
AWKWARD += [*"\xad\u200b\u200c\ufb01ก", "a-\n", "\xad\n", "\n- ", "\n1. ", "a.de/"]
AWKWARD += ["Ann's", "du", "The cat", ". ", ":)", "www.a.org", "a@b.org", "\\s", "\\u0041", "NoSpaceAfter=Yes"]
texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=4), max_size=25).map("".join)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def annotated(line):
    """A sentence from a sketch. `+` joins tokens, `~` joins a token's words, and `token=` spells a contraction."""
    sentence = Sentence()
    for chunk in line.split():
        tokens = chunk.split("+")
        for place, token in enumerate(tokens, 1):
            misc, count = "_" if place == len(tokens) else "SpaceAfter=No", len(sentence.words)
            form, _, spelt = token.rpartition("=")
            words = spelt.split("~")
            if len(words) > 1:
                columns = blank_word(f"{count + 1}-{count + len(words)}", form or "".join(words), misc)
                sentence.non_word_lines.append((count, "\t".join(columns)))
            sentence.words += [blank_word(i, w, "_" if words[1:] else misc) for i, w in enumerate(words, count + 1)]
    return sentence


def treebank():
    rng = random.Random(0)
    patterns = [
        "The {0} saw {N}~'s {1}+.",
        "{N} did~n't see the {0}+, but Dr. {N} did+.",
        "Is the {0} (+a well+-+fed {1}+) here+?",
        "We ate du=de~le {0} with the {1}+!",
    ]
    nouns, names = ["cat", "dog", "bird", "horse", "fish"], ["Ann", "Bob", "Carla", "Dmitri", "Eve", "Femi"]
    return [annotated(rng.choice(patterns).format(*rng.sample(nouns, 2), N=rng.choice(names))) for _ in range(200)]


def cut(tokeniser, text):
    return [" ".join(sentence.forms) for sentence in tokeniser.segment([text])]


def with_trees(sentences):
    """CoNLL-U in which each word hangs from the one before."""
    for sentence in sentences:
        for index, word in enumerate(sentence.words):
            word[UPOS], word[HEAD], word[DEPREL] = "X", str(index), "dep" if index else "root"
    return "".join(map(str, sentences))
