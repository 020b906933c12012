import io
import os
import subprocess
import sys
import time
import unicodedata
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from udtools import udeval

import arcsweep.tokeniser
from arcsweep import conllu
from arcsweep.annotation.blocks import read_blocks
from arcsweep.annotation.sentence import FORM, MISC
from arcsweep.files.arrays import save_arrays
from arcsweep.tokeniser import Tokeniser, rebuild, windows, word_offsets
from arcsweep.tokeniser.sentences import MAX_SENTENCE_WORDS
from arcsweep.tokeniser.training import fit_tokeniser
from tests.arcsweep.tokeniser.sketches import AWKWARD, annotated, cut, seeded, texts, treebank, with_trees


def test_conventions_are_learnt_and_reach_unseen_words(tokeniser):
    assert cut(tokeniser, "The ox saw Zoë's well-fed yak. Dr. Who didn’t see it.") == [
        "The ox saw Zoë 's well - fed yak .",
        "Dr. Who did n’t see it .",
    ]


def test_another_treebank_gives_other_conventions():
    other = fit_tokeniser([annotated(f"The well-fed cat didn't see {x}+'s dog+.") for x in ("Ann", "Eve", "Li")] * 50)
    (sentence,) = other.segment(["The well-fed dog didn't see Bob's cat."])
    assert sentence.forms == ["The", "well-fed", "dog", "didn't", "see", "Bob", "'s", "cat", "."]
    assert all(line.startswith("#") for _, line in sentence.non_word_lines)


def test_the_output_in_full(tokeniser):
    (sentence,) = tokeniser.segment([" Ann's\tcat.\r\n"])
    assert str(sentence).replace("\t_" * 7 + "\t", " ").splitlines() == [
        "# newpar",
        "# sent_id = 1",
        "# text = Ann's cat.",
        "1-2\tAnn's SpacesAfter=\\t|SpacesBefore=\\s|TokenRange=1:6",
        "1\tAnn TokenRange=1:4",
        "2\t's TokenRange=4:6",
        "3\tcat SpaceAfter=No|TokenRange=7:10",
        "4\t. SpacesAfter=\\r\\n|TokenRange=10:11",
        "",
    ]


def test_the_words_of_a_contraction_span_their_token(tokeniser):
    (sentence,) = tokeniser.segment(["Du fish"])
    assert (sentence.forms, word_offsets(sentence)) == (["De", "le", "fish"], [(0, 2), (0, 2), (3, 7)])


def test_decomposed_accents_give_the_same_words(tokeniser):
    text = "The café saw Zoë's 한글."
    decomposed = unicodedata.normalize("NFD", text)
    (sentence,) = tokeniser.segment([decomposed])
    assert cut(tokeniser, decomposed) == cut(tokeniser, text) == ["The café saw Zoë 's 한글 ."]
    assert [decomposed[start:end] for start, end in word_offsets(sentence)][3:5] == ["Zoe\u0308", "'s"]


@pytest.mark.parametrize(
    "token",
    ["https://a.org/x-y?q=1,2", "www.a.org/Cat_(pet)", "ann.b-c@mail.a.org", ":-)", ";P", "<3", "!?!", "👩🏽‍🔬", "🇫🇷"],
)
def test_web_tokens_stay_whole(tokeniser, token):
    assert token in " ".join(cut(tokeniser, f"The cat saw {token}, but Ann did.")).split()


def test_hard_wrapping_ends_no_sentence_but_a_blank_line_does(tokeniser):
    assert cut(tokeniser, "The cat saw\nAnn's dog. The\r\ncat saw\n \nthe dog") == [
        "The cat saw Ann 's dog .",
        "The cat saw",
        "the dog",
    ]


def test_only_a_blank_line_opens_a_paragraph(tokeniser):
    sentences = tokeniser.segment(["Is Ann here?\r\nThe cat saw Bob.\r\n\r\nThe dog did."])
    assert [sentence.comment("newpar") is not None for sentence in sentences] == [True, False, True]


