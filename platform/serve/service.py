"""What the routes of one replica share."""

from collections import Counter
from collections.abc import Callable, Iterable
from urllib.parse import quote

from starlette.responses import Response

from arcsweep.conllu import Sentence
from arcsweep.trees import Tree
from platform.serve.batching import Batcher, chunks
from platform.serve.catalogue import Catalogue, Served
from platform.serve.turns import Turns, paced

MODEL_HEADER = "X-Arcsweep-Model"
SHORT_CHARACTERS = 2_000  # A request up to this size is batched with others. Longer ones take turns.


class Service:
    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self.words: Counter[tuple[str, str]] = Counter()  # By domain and kind of vector, since metrics last took them.
        self._batcher, self._turns = Batcher(), Turns()

    async def parse(
        self,
        served: Served,
        sentences: Iterable[Sentence],
        size: int,
        write: Callable[[Sentence, Tree], bytes],
        mapper: bool = True,
    ) -> list[bytes]:
        """What `write` makes of each sentence and its tree. The sentences are read lazily from `size` characters."""
        model, written, vectors = served.model if mapper else served.unmapped, list[bytes](), Counter[str]()

        def add(chunk: list[Sentence], trees: list[Tree]) -> None:
            for sentence, tree in zip(chunk, trees, strict=True):
                written.append(write(sentence, tree))
                vectors.update(tree.vectors)

        def parse_in_chunks() -> None:
            for chunk in paced(chunks(sentences)):
                add(chunk, model.parse([sentence.forms for sentence in chunk]))

        if size <= SHORT_CHARACTERS:
            whole = list(sentences)
            add(whole, await self._batcher.parse(model, whole))
        else:
            await self._turns.run(size, parse_in_chunks)
        self.words.update({(served.domain, vector): count for vector, count in vectors.items()})
        return written

    async def write(self, sentences: Iterable[Sentence], size: int, write: Callable[[Sentence], str]) -> list[bytes]:
        """The same without parsing."""

        def write_all() -> list[bytes]:
            return [write(sentence).encode() for sentence in paced(sentences)]

        return write_all() if size <= SHORT_CHARACTERS else await self._turns.run(size, write_all)


def reply(served: Served, body: bytes, media_type: str = "application/json") -> Response:
    return Response(body, headers={MODEL_HEADER: quote(served.version, safe=":/@")}, media_type=media_type)
