import random
import string
import textwrap

import pytest

from arcsweep import conllu
from arcsweep.annotation.sentence import UPOS
from arcsweep.tokeniser.training import fit_tokeniser
from tests.arcsweep.tokeniser.sketches import NOUNS, annotated, cut


@pytest.mark.parametrize("recase", [str.lower, str.upper, string.capwords])
def test_sentences_are_found_whatever_the_case(tokeniser, recase):
    text = "The cat saw Ann's dog. Bob didn't see the fish, but Dr. Eve did. The bird saw Femi's horse."
    assert [line.lower() for line in cut(tokeniser, recase(text))] == [line.lower() for line in cut(tokeniser, text)]


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("The cat saw Ann's dog.The bird did.", ["The cat saw Ann 's dog .", "The bird did ."]),
        ("The cat saw Ann's dog The bird saw Bob's fish", ["The cat saw Ann 's dog", "The bird saw Bob 's fish"]),
        ("The cat saw Ann's dog 😍 The bird did.", ["The cat saw Ann 's dog 😍", "The bird did ."]),
        ("We ate the fish! 👍 The bird did.", ["We ate the fish ! 👍", "The bird did ."]),
        ("We ate\n- the cat\n- a dog\n\n•fish\n•birds", ["We ate", "- the cat", "- a dog", "• fish", "• birds"]),
        ("9. See Ann.\n10. See Bob\n11. See Eve", ["9 . See Ann .", "10 . See Bob", "11 . See Eve"]),
        ("(a) the cat\n(b) the dog", ["( a ) the cat", "( b ) the dog"]),
        ("The horse\nThe cat saw Ann's dog with the fish.", ["The horse", "The cat saw Ann 's dog with the fish ."]),
    ],
    ids=["no space", "no stop", "emoji", "emoji after a stop", "bullets", "numbers", "letters", "heading"],
)
def test_sentences_are_found_without_their_usual_signs(tokeniser, text, sentences):
    assert cut(tokeniser, text) == sentences


def test_the_numbers_of_a_list_are_cut_as_the_treebank_cuts_them():
    learnt = fit_tokeniser([annotated("1. Dogs bark+."), annotated("2. Cats do not+.")])
    assert cut(learnt, "11. Dogs do.\n12) Cats bark.") == ["11. Dogs do .", "12) Cats bark ."]


@pytest.mark.parametrize("width", [40, 60, 72])
def test_hard_wrapped_prose_is_running_text(tokeniser, width):
    text = "Carla didn't see the horse - a well-fed bird - but Dr. Dmitri did. The fish saw Femi's cat. " * 8
    assert cut(tokeniser, textwrap.fill(text, width)) == cut(tokeniser, text)


def test_mended_words_do_not_make_the_lines_around_them_look_short(tokeniser):
    text = "The cat saw the dog with the well-fed hor-\nse with the bird with the fish, but Dr.\n"
    text += "Ann didn't see the cat with the fish with\nThe dog."
    assert cut(tokeniser, text) == cut(tokeniser, text.replace("-\n", "").replace("\n", " "))


@pytest.mark.parametrize(
    "address", ["shop.a-b.co.uk/sale", "example.org/a-b_c?d=1", "my-shop.de", "t.co.uk", "Ann.COM"]
)
def test_an_address_with_no_scheme_stays_whole(tokeniser, address):
    words = " ".join(cut(tokeniser, f"The cat saw {address}, but Ann saw ({address}) and {address}.")).split()
    assert words.count(address) == 3


@pytest.mark.parametrize(("joint", "expected"), [("+", "23 kg"), ("", "23kg")])
def test_units_are_cut_as_the_treebank_cuts_them(joint, expected):
    sentences = [annotated(f"We ran {number}{joint}{unit} today+.") for number, unit in [(5, "km"), (40, "mi")]]
    for number in range(10, 60):
        sentences.append(annotated(f"We saw {number} {NOUNS[number % len(NOUNS)]} on the {number}th+."))
        sentences[-1].words[3][UPOS] = "NOUN"
    assert cut(fit_tokeniser(sentences), "We ate 23kg on the 4th.") == [f"We ate {expected} on the 4th ."]


def test_abbreviations_are_learnt_from_a_treebank_that_has_none():
    rng = random.Random(0)
    nouns = ["chapter", "picture", "number", "section", "figure", "table", "volume", "paragraph", "article", "column"]
    patterns = ["We read {0} {number} in the {1}+.", "The {0} follows {1} {number} here+."]
    sketches = [rng.choice(patterns).format(*rng.sample(nouns, 2), number=rng.randrange(99)) for _ in range(150)]
    learnt = fit_tokeniser(list(map(annotated, sketches)))
    assert cut(learnt, "We read Eq. 3 in the table. The figure follows sect. 12 here.") == [
        "We read Eq. 3 in the table .",
        "The figure follows sect. 12 here .",
    ]


def test_the_examples_of_written_english(data_folder):
    if not (folder := data_folder.parent / "inputs/english").exists():
        pytest.skip("there is no folder `inputs` beside ARCSWEEP_DATA")
    english = fit_tokeniser(conllu.read_gold(data_folder / "ud/UD_English-GUM/en_gum-ud-train.conllu")[::3])
    cuts = {path.stem: cut(english, path.read_text(encoding="utf-8")) for path in folder.glob("*.txt")}
    counts = {"lines-bullets": 7, "lines-numbered": 3, "lines-heading": 3, "lower-case": 4, "missing-space": 3}
    assert {name: len(cuts[name]) for name in [*counts, "abbreviations"]} == counts | {"abbreviations": 3}
    assert cuts["pdf-hyphen"] == ["The committee rejected the proposal because the infrastructure was too old ."]