def test_quote_marks_do_not_move_sentence_ends(tokeniser):
    assert cut(tokeniser, "> The cat saw\n>Ann's dog.\n>> Is the cat\n>\n> here") == [
        "> The cat saw > Ann 's dog .",
        ">> Is the cat",
        "> > here",
    ]


def test_presegmented_text_has_a_sentence_a_line(tokeniser):
    sentences = tokeniser.segment_lines(["The cat saw Ann. The dog did.\n", "but\n", "\n", "Bob's"])
    assert [" ".join(s.forms) for s in sentences] == ["The cat saw Ann . The dog did .", "but", "Bob 's"]


@pytest.mark.parametrize("sketches", [["Dogs bark+.", "Cats do not+."], ["Dogs bark .", "Cats do not ."], ["a"]])
def test_a_tiny_treebank_is_enough(sketches):
    tiny = fit_tokeniser([annotated(sketch) for sketch in sketches])
    assert cut(tiny, 'She paid 3.50 (cash), then left. Was it "fair"? 你好。再見。') == [
        "She paid 3.50 ( cash ) , then left .",
        'Was it " fair " ?',
        "你 好 。",
        "再 見 。",
    ]


def test_a_treebank_without_spacing_still_teaches_its_conventions():
    bare = [annotated(" ".join(sentence.forms)) for sentence in treebank()]
    assert cut(fit_tokeniser(bare), "Dr. Eve didn't see Zoë's cat.") == ["Dr. Eve did n't see Zoë 's cat ."]


