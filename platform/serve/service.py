"""The work that the routes of one replica share: sending each request down its lane, and counting its words."""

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
from platform.serve.batching import RawText, RawTexts, ShortRequest
from platform.serve.catalogue import ModelCatalogue
from platform.serve.lanes import Lane
from platform.serve.served import Served
from platform.serve.turns import paced

MODEL_HEADER = "X-Arcsweep-Model"
SHORT_CHARACTERS = 2_000  # A request up to this size is batched with others. Longer ones take turns.
REQUEST_CHUNK_WORDS = 4_000  # How many words of a long request are parsed at a time.

# Such a function writes a sentence and its tree as part of a reply.
SentenceWriter = Callable[[Sentence, Tree], bytes]


class Service:
    """Parses the requests of one replica.

    Attributes:
        catalogue: The replica's models.
        word_counts: The number of words parsed since the metrics last took them, by domain and kind of vector.
    """

    def __init__(self, catalogue: ModelCatalogue) -> None:
        self.catalogue = catalogue
        self.word_counts: Counter[tuple[str, str]] = Counter()
        self._fast_lane = Lane(slow=False)
        self._slow_lane = Lane(slow=True)

    async def parse(
        self,
        served: Served,
        sentences: Iterable[Sentence],
        size: int,
        write: SentenceWriter,
        mapper: bool = True,
        keep: bool = False,
    ) -> list[bytes]:
        """Parse the sentences of one request.

        Args:
            served: The model to parse with.
            sentences: They are read lazily, so that reading a long request takes turns too.
            size: The number of characters that the sentences are read from.
            write: Writes each sentence with its tree.
            mapper: If false, unseen words get the unknown vector.
            keep: Whether to parse around the tags and arcs that the sentences have. Such a request is never batched,
                and neither is one of several texts.

        Returns:
            What `write` made of each sentence.
        """
        model = served.model if mapper else served.unmapped
        lane = self._slow_lane if served.is_slow else self._fast_lane
        output = _Output(write)
        with lane.place(size, leave_room=served.is_slow and self._has_fast_model()):
            if size <= SHORT_CHARACTERS and not (keep or isinstance(sentences, RawTexts)):
                given = sentences if isinstance(sentences, RawText) else list(sentences)
                output.add(*await lane.parse(ShortRequest(model, given, size)))
            else:
                await lane.turns.run(size, lambda: _parse_in_chunks(model, sentences, keep, output))
        for vector, count in output.vector_counts.items():
            self.word_counts[served.domain, vector] += count
        return output.written

    async def write(self, sentences: Iterable[Sentence], size: int, write: Callable[[Sentence], str]) -> list[bytes]:
        """Return what `write` makes of each sentence, without parsing. A request of a large `size` takes turns."""

        def write_all() -> list[bytes]:
            return [write(sentence).encode() for sentence in paced(sentences)]

        if size <= SHORT_CHARACTERS:
            return write_all()
        return await self._fast_lane.turns.run(size, write_all)

    def _has_fast_model(self) -> bool:
        return any(not served.is_slow for _, served in self.catalogue.listed())


def reply(served: Served, body: bytes, media_type: str = "application/json") -> Response:
    """Return a response whose header names the model that answered."""
    return Response(body, headers={MODEL_HEADER: quote(served.version, safe=":/@")}, media_type=media_type)


class _Output:
    """The sentences of one request that have been written so far, and how many words had each kind of vector."""

    def __init__(self, write: SentenceWriter) -> None:
        self._write = write
        self.written: list[bytes] = []
        self.vector_counts: Counter[str] = Counter()

    def add(self, sentences: list[Sentence], trees: list[Tree]) -> None:
        self.written.extend(map(self._write, sentences, trees))
        self.vector_counts.update(chain.from_iterable(tree.vectors for tree in trees))


def _parse_in_chunks(model: Model, sentences: Iterable[Sentence], keep: bool, output: _Output) -> None:
    """Parse a long request. Other requests may take their turns between its chunks."""
    for chunk in paced(_chunks(sentences)):
        trees = _parse_around(model, chunk) if keep else model.parse([sentence.forms for sentence in chunk])
        output.add(chunk, trees)


def _chunks(sentences: Iterable[Sentence]) -> Iterator[list[Sentence]]:
    chunk = []
    words = 0
    for sentence in sentences:
        chunk.append(sentence)
        words += len(sentence.words) or 1  # A run of sentences with no words must end a chunk too.
        if words >= REQUEST_CHUNK_WORDS:
            yield chunk
            chunk = []
            words = 0
    if chunk:
        yield chunk


def _parse_around(model: Model, sentences: list[Sentence]) -> list[Tree]:
    """Parse sentences, and keep the tags and arcs that they already have."""
    has_arcs = any(has_column(sentence, HEAD) for sentence in sentences)
    return list(trees_of(*model.analyse(to_treebank(sentences), keep_tags=True, keep_arcs=has_arcs)))
