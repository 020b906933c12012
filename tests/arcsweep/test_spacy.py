import re
from dataclasses import replace
from pathlib import Path

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import Doc

import arcsweep
from arcsweep.spacy_pipe import noun_chunks
from arcsweep.trees import find_cycle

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


def test_the_manuals_pattern_finds_subjects_and_objects(nlp):
    manual = (Path(__file__).parents[2] / "docs/spacy.md").read_text()
    (code,) = (block for block in re.findall(r"```python\n(.*?)```", manual, re.DOTALL) if "DependencyMatcher" in block)
    exec(code, found := {"nlp": nlp, "doc": annotated(nlp.vocab, ENGLISH)})
    assert found["triples"] == [["gave", "friend", "tacos"]]