def test_training_is_repeatable_and_loading_needs_no_torch(tokeniser, tmp_path):
    tokeniser.save(tmp_path / "first")
    fit_tokeniser(treebank()).save(tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    text = "We ate du Ann's fish."
    assert cut(Tokeniser.load(tmp_path / "first"), text) == cut(tokeniser, text)
    program = (
        "import sys, pathlib; from arcsweep.tokeniser import Tokeniser;"
        "list(Tokeniser.load(pathlib.Path(sys.argv[1])).segment(['Hi there.'])); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program, tmp_path / "first"], check=False).returncode == 0


@seeded
@given(texts, st.booleans())
@example("", False)
def test_any_text_is_rebuilt_from_valid_conllu(tokeniser, validator, text, presegmented):
    sentences = list((tokeniser.segment_lines if presegmented else tokeniser.segment)([text]))
    written = with_trees(sentences)
    read_back = list(read_blocks(written.encode().decode().splitlines(), "output"))
    assert [(s.words, s.non_word_lines) for s in read_back] == [(s.words, s.non_word_lines) for s in sentences]
    assert rebuild(read_back) == ("" if text.isspace() else text)
    assert validator.validate_file_handle(io.StringIO(written)).passed()


@seeded
@given(texts, st.lists(st.integers(0, 80), max_size=5))
def test_windows_lose_nothing_and_ignore_how_the_text_arrives(tokeniser, text, cuts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(windows, "WINDOW", 8)
        patch.setattr(windows, "MARGIN", 3)
        whole = list(tokeniser.segment([text]))
        assert list(tokeniser.segment(text[a:b] for a, b in pairwise([0, *sorted(cuts), None]))) == whole
    assert rebuild(whole) == ("" if text.isspace() else text)
    assert all(form.split() == [form] for sentence in whole for form in sentence.forms)


def test_a_line_that_ends_early_favours_a_sentence_end_in_an_older_tokeniser(monkeypatch, tokeniser):
    monkeypatch.setattr(arcsweep.tokeniser, "SHORT_LINE_BONUS", 100)
    wrapped = "The cat saw the dog with the bird with\nthe horse with the fish with the"
    assert cut(replace(tokeniser, untidy=None), f"The cat\n{wrapped}") == ["The cat", wrapped.replace("\n", " ")]


def test_offsets_hold_across_windows(tokeniser):
    text = "The cat saw Ann's dog.  " * 5_000
    sentences = list(tokeniser.segment([text]))
    assert len(sentences) == 5_000
    assert all([text[a:b] for a, b in word_offsets(sentence)] == sentence.forms for sentence in sentences)


def test_a_long_stretch_is_split_between_tokens(tokeniser):
    sentences = list(tokeniser.segment_lines(["the " + "Ann's " * 600]))
    assert [len(sentence.words) for sentence in sentences] == [MAX_SENTENCE_WORDS - 1, 202]
    assert sentences[1].words[0][MISC] == "TokenRange=2998:3001"


@pytest.mark.parametrize("unit", ["a", "cats      ", "\u0301\u0323", " ", "\u200b"])
def test_a_megabyte_takes_linear_time(tokeniser, unit):
    text = "a" + unit * (2**20 // len(unit.encode()))
    start = time.process_time()
    sentences = list(tokeniser.segment([text]))
    assert time.process_time() - start < 20
    assert rebuild(sentences) == text
    assert max(len(sentence.words) for sentence in sentences) <= MAX_SENTENCE_WORDS


@pytest.mark.parametrize(
    ("stem", "training_sentences", "floors"),
    [
        ("UD_English-EWT/en_ewt", 2_500, {"Tokens": 0.989, "Words": 0.98, "Sentences": 0.75}),
        ("UD_Turkish-IMST/tr_imst", 1_500, {"Tokens": 0.995, "Words": 0.97, "Sentences": 0.9}),
    ],
)
def test_real_treebanks_by_the_official_scorer(stem, training_sentences, floors, tmp_path):
    train, dev = (Path(os.environ.get("ARCSWEEP_DATA", ""), "ud", f"{stem}-ud-{x}.conllu") for x in ("train", "dev"))
    if not train.exists():
        pytest.skip(f"set ARCSWEEP_DATA to a folder that holds ud/{stem}-ud-train.conllu")
    learnt = fit_tokeniser(list(islice(conllu.read(train), training_sentences)))
    gold = list(islice(conllu.read(dev), 600))
    text = "".join(
        ("\n\n" if any(line.startswith(("# newpar", "# newdoc")) for _, line in sentence.non_word_lines) else " ")
        + sentence.comment("text")
        for sentence in gold
    )
    (tmp_path / "cut.conllu").write_text(with_trees(list(learnt.segment([text]))), encoding="utf-8")
    (tmp_path / "gold.conllu").write_text("".join(map(str, gold)), encoding="utf-8")
    scores = udeval.evaluate(*(udeval.load_conllu_file(tmp_path / f"{name}.conllu") for name in ("gold", "cut")))
    assert {name: scores[name].f1 for name, floor in floors.items() if scores[name].f1 < floor} == {}


def test_the_sentence_decides_whether_a_token_is_split(romance):
    assert cut(romance, "Il vend des clés. Le prix des clés monte.") == [
        "Il vend des clés .",
        "Le prix de les clés monte .",
    ]


def test_unseen_tokens_are_split_by_learnt_edits(romance):
    (sentence,) = romance.segment(["Ya bailandolo y Soñadnos hoy."])
    assert sentence.forms == ["Ya", "bailando", "lo", "y", "Soñar", "nos", "hoy", "."]
    assert word_offsets(sentence)[1:6] == [(3, 11), (11, 13), (14, 15), (16, 24), (16, 24)]


def test_an_address_is_never_split_into_words(romance):
    assert "www.a.org/tomandolo" in cut(romance, "Ya www.a.org/tomandolo y")[0].split()


@pytest.mark.parametrize("gap", [" ", "\xa0", "\r\n", "  "])
def test_words_that_hold_spaces_come_out_whole(romance, gap):
    text = f"Il vend 100{gap}000 pots en 1999 et 7 lits. Il aime hoc{gap}sinh et sinh pots."
    first, second = romance.segment([text])
    assert (first.forms[2:5], second.forms[2:6]) == (["100 000", "pots", "en"], ["hoc sinh", "et", "sinh", "pots"])
    assert text[slice(*word_offsets(second)[2])] == f"hoc{gap}sinh"
    assert rebuild([first, second]) == text


@pytest.mark.parametrize("gap", ["\n\n", "\n> "])
def test_no_word_holds_a_blank_line_or_a_quote_mark(romance, gap):
    forms = [form for sentence in romance.segment([f"Il aime hoc{gap}sinh et"]) for form in sentence.forms]
    assert {"hoc", "sinh"} < set(forms)


@settings(seeded, max_examples=60)
@given(st.lists(st.sampled_from([*AWKWARD, *[" des ", "hoc sinh", " 12 000", "tomadnos", " "] * 4]), max_size=15))
def test_split_and_joined_words_are_valid_and_rebuilt_across_windows(romance, validator, parts):
    text = "Il " + "".join(parts)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(windows, "WINDOW", 16)
        patch.setattr(windows, "MARGIN", 8)
        sentences = list(romance.segment([text]))
    assert rebuild(sentences) == text
    assert validator.validate_file_handle(io.StringIO(with_trees(sentences))).passed()


@seeded
@given(
    st.lists(st.lists(st.sampled_from([*AWKWARD, *["Il vend ", "des ", "hoc sinh", "prix "] * 4])).map("".join)),
    st.booleans(),
)
def test_a_text_among_others_is_cut_as_if_it_came_alone(romance, texts, presegmented):
    """A random classifier hears every feature, so one that reached into another text would show."""
    rng = np.random.default_rng(0)
    words, sentences, splits = (
        rng.normal(size=(64, *weights.shape[1:])).astype(np.float32)
        for weights in (romance.word_weights, romance.sentence_weights, romance.splitter.weights)
    )
    splitter = replace(romance.splitter, weights=splits, expectation=splits)
    untidy = replace(romance.untidy, sentence_weights=-sentences)
    erratic = replace(romance, word_weights=words / 3, sentence_weights=sentences, splitter=splitter, untidy=untidy)
    alone = erratic.segment_lines if presegmented else erratic.segment
    assert list(erratic.segment_texts(texts, presegmented)) == [list(alone([text])) for text in texts]


@pytest.mark.parametrize(
    "sketch", ["x=a~b", "a+\u0301b=c~d", "ab=ab~ab", "İyi=İ~yi ΟΣΟΣ=ΟΣ~ΟΣ", "a=a~b~c~d~e~f~g~h~i~j~k"]
)
def test_odd_multiword_tokens_are_trained_on(sketch):
    assert rebuild(fit_tokeniser([annotated(sketch)]).segment(["x ab İyi a"])) == "x ab İyi a"


def test_a_tokeniser_stored_with_a_table_of_contractions_still_follows_it(tokeniser, tmp_path):
    arrays = {name: getattr(tokeniser, name) for name in ("word_weights", "sentence_weights", "lexicon")}
    save_arrays(tmp_path / "older", arrays, contractions={"au": ["à", "le"]})
    assert cut(Tokeniser.load(tmp_path / "older"), "Au du Ann's AU") == ["À le du Ann 's À LE"]


def test_french_des_is_read_from_its_sentence(data_folder):
    if not (path := data_folder.parent / "inputs/text/french-des.txt").exists():
        pytest.skip("there is no folder `inputs` beside ARCSWEEP_DATA")
    french = fit_tokeniser(conllu.read_gold(data_folder / "ud/UD_French-Sequoia/fr_sequoia-ud-train.conllu"))
    assert cut(french, path.read_text(encoding="utf-8")) == [
        "Le médecin a prescrit des comprimés .",
        "La couleur de les comprimés a changé .",
    ]


def test_a_final_stop_is_not_joined_though_stops_inside_words_follow_spaces():
    sentences = [annotated(f"Ta mua {number}_._000 con ca{number}+.") for number in range(60)]
    for sentence in sentences:
        sentence.words[2][FORM] = sentence.words[2][FORM].replace("_", " ")
    (sentence,) = fit_tokeniser(sentences).segment(["Ta mua 75 . 000 con tom ."])
    assert sentence.forms == ["Ta", "mua", "75 . 000", "con", "tom", "."]
