"""Tokenises and parses many short requests together, since each call of a model costs as much as dozens of words."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, TypeVar

from arcsweep.annotation.sentence import Sentence
from arcsweep.columns import Tree
from arcsweep.model import Model
from arcsweep.pipeline.documents import Document, place_sentences
from arcsweep.tokeniser import Tokeniser
from platform.serve.turns import paced, paced_text

Item = TypeVar("Item")
Output = TypeVar("Output")
# The sentences of one request, and the tree of each.
ParsedSentences = tuple[list[Sentence], list[Tree]]


@dataclass(frozen=True, slots=True)
class RawText:
    """A text that is not yet cut into sentences. A batch cuts it along with others, and iterating cuts it alone."""

    tokeniser: Tokeniser
    text: str
    presegmented: bool = False  # Whether each line is one sentence.

    def __iter__(self) -> Iterator[Sentence]:
        segment = self.tokeniser.segment_lines if self.presegmented else self.tokeniser.segment
        return segment(paced_text(self.text))


@dataclass(frozen=True, slots=True)
class RawTexts:
    """Several texts of one request. Iterating cuts them, and gives each as a document that is named by its number.

    Attributes:
        counts: The number of sentences in each text that has been cut so far.
    """

    tokeniser: Tokeniser
    texts: list[str]
    counts: list[int] = field(default_factory=list)

    def __iter__(self) -> Iterator[Sentence]:
        segmented = self.tokeniser.segment_streams(paced_text(text) for text in paced(self.texts))
        for number, sentences in enumerate(segmented, 1):
            self.counts.append(0)
            for placed in place_sentences(Document(str(number), source=""), sentences, label=str(number)):
                self.counts[-1] += 1
                yield placed.sentence


@dataclass(frozen=True, slots=True)
class ShortRequest:
    """What one request asks a batch to parse."""

    model: Model
    sentences: list[Sentence] | RawText
    size: int  # The number of characters in the request.


class _TokenisedRequest(NamedTuple):
    model: Model
    sentences: list[Sentence]


def parse_batch(requests: list[ShortRequest]) -> list[ParsedSentences | Exception]:
    """Parse some requests, with one call of each tokeniser and one of each model.

    Returns:
        Each request's sentences and trees. A request that fails gets its exception instead, and spoils no other.
    """
    try:
        tokenised = _tokenise(requests)
        return list(_map_in_groups(_parse_with_one_model, tokenised, key=lambda request: id(request.model)))
    except Exception as error:
        if len(requests) == 1:
            return [error]
        # The error does not say whose it is, so each request is tried alone.
        return [parse_batch([request])[0] for request in requests]


def _tokenise(requests: list[ShortRequest]) -> list[_TokenisedRequest]:
    texts = [request.sentences for request in requests if isinstance(request.sentences, RawText)]
    segmented = _map_in_groups(_segment_together, texts, key=lambda text: (id(text.tokeniser), text.presegmented))
    tokenised = []
    for request in requests:
        sentences = next(segmented) if isinstance(request.sentences, RawText) else request.sentences
        tokenised.append(_TokenisedRequest(request.model, sentences))
    return tokenised


def _segment_together(texts: list[RawText]) -> Iterator[list[Sentence]]:
    """Return the sentences of each text. All must have the same tokeniser and the same `presegmented`."""
    first = texts[0]
    return first.tokeniser.segment_texts([raw.text for raw in texts], first.presegmented)


def _parse_with_one_model(requests: list[_TokenisedRequest]) -> Iterator[ParsedSentences]:
    """Yield each request's sentences and trees. All must have the same model."""
    all_forms = [sentence.forms for request in requests for sentence in request.sentences]
    trees = iter(requests[0].model.parse(all_forms))
    for request in requests:
        yield request.sentences, list(islice(trees, len(request.sentences)))


def _map_in_groups(
    work: Callable[[list[Item]], Iterator[Output]], items: list[Item], key: Callable[[Item], Hashable]
) -> Iterator[Output]:
    """Call `work` once on each group of items that share a key, and return its outputs in the order of `items`."""
    groups: defaultdict[Hashable, list[Item]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    outputs = {group_key: work(group) for group_key, group in groups.items()}
    return (next(outputs[key(item)]) for item in items)
