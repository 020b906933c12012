"""A parser's trees are not gold until a person has changed or checked them."""

import pickle
import unicodedata
import zlib
from dataclasses import replace

import pytest

import arcsweep
from arcsweep.annotation.blocks import read_blocks
from arcsweep.annotation.keep import Keep
from arcsweep.annotation.provenance import SYNTHETIC_WARNING, fingerprint, gold_part
from arcsweep.annotation.sentence import DEPREL, DEPS, FEATS, HEAD, LEMMA, MISC, UPOS, XPOS
from arcsweep.conllu import read_gold
from arcsweep.errors import InputError
from arcsweep.model.tree_writer import TreeWriter
from arcsweep.pipeline.completion import complete

PERSONS = """\
# sent_id = 1
1-2	Zoë's	_	_	_	_	_	_	_	_
1	Zoë	Zoë	PROPN	mine	Number=Sing|NumType=Card	3	nsubj	_	_
2	's	be	AUX	mine	_	3	cop	_	_
3	here	here	ADV	mine	_	0	root	_	_
4	.	.	PUNCT	mine	_	3	punct	_	_

"""
WARNING = f"# warning = {SYNTHETIC_WARNING}\n"


@pytest.fixture(scope="module")
def model(exported):
    return with_synthetic(arcsweep.load(exported / "compact"), False)


def with_synthetic(model, synthetic):
    return replace(model, manifest=model.manifest.model_copy(update={"synthetic": synthetic}))


def sentence_in(text):
    (sentence,) = read_blocks(text.split("\n"), "text")
    return sentence


def parsed(model, text, keep=""):
    (done,) = complete(model, [sentence_in(text)], Keep.named(keep), False, "text")
    return done.text


def edited(text, word, changes):
    sentence = sentence_in(text)
    for place, value in changes.items():
        sentence.words[word - 1][place] = value
    return str(sentence)


def gold_heads(text):
    part = gold_part(sentence_in(text))
    return part and [word[HEAD] for word in part.words]


def test_the_fingerprint_is_the_one_that_the_docs_define():
    text = (
        "Zoë\tZoë\tPROPN\tmine\tNumType=Card|Number=Sing\t3\tnsubj\n's\tbe\tAUX\tmine\t_\t3\tcop\n"
        "here\there\tADV\tmine\t_\t0\troot\n.\t.\tPUNCT\tmine\t_\t3\tpunct"
    )
    assert fingerprint(sentence_in(PERSONS).words) == f"{zlib.crc32(text.encode()):08x}"


@pytest.mark.parametrize("place", [LEMMA, UPOS, XPOS, FEATS, DEPREL])
def test_a_parse_is_gold_once_it_is_corrected_and_not_before(model, place):
    text = parsed(model, PERSONS)
    assert gold_heads(text) is None
    assert gold_heads(edited(text, 2, {place: "other"}))
    assert gold_heads("# checked = no\n" + edited(text, 2, {place: "other"}))


def test_what_an_editor_changes_by_itself_is_no_correction(model):
    text = parsed(model, PERSONS, "feats")
    resaved = edited(text, 1, {FEATS: "NumType=Card|Number=Sing", MISC: "Seen=Yes", DEPS: "3:nsubj"})
    assert gold_heads(unicodedata.normalize("NFD", "# note = mine\n" + resaved).replace("\n", "\r\n")) is None


def test_a_check_lasts_until_a_parse_changes_the_tree(model):
    assert "# checked" not in parsed(model, "# checked = yes\n" + PERSONS)
    confirmed = "# checked = yes\n" + parsed(model, PERSONS)
    assert gold_heads(confirmed)
    assert parsed(model, confirmed) == confirmed


def test_arcs_that_a_parser_filled_in_stay_out_however_often_it_parses(model):
    partial = edited(edited(PERSONS, 2, {HEAD: "_", DEPREL: "_"}), 4, {DEPREL: "_"})
    text = parsed(model, partial, "tags,arcs")
    assert sentence_in(text).comment("parsed")[8:] == " 2,4"
    for again in text, parsed(model, text, "tags,arcs"), parsed(model, text, "arcs"):
        assert gold_heads(again) == ["3", "_", "0", "_"]
    assert "_" not in gold_heads("# checked = yes\n" + text)
    assert gold_heads(parsed(model, text)) is None


