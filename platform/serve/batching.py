"""Parses the sentences of many short requests together, on the event loop, so that none costs a change of thread."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from ray import serve

from arcsweep.conllu import Sentence
from arcsweep.model import Model
from arcsweep.treebank import CHUNK_WORDS
from arcsweep.trees import Tree

REQUEST_CHUNK_WORDS = 4_000  # How much of a long request is parsed at a time.


@dataclass(frozen=True, slots=True)
class Job:
    model: Model
    sentences: list[list[str]]
    words: int


def parse_jobs(jobs: list[Job]) -> list[list[Tree] | Exception]:
    """Each job's trees, from one call for each model. A job that fails gets its exception, and spoils no other."""
    groups: defaultdict[int, list[Job]] = defaultdict(list)
    for job in jobs:
        groups[id(job.model)].append(job)
    results = {key: iter(_parse_together(group)) for key, group in groups.items()}
    return [next(results[id(job.model)]) for job in jobs]


def _parse_together(jobs: list[Job]) -> list[list[Tree] | Exception]:
    try:
        trees = iter(jobs[0].model.parse([words for job in jobs for words in job.sentences]))
    except Exception as error:
        return [error] if len(jobs) == 1 else [_parse_together([job])[0] for job in jobs]
    return [list(islice(trees, len(job.sentences))) for job in jobs]


def chunks(sentences: Iterable[Sentence]) -> Iterator[list[Sentence]]:
    chunk, size = [], 0
    for sentence in sentences:
        chunk.append(sentence)
        size += len(sentence.words) or 1
        if size >= REQUEST_CHUNK_WORDS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


class Batcher:
    async def parse(self, model: Model, sentences: list[Sentence]) -> list[Tree]:
        """The sentences must fit in one batch."""
        forms = [sentence.forms for sentence in sentences]
        trees: list[Tree] | Exception = await self.parse_batch(Job(model, forms, sum(map(len, forms)) or 1))
        if isinstance(trees, Exception):
            raise trees
        return trees

    # Nothing waits for a batch to fill: a batch is whatever arrived while the last one was being parsed.
    @serve.batch(
        max_batch_size=CHUNK_WORDS, batch_wait_timeout_s=0, batch_size_fn=lambda jobs: sum(job.words for job in jobs)
    )
    async def parse_batch(self, jobs: list[Job]) -> list[list[Tree] | Exception]:
        return parse_jobs(jobs)
