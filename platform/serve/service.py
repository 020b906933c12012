"""What the routes of one replica share."""

from collections import Counter
from collections.abc import Callable, Iterable
from urllib.parse import quote

from starlette.responses import Response

from arcsweep.conllu import Sentence
from arcsweep.trees import Tree
from platform.serve.batching import Batcher
from platform.serve.catalogue import Catalogue, Served

MODEL_HEADER = "X-Arcsweep-Model"


class Service:
    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self.words: Counter[tuple[str, str]] = Counter()  # By domain and kind of vector, since metrics last took them.
        self._batcher = Batcher()

    async def parse(
        self,
        served: Served,
        sentences: Iterable[Sentence],
        write: Callable[[Sentence, Tree], bytes],
        mapper: bool = True,
    ) -> list[bytes]:
        """What `write` makes of each sentence and its tree."""
        written: list[bytes] = []
        async for chunk in self._batcher.parse(served.model if mapper else served.unmapped, sentences):
            written += [write(sentence, tree) for sentence, tree in chunk]
            vectors = [vector for _, tree in chunk for vector in tree.vectors]
            for vector in set(vectors):
                self.words[served.domain, vector] += vectors.count(vector)
        return written


def reply(served: Served, body: bytes, media_type: str = "application/json") -> Response:
    return Response(body, headers={MODEL_HEADER: quote(served.version, safe=":/@")}, media_type=media_type)