@pytest.mark.parametrize("keep", ["arcs", "tags,arcs", "tags,arcs,lemmas,feats", "tags"])
def test_keeping_does_not_turn_a_guess_into_gold(model, keep):
    for guess in parsed(model, PERSONS), parsed(model, PERSONS, "tags,lemmas"), "# checked = no\n" + PERSONS:
        assert gold_heads(parsed(model, guess, keep)) is None


@pytest.mark.parametrize("comments", ["", "# checked = yes\n", "# checked = no\n# parsed = 00000000\n"])
def test_a_persons_whole_tree_stays_gold_if_its_arcs_are_kept(model, comments):
    assert gold_heads(parsed(model, comments + PERSONS.replace("root", "ROOT"), "arcs")) == ["3", "3", "0", "3"]
    given = comments + PERSONS
    assert parsed(model.without_morphology(), given, "tags,arcs,lemmas,feats") == given


def test_a_step_that_leaves_columns_untouched_signs_what_it_writes(model):
    given = sentence_in(PERSONS)
    (tree,) = model.parse([given.forms])
    assert gold_heads(str(TreeWriter(untouched=[LEMMA, UPOS, XPOS, FEATS]).annotate(given, tree))) is None
    assert gold_heads(str(TreeWriter(untouched=[HEAD, DEPREL]).annotate(given, tree))) == ["3", "3", "0", "3"]
    guess = sentence_in(parsed(model, PERSONS, "tags"))
    assert gold_heads(str(TreeWriter(untouched=[HEAD, DEPREL]).annotate(guess, tree))) is None


def test_columns_that_a_file_lacks_play_no_part(model):
    text = parsed(model, "# global.columns = FORM NOTE\nWe\ta\nran\tb\n\n")
    assert text.startswith("# global.columns = FORM NOTE HEAD DEPREL\n# parsed = ")
    assert gold_heads(text) is None


def test_trees_in_python_are_signed_too(model):
    trees = [*model.parse([["We", " ran\tfar", "."]]), *model.parse_text("Zoë's here.")]
    assert [gold_heads(tree.to_conllu()) for tree in trees] == [None, None]


def test_reading_gold_says_what_it_left_out_and_how_to_proceed(model, tmp_path, caplog):
    guess, path = parsed(model, PERSONS), tmp_path / "next.conllu"
    filled = parsed(model, edited(PERSONS, 2, {HEAD: "_"}), "arcs")
    path.write_text(guess + edited(guess, 1, {LEMMA: "mine"}) + filled, encoding="utf-8")
    corrected, partial = read_gold(path)
    assert (corrected.words[0][LEMMA], partial.words[1][HEAD]) == ("mine", "_")
    assert "leaving out 1 of 3 sentences" in caplog.text
    assert "the arcs that a parser filled in, 1 in all" in caplog.text
    path.write_text(guess, encoding="utf-8")
    with pytest.raises(InputError, match=r"every sentence is a parser's tree.*`# checked = yes`"):
        read_gold(path)


def test_a_synthetic_model_says_so_once_until_a_real_one_parses(model):
    synthetic = with_synthetic(model, True)
    text = parsed(synthetic, parsed(synthetic, PERSONS))
    assert text.count(WARNING) == 1
    assert WARNING not in parsed(model, text) + parsed(model, text, "tags,arcs")
    assert parsed(model, "# warning = mine\n" + text).startswith("# warning = mine\n")


def test_a_synthetic_models_trees_say_so_in_python(model):
    synthetic = with_synthetic(model, True)
    (plain,) = model.parse_text("We ran.")
    for tree in *synthetic.parse([plain.words]), *synthetic.parse_text("We ran."):
        assert tree == plain == tree
        assert WARNING in pickle.loads(pickle.dumps(tree)).to_conllu()
    assert WARNING not in plain.to_conllu()


@pytest.mark.parametrize("given", [PERSONS, edited(PERSONS, 2, {HEAD: "_", DEPREL: "_"})], ids=["whole", "partial"])
def test_tags_that_a_parser_wrote_around_kept_arcs_are_not_gold_until_it_is_corrected(model, given):
    text = parsed(model, given, "arcs")
    for gold_word, given_word in zip(gold_part(sentence_in(text)).words, sentence_in(given).words, strict=True):
        assert (gold_word[XPOS], gold_word[FEATS], gold_word[HEAD]) == ("_", "_", given_word[HEAD])
        assert {gold_word[LEMMA], gold_word[UPOS]} <= {"_", given_word[LEMMA], given_word[UPOS]}
    corrected = sentence_in(edited(text, 1, {UPOS: "other"}))
    assert gold_part(corrected).words == corrected.words
