"""Tokenises and parses many short requests together, since a call of a model costs as much as dozens of words."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from arcsweep.annotation.trees import Tree
from arcsweep.conllu import Sentence
from arcsweep.model import Model
from arcsweep.tokeniser import Tokeniser
from platform.serve.turns import paced_text

T = TypeVar("T")
R = TypeVar("R")
Parsed = tuple[list[Sentence], list[Tree]]


@dataclass(frozen=True, slots=True)
class RawText:
    """The sentences of a text that is not yet cut. A batch cuts it along with others, and iterating cuts it alone."""

    tokeniser: Tokeniser
    text: str
    presegmented: bool = False

    def __iter__(self) -> Iterator[Sentence]:
        segment = self.tokeniser.segment_lines if self.presegmented else self.tokeniser.segment
        return segment(paced_text(self.text))


@dataclass(frozen=True, slots=True)
class Job:
    model: Model
    sentences: list[Sentence] | RawText
    size: int  # In characters.


def parse_jobs(jobs: list[Job]) -> list[Parsed | Exception]:
    """Each job's sentences and trees, from one call for each tokeniser and one for each model.

    A job that fails gets its exception, and spoils no other.
    """
    try:
        texts = [job.sentences for job in jobs if isinstance(job.sentences, RawText)]
        cut = _in_groups(texts, lambda text: (id(text.tokeniser), text.presegmented), _segment)
        work = [(job.model, next(cut) if isinstance(job.sentences, RawText) else job.sentences) for job in jobs]
        return list(_in_groups(work, lambda pair: id(pair[0]), _parse))
    except Exception as error:
        return [error] if len(jobs) == 1 else [parse_jobs([job])[0] for job in jobs]


def _in_groups(items: list[T], key: Callable[[T], Hashable], work: Callable[[list[T]], Iterator[R]]) -> Iterator[R]:
    """Each item's result, in order. `work` gets all the items that share a key."""
    groups = defaultdict[Hashable, list[T]](list)
    for item in items:
        groups[key(item)].append(item)
    results = {name: work(group) for name, group in groups.items()}
    return (next(results[key(item)]) for item in items)


def _segment(texts: list[RawText]) -> Iterator[list[Sentence]]:
    return texts[0].tokeniser.segment_texts([one.text for one in texts], texts[0].presegmented)


def _parse(work: list[tuple[Model, list[Sentence]]]) -> Iterator[Parsed]:
    trees = iter(work[0][0].parse([sentence.forms for _, sentences in work for sentence in sentences]))
    return ((sentences, list(islice(trees, len(sentences)))) for _, sentences in work)
