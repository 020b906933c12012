import shutil
from dataclasses import replace

import pytest
import spacy
import spacy.ty
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import Doc
from spacy.training import Example

import arcsweep
from arcsweep.annotation.trees import find_cycle
from arcsweep.errors import InputError
from arcsweep.pipeline.spacy_chunks import noun_chunks

PIECES = ["du", "We", "ran", ".", "n't", " ", " ", "  ", "\n\n", "\t", "e\u0301", "😀", "> "]


@pytest.fixture(scope="module")
def folder(exported, tmp_path_factory):
    """Its tokeniser reads `du` as two words."""
    model = arcsweep.load(exported / "compact")
    tokeniser = replace(model.tokeniser, contractions={"du": ["de", "le"]})
    replace(model, tokeniser=tokeniser).save(path := tmp_path_factory.mktemp("spacy") / "model")
    return str(path)


@pytest.fixture(scope="module")
def nlp(folder):
    return pipeline(folder)


def pipeline(folder):
    folder = str(folder)
    nlp = spacy.blank("en", config={"nlp": {"tokenizer": {"@tokenizers": "arcsweep.Tokenizer.v1", "model": folder}}})
    nlp.add_pipe("arcsweep", config={"model": folder})
    return nlp


def shown(doc):
    """Each sentence's columns, as a `Tree` has them."""
    found = []
    for sentence in doc.sents:
        words = [token for token in sentence if not token.is_space]
        heads = [0 if token.dep_ == "ROOT" else words.index(token.head) + 1 for token in words]
        rest = [(one.text, one.pos_, one.tag_, one.lemma_, str(one.morph) or "_", one.dep_.lower()) for one in words]
        found.append((heads, *map(list, zip(*rest, strict=True))))
    return found


def columns(trees):
    return [(one.heads, one.words, one.upos, one.xpos, one.lemmas, one.feats, one.labels) for one in trees]


def test_documents_get_the_librarys_trees_also_after_the_pipeline_is_saved(nlp, folder, inflecting, tmp_path):
    texts = [" " + "\n\n".join(" ".join(one.forms) for one in inflecting.dev[first : first + 3]) for first in range(5)]
    expected = list(map(columns, arcsweep.load(folder).parse_texts(texts)))
    assert {feats for trees in expected for tree in trees for feats in tree[5]} > {"_"}
    assert list(map(shown, nlp.pipe(texts, batch_size=2))) == expected
    nlp.to_disk(tmp_path)
    assert shown(spacy.load(tmp_path)(texts[0])) == expected[0]


def test_a_typeset_text_keeps_its_characters_and_gets_the_tree_of_the_plain_one(nlp):
    typeset = "We \u200b ran\xad to the \ufb01eld."
    doc = nlp(typeset)
    assert doc.text == typeset
    words = [token for token in doc if token.pos_ != "SPACE"]
    assert [(word.lemma_, word.dep_) for word in words] == [
        (word.lemma_, word.dep_) for word in nlp("We ran to the field.")
    ]


def test_features_that_spacy_cannot_hold_are_left_out(folder, tmp_path):
    (tmp_path / "lexicon").write_text("zorb\tzorb\tNOUN\t_\tsg|nom\n")
    arcsweep.load(folder, lexicon=tmp_path / "lexicon").save(tmp_path / "model")
    (token,) = pipeline(tmp_path / "model")("zorb")
    assert (token.pos_, str(token.morph)) == ("NOUN", "")


def test_spacys_own_tokens_and_earlier_sentence_boundaries_are_kept(folder):
    nlp = spacy.blank("en")
    nlp.add_pipe("arcsweep", config={"model": folder})
    words = ["We", "ran.", "So", ".", "Then", "x"]
    doc = nlp(Doc(nlp.vocab, words, sent_starts=[True, False, True, False, False, False]))
    assert shown(doc) == columns(arcsweep.load(folder).parse([words[:2], words[2:]]))
    assert [sentence.text for sentence in nlp("We ran\n\nSo did they").sents] == ["We ran\n\n", "So did they"]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_is_kept_and_each_sentence_is_one_tree(nlp, text):
    doc = nlp(text)
    assert doc.text == text
    assert not find_cycle([0 if token.head == token else token.head.i + 1 for token in doc])
    for sentence in doc.sents if doc else []:
        assert [token.dep_ for token in sentence].count("ROOT") == 1
        assert all(sentence.start <= token.head.i < sentence.end for token in sentence)


def test_a_contraction_is_parsed_as_its_words(nlp, folder):
    (tree,) = arcsweep.load(folder).parse_text("We du ran")
    assert tree.words == ["We", "de", "le", "ran"]
    assert [token.lemma_ for token in nlp("We du ran")] == [tree.lemmas[0], " ".join(tree.lemmas[1:3]), tree.lemmas[3]]


def annotated(vocab, sketch):
    """From words such as `dog/NOUN/2/nsubj`, whose heads count from 0."""
    words, pos, heads, deps = zip(*(word.split("/") for word in sketch.split()), strict=True)
    return Doc(vocab, list(words), pos=list(pos), heads=list(map(int, heads)), deps=list(deps), lemmas=list(words))


