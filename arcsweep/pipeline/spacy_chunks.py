"""Finds the noun chunks of a spaCy `Doc` that has Universal Dependencies labels."""

from collections.abc import Iterator

from spacy.tokens import Doc, Span, Token
from spacy.util import filter_spans

_NOMINALS = {"NOUN", "PROPN", "PRON"}
# The labels of the dependents that a noun's chunk takes in, on its left and on its right.
_LEFT_LABELS = {"det", "amod", "nummod", "compound", "clf", "flat", "nmod:poss", "nmod:desc"}
_RIGHT_LABELS = _LEFT_LABELS | {"fixed", "goeswith"}


def noun_chunks(doclike: Doc | Span) -> Iterator[tuple[int, int, int]]:
    """Yield the start, end and label of each base noun phrase, as spaCy asks. No two of them overlap.

    Such a phrase is a nominal with its determiners, adjectives, numbers and compounds.
    """
    doc = doclike.doc
    spans = [doc[_chunk_start(token) : _chunk_end(token)] for token in doclike if token.pos_ in _NOMINALS]
    label = doc.vocab.strings.add("NP")
    return ((span.start, span.end, label) for span in filter_spans(spans))


def _chunk_start(noun: Token) -> int:
    starts: list[int] = [child.left_edge.i for child in noun.lefts if _has_label(child, _LEFT_LABELS)]
    return min(starts, default=noun.i)


def _chunk_end(noun: Token) -> int:
    """Take in the dependents that follow a noun with no gap, up to the first that opens with an adposition."""
    end: int = noun.i + 1
    for child in noun.rights:
        if not _has_label(child, _RIGHT_LABELS) or child.left_edge.i != end or child.left_edge.pos_ == "ADP":
            break
        end = child.i + 1
    return end


def _has_label(token: Token, labels: set[str]) -> bool:
    """Say whether a token's label is one of these, with its subtype or without it."""
    return token.dep_ in labels or token.dep_.partition(":")[0] in labels
