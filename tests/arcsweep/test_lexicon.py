"""A lexicon's file, what it does to a model's parses, and what training takes from it."""

from dataclasses import replace

import pytest

import arcsweep
from arcsweep.conllu import to_treebank
from arcsweep.corpora.lexicons import LISTED_WORDS_A_GOLD_WORD, english_irregular_forms, listed_sentences
from arcsweep.errors import InputError
from arcsweep.lexicon import Analysis, Lexicon
from arcsweep.treebank import Column, Treebank


@pytest.fixture
def written(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "lexicon.tsv").write_bytes(text.encode(encoding))
        return tmp_path / "lexicon.tsv"

    return write


@pytest.mark.parametrize(("line_end", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig")])
def test_columns_may_be_unknown_or_left_out(written, line_end, encoding):
    lines = ["saw\tsee\tVERB\t_\tTense=Past|Mood=Ind", "", "saw\t\tNOUN\t\t", "Zoe\u0308", "saw\t_\tNOUN"]
    assert Lexicon.read(written(line_end.join(lines), encoding)).entries == {
        "saw": (Analysis("see", "VERB", feats="Mood=Ind|Tense=Past"), Analysis(upos="NOUN")),
        "Zoë": (Analysis(),),
    }


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a\tb\tX\t_\t_\tmore", "found 6 columns"),
        ("\tsee\tVERB", "the form, is empty"),
        ("saw see VERB", "found no tab"),
        ("saw,see,VERB", "found no tab"),
        ("saw\tsee\tVERB VBD", "holds a space"),
        ("saw\tsee\tVERB\t_\tTense=Past|Mood", "'Mood' is not a feature"),
        ("saw\tsee\tVRB", "'VRB' is no UPOS"),
        ("saw\tVERB", "VERB is in the column of the lemma"),
        ("saw\tsee\tVERB\tTense=Past", "is in the column of XPOS"),
    ],
)
def test_a_bad_line_is_named(exported, written, line, cause):
    with pytest.raises(InputError, match=f"lexicon.tsv, line 3: .*{cause}"):
        arcsweep.load(exported / "compact", lexicon=written(f"dogs\tdog\tNOUN\n\n{line}\n"))


def test_a_spreadsheets_quotes_are_dropped_and_its_commas_refused(written):
    lexicon = Lexicon.read(written('"53,000"\t_\tNUM\t_\t"Case=Acc,Nom"\n"\t""""\n'))
    assert lexicon.entries == {"53,000": (Analysis(upos="NUM", feats="Case=Acc,Nom"),), '"': (Analysis('"'),)}
    with pytest.raises(InputError, match="Save it with tabs"):
        Lexicon.read(written("froze,freeze\nswam,swim\n"))


def test_a_word_is_found_whatever_its_apostrophe_or_capitals(written):
    lexicon = Lexicon.read(written("o’clock\niyi\nışık\nice\nParis\n"))
    found = map(lexicon.listed_form, ["o'clock", "O’Clock", "İyi", "Işık", "Ice", "paris"])
    assert list(found) == ["o'clock", "o'clock", "iyi", "ışık", "ice", None]


def test_a_file_with_no_words_or_too_many_is_refused(written, monkeypatch):
    with pytest.raises(InputError, match="has no words"):
        Lexicon.read(written("\n\n"))
    monkeypatch.setattr("arcsweep.lexicon.MAX_LINES", 2)
    with pytest.raises(InputError, match="over 2 lines"):
        Lexicon.read(written("a\nb\nc\n"))


@pytest.mark.parametrize("family", ["compact", "transition", "biaffine"])
def test_a_word_gets_the_best_of_its_analyses(exported, inflecting, written, family):
    sentence = next(sentence for sentence in inflecting.train if sentence.words[1][3] == "NOUN")
    (before,) = arcsweep.load(exported / family).parse([sentence.forms])
    form, tag = before.words[1], before.upos[1]
    other_tag = "VERB" if tag != "VERB" else "NOUN"

    def analysis(*lines):
        lexicon = written("".join(f"{form}\t{line}\n" for line in lines))
        (tree,) = arcsweep.load(exported / family, lexicon=lexicon).parse([sentence.forms])
        return Analysis(tree.lemmas[1], tree.upos[1], tree.xpos[1], tree.feats[1])

    assert analysis(f"rare\t{other_tag}", f"usual\t{tag}") == Analysis("usual", tag, before.xpos[1], before.feats[1])
    forced = analysis(f"rare\t{other_tag}")
    assert forced[:2] == ("rare", other_tag)
    assert forced[1:] in {(word[3], word[4], word[5]) for sentence in inflecting.train for word in sentence.words}
    assert analysis("new\tINTJ\tUH\tStyle=Slng") == ("new", "INTJ", "UH", "Style=Slng")


def test_a_saved_model_keeps_its_lexicon_and_a_later_one_replaces_its_words(exported, written, tmp_path):
    first = written("C++\tcpp\tNOUN\nNew York\tNYC\tNOUN\n")
    arcsweep.load(exported / "compact", lexicon=first).save(tmp_path / "model")
    (tree,) = arcsweep.load(tmp_path / "model", lexicon=written("C++\tC\tNOUN\n")).parse_text("(C++) in New York")
    assert dict(zip(tree.words, tree.lemmas, strict=True)).items() >= {"C++": "C", "New York": "NYC"}.items()


def test_a_kept_tag_counts_for_more_than_the_lexicon(exported, written):
    model = arcsweep.load(exported / "compact", lexicon=written("saw\tsee\tVERB\n"))
    bank = replace(Treebank.of_words([["saw"], ["saw"]]), upos=Column.of(["NOUN", "_"]))
    assert model.analyse(bank, keep_tags=True)[0].upos.tolist() == ["NOUN", "VERB"]


def test_training_gets_only_new_words_whose_tags_it_knows_and_not_too_many(inflecting):
    train = to_treebank(inflecting.train[:20])
    noun = Analysis("zorb", "NOUN", feats="Number=Plur")
    entries = {"zorbs": (noun,), "wow": (Analysis(upos="INTJ"),), "bare": (Analysis(),), train.forms.values[0]: (noun,)}
    entries["zorb"] = (noun._replace(feats="sg"),)
    listed = listed_sentences(Lexicon(entries), train, seed=0)
    assert (listed.forms.tolist(), listed.column("feats").tolist()) == (["zorbs", "zorb"], ["Number=Plur", "_"])

    large = Lexicon({f"word{number}": (noun,) for number in range(5000)})
    assert len(listed_sentences(large, train, seed=0)) == round(LISTED_WORDS_A_GOLD_WORD * len(train.heads))


def test_the_irregular_forms_of_english_suit_the_treebanks_tags(inflecting, sample):
    bank = to_treebank(inflecting.train)
    assert english_irregular_forms(replace(bank, xpos=bank.upos)).entries["froze"][0][:3] == ("freeze", "VERB", "_")
    assert not english_irregular_forms(sample.train.without_morphology())
