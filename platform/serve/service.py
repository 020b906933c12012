"""What the routes of one replica share."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from urllib.parse import quote

from starlette.responses import Response

from arcsweep.annotation.sentence import HEAD, Sentence, has_column
from arcsweep.columns import Tree
from arcsweep.conllu import to_treebank
from arcsweep.model import Model
from arcsweep.model.arcs import trees_of
from platform.serve.batching import Job, RawText
from platform.serve.catalogue import Catalogue
from platform.serve.lanes import Lane
from platform.serve.served import Served
from platform.serve.turns import paced

MODEL_HEADER = "X-Arcsweep-Model"
SHORT_CHARACTERS = 2_000  # A request up to this size is batched with others. Longer ones take turns.
REQUEST_CHUNK_WORDS = 4_000  # How much of a long request is parsed at a time.


class Service:
    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self.words: Counter[tuple[str, str]] = Counter()  # By domain and kind of vector, since metrics last took them.
        self._fast, self._slow = Lane(slow=False), Lane(slow=True)

    async def parse(
        self,
        served: Served,
        sentences: Iterable[Sentence],
        size: int,
        write: Callable[[Sentence, Tree], bytes],
        mapper: bool = True,
        keep: bool = False,
    ) -> list[bytes]:
        """What `write` makes of each sentence and its tree. The sentences are read lazily from `size` characters.

        With `keep`, the model parses around the tags and arcs that they have. Such a request is never batched.
        """
        model, written, vectors = served.model if mapper else served.unmapped, list[bytes](), Counter[str]()

        def add(chunk: list[Sentence], trees: list[Tree]) -> None:
            written.extend(map(write, chunk, trees))
            vectors.update(chain.from_iterable(tree.vectors for tree in trees))

        def parse_in_chunks() -> None:
            for chunk in paced(_chunks(sentences)):
                add(chunk, _parse_around(model, chunk) if keep else model.parse([one.forms for one in chunk]))

        lane = self._slow if served.is_slow else self._fast
        leave_room = served.is_slow and not all(other.is_slow for _, other in self.catalogue.listed())
        with lane.place(size, leave_room):
            if size <= SHORT_CHARACTERS and not keep:
                given = sentences if isinstance(sentences, RawText) else list(sentences)
                add(*await lane.parse(Job(model, given, size)))
            else:
                await lane.turns.run(size, parse_in_chunks)
        self.words.update({(served.domain, vector): count for vector, count in vectors.items()})
        return written

    async def write(self, sentences: Iterable[Sentence], size: int, write: Callable[[Sentence], str]) -> list[bytes]:
        """The same without parsing."""

        def write_all() -> list[bytes]:
            return [write(sentence).encode() for sentence in paced(sentences)]

        return write_all() if size <= SHORT_CHARACTERS else await self._fast.turns.run(size, write_all)


def _chunks(sentences: Iterable[Sentence]) -> Iterator[list[Sentence]]:
    chunk, size = [], 0
    for sentence in sentences:
        chunk.append(sentence)
        size += len(sentence.words) or 1
        if size >= REQUEST_CHUNK_WORDS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _parse_around(model: Model, sentences: list[Sentence]) -> list[Tree]:
    has_arcs = any(has_column(sentence, HEAD) for sentence in sentences)
    return list(trees_of(*model.analyse(to_treebank(sentences), keep_tags=True, keep_arcs=has_arcs)))


def reply(served: Served, body: bytes, media_type: str = "application/json") -> Response:
    return Response(body, headers={MODEL_HEADER: quote(served.version, safe=":/@")}, media_type=media_type)
