"""Converts between Arcsweep's words and trees, and the tokens of a spaCy `Doc`.

A `Doc` must spell its text. So a contraction whose words do not, such as French `du`, is one token that stands for
several words, and any space but a single one after a word is a token that stands for none.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from spacy.parts_of_speech import IDS as UPOS_TAGS
from spacy.tokens import Doc

from arcsweep.annotation.plain import plain_text
from arcsweep.annotation.sentence import Sentence
from arcsweep.columns import Tree
from arcsweep.tokeniser.spacing import word_offsets


class TokenWords(NamedTuple):
    """A token of a `Doc`, and the words that it stands for."""

    token_index: int
    words: list[str]


class _TokenAnnotation(NamedTuple):
    head: int  # The index of the head's token in the `Doc`. The root is its own head.
    label: str
    upos: str
    xpos: str
    lemma: str
    feats: str


def make_doc(vocab: Any, text: str, sentences: Iterable[Sentence]) -> Doc:
    """Make a `Doc` of a text, given the sentences that a tokeniser cut it into."""
    # The words of a contraction share one span.
    spans = dict.fromkeys(span for sentence in sentences for span in word_offsets(sentence))
    tokens: list[str] = []
    has_space_after: list[bool] = []
    position = 0
    for start, end in [*spans, (len(text), len(text))]:  # The last, empty span takes up any spaces at the end.
        if tokens and text.startswith(" ", position, start):
            has_space_after[-1] = True
            position += 1
        other_spaces = text[position:start]
        for token in (other_spaces, text[start:end]):
            if token:
                tokens.append(token)
                has_space_after.append(False)
        position = end
    return Doc(vocab, tokens, has_space_after)


def sentences_in(doc: Doc, segmented: list[Sentence]) -> list[list[TokenWords]]:
    """Group the tokens that are not spaces into sentences.

    Args:
        doc: A document from any tokenizer. The sentence boundaries that earlier components have set stay.
        segmented: The model's own cut of its text. It decides the other boundaries, and the words of contractions.
    """
    words_at: dict[tuple[int, int], list[str]] = {}
    sentence_offsets = set()
    for sentence in segmented:
        offsets = word_offsets(sentence)
        sentence_offsets.add(offsets[0][0])
        for span, form in zip(offsets, sentence.forms, strict=True):
            words_at.setdefault(span, []).append(form)

    sentences: list[list[TokenWords]] = []
    is_boundary_due = True  # A boundary at a token of spaces takes effect at the next word.
    for token in doc:
        if token.is_sent_start or (token.is_sent_start is None and token.idx in sentence_offsets):
            is_boundary_due = True
        if _is_gap(token.text):
            continue
        if is_boundary_due:
            sentences.append([])
            is_boundary_due = False
        span = (token.idx, token.idx + len(token))
        sentences[-1].append(TokenWords(token.i, words_at.get(span) or [token.text]))
    return sentences


def _is_gap(text: str) -> bool:
    """Say whether a token lies between words: spaces and invisible characters, or a hyphen with its line end."""
    return text[-1].isspace() or not plain_text(text).strip()


def write_trees(
    doc: Doc, sentences: list[list[TokenWords]], trees: Iterable[Tree], morphology_columns: Collection[str]
) -> None:
    """Set the heads, labels and tags of all tokens of a `Doc`.

    Args:
        doc: The document.
        sentences: What `sentences_in` gave for it.
        trees: The parse of each of those sentences.
        morphology_columns: Those of `lemmas` and `feats` that the model predicts. The others stay as they are.
    """
    if not len(doc):
        return
    annotations = _annotate_tokens(doc, sentences, trees)
    string_id = doc.vocab.strings.add
    columns = {
        # spaCy keeps the distance to the head in an unsigned integer.
        "HEAD": [(token.head - index) % 2**64 for index, token in enumerate(annotations)],
        "DEP": [string_id("ROOT" if token.head == index else token.label) for index, token in enumerate(annotations)],
        "POS": [UPOS_TAGS.get(token.upos, 0) for token in annotations],
        "TAG": [string_id("" if token.xpos == "_" else token.xpos) for token in annotations],
    }
    if "lemmas" in morphology_columns:
        columns["LEMMA"] = [string_id(token.lemma) for token in annotations]
    if "feats" in morphology_columns:
        columns["MORPH"] = [doc.vocab.morphology.add(_named_features(token.feats)) for token in annotations]
    doc.from_array(list(columns), np.array(list(columns.values()), np.uint64).T)


def _named_features(feats: str) -> str:
    """Leave out the features that spaCy cannot hold, which are those not written as `Name=Value`."""
    return "|".join(feature for feature in feats.split("|") if feature.count("=") == 1) or "_"


def _annotate_tokens(doc: Doc, sentences: list[list[TokenWords]], trees: Iterable[Tree]) -> list[_TokenAnnotation]:
    """Annotate every token. A token of spaces depends on the word before it, or else on the first word."""
    parsed: dict[int, _TokenAnnotation] = {}
    for sentence, tree in zip(sentences, trees, strict=True):
        parsed.update(_annotate_sentence(sentence, tree))

    annotations = []
    last_word = min(parsed, default=0)
    for index in range(len(doc)):
        if index in parsed:
            last_word = index
            annotations.append(parsed[index])
        else:
            annotations.append(_TokenAnnotation(last_word, "dep", "SPACE", "_SP", lemma=doc[index].text, feats="_"))
    return annotations


def _annotate_sentence(sentence: list[TokenWords], tree: Tree) -> Iterator[tuple[int, _TokenAnnotation]]:
    """Yield each token's index and annotation.

    A contraction has the lemmas of all its words, and all else from the one that is nearest to the root.
    """
    token_of_word = [token_index for token_index, words in sentence for _ in words]
    start = 0
    for token_index, words in sentence:
        end = start + len(words)
        top = start if len(words) == 1 else min(range(start, end), key=lambda word: _depth(tree, word))
        head = token_of_word[tree.heads[top] - 1] if tree.heads[top] else token_index
        lemma = " ".join(tree.lemmas[start:end])
        annotation = _TokenAnnotation(head, tree.labels[top], tree.upos[top], tree.xpos[top], lemma, tree.feats[top])
        yield token_index, annotation
        start = end


def _depth(tree: Tree, word: int) -> int:
    """Return the number of arcs between the word with this index and the root word."""
    depth = 0
    while tree.heads[word]:
        word = tree.heads[word] - 1
        depth += 1
    return depth