ENGLISH = """My/PRON/2/nmod:poss old/ADJ/2/amod friend/NOUN/3/nsubj gave/VERB/3/ROOT Ann/PROPN/3/iobj Lee/PROPN/4/flat
    two/NUM/8/nummod fish/NOUN/8/compound tacos/NOUN/3/obj in/ADP/11/case the/DET/11/det park/NOUN/3/obl
    and/CCONJ/13/cc here/PRON/11/conj"""
FRENCH = "un/DET/1/det homme/NOUN/1/ROOT fier/ADJ/1/amod de/ADP/5/case son/DET/5/det fils/NOUN/2/obl:arg"


@pytest.mark.parametrize(
    ("sketch", "chunks"),
    [
        (ENGLISH, ["My old friend", "Ann Lee", "two fish tacos", "the park", "here"]),
        (FRENCH, ["un homme fier", "son fils"]),
    ],
    ids=["English", "French"],
)
def test_noun_chunks_follow_uds_labels(nlp, sketch, chunks):
    doc = annotated(nlp.vocab, sketch)
    assert [chunk.text for chunk in doc.noun_chunks] == chunks
    assert nlp("We ran").noun_chunks_iterator is noun_chunks


TEXT = "We du ran. So did they"


@pytest.mark.parametrize("family", ["compact", "transition", "biaffine"])
def test_a_saved_pipeline_needs_no_other_folder(exported, tmp_path, family):
    original = shutil.copytree(exported / family, tmp_path / "original")
    nlp = pipeline(original)
    shutil.rmtree(original)
    expected = shown(nlp(TEXT))
    for _ in range(2):
        nlp.to_disk(tmp_path / "saved")
    loaded = spacy.load((tmp_path / "saved").rename(tmp_path / "moved"))
    assert shown(loaded(TEXT)) == expected
    assert loaded.pipe_labels == nlp.pipe_labels
    from_bytes = spacy.util.load_model_from_config(nlp.config).from_bytes(loaded.to_bytes())
    assert shown(from_bytes(TEXT)) == expected


def test_spacy_may_probe_a_component_before_it_has_its_saved_files(tmp_path):
    """It checks these attributes in an order that changes with the hash seed."""
    component = pipeline(tmp_path / "gone").get_pipe("arcsweep")
    assert not any(hasattr(component, name) for name in spacy.ty.ListenedToComponent.__annotations__)


def test_the_saved_model_counts_and_not_what_its_folder_now_holds(folder, exported, tmp_path):
    original = shutil.copytree(folder, tmp_path / "original")
    nlp = pipeline(original)
    nlp.to_disk(tmp_path / "saved")
    shutil.rmtree(original)
    shutil.copytree(exported / "transition", original)
    loaded = spacy.load(tmp_path / "saved")
    assert shown(loaded(TEXT)) == shown(nlp(TEXT)) != shown(pipeline(original)(TEXT))
    assert loaded.tokenizer.held.contractions == {"du": ["de", "le"]}


def test_a_pipeline_that_was_saved_without_its_model_needs_the_folder(folder, tmp_path):
    original = shutil.copytree(folder, tmp_path / "original")
    nlp = pipeline(original)
    nlp.to_disk(tmp_path / "saved", exclude=["arcsweep", "tokenizer"])
    assert shown(spacy.load(tmp_path / "saved")(TEXT)) == shown(nlp(TEXT))
    shutil.rmtree(original)
    with pytest.raises(InputError, match="original cannot be opened as a model folder"):
        spacy.load(tmp_path / "saved")
    with pytest.raises(InputError, match="original cannot be opened as a model folder"):
        pipeline(original)(TEXT)


@pytest.mark.parametrize("part", ["tokenizer", "arcsweep"])
def test_a_damaged_pipeline_is_refused(nlp, tmp_path, part):
    nlp.to_disk(tmp_path)
    path = tmp_path / part / "model/tokeniser.safetensors"
    path.write_bytes(path.read_bytes()[:-4] + b"oops")
    with pytest.raises(InputError, match=r"tokeniser\.safetensors does not have the hash"):
        spacy.load(tmp_path)


def test_its_labels_are_those_that_it_gives(nlp, inflecting):
    docs = nlp.pipe(" ".join(sentence.forms) + "\n" for sentence in inflecting.dev)
    given = {token.dep_ for doc in docs for token in doc}
    assert {"ROOT", "dep"} < given <= set(nlp.pipe_labels["arcsweep"])
    assert "root" not in nlp.get_pipe("arcsweep").labels


def test_evaluate_scores_all_that_the_model_predicts(nlp, inflecting):
    texts = [" ".join(sentence.forms) for sentence in inflecting.dev[:10]]
    references = list(nlp.pipe(texts))
    names = ["token_f", "sents_f", "dep_uas", "dep_las", "pos_acc", "tag_acc", "morph_acc", "lemma_acc"]

    def imperfect():
        scores = nlp.evaluate([Example(nlp.make_doc(reference.text), reference) for reference in references])
        return {name for name in names if scores[name] < 1}

    assert imperfect() == set()
    word = next(token for token in references[0] if token.dep_ not in ("ROOT", "punct"))
    word.dep_, word.tag_, word.lemma_ = "other", "other", "other"
    word.set_morph("Other=Yes")
    assert imperfect() == {"dep_las", "tag_acc", "morph_acc", "lemma_acc"}
