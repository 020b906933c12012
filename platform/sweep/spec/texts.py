"""What `--unlabelled` names. It is read through once to be checked and hashed, and none of it is held."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from arcsweep.corpora import Corpus
from arcsweep.corpora.downloads import Store
from arcsweep.corpora.licence_files import source_names
from arcsweep.corpora.licences import NOT_STATED
from arcsweep.corpora.names import match_domain
from arcsweep.corpora.published import CORPORA
from arcsweep.corpora.texts import TextPassage, files_in
from arcsweep.corpora.unlabelled import SHARD_WORDS, Sieve
from arcsweep.errors import InputError
from arcsweep.files.hashes import digest
from arcsweep.files.text import DEFAULT_ENCODING
from arcsweep.pipeline.inputs import InputFormat
from arcsweep.pipeline.text_passages import read_passages
from platform.sweep.spec.request import Request

OVERREAD = 4  # To find N new words, at most this many times N are read, and as many shards' worth more.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    path: Path
    input_format: InputFormat | None  # None if each file's is told from its opening lines.
    encoding: str
    licences: dict[str, str] = field(default_factory=dict)  # Only a published corpus's are known.

    def passages(self) -> Iterator[TextPassage]:
        is_empty = True
        for file in files_in(self.path):
            for passage in read_passages(file, self.input_format or self._layout_of(file), self.encoding):
                is_empty = False
                yield passage
        if is_empty:
            raise InputError(f"--unlabelled: {self.path} holds no text.")

    def _layout_of(self, file: Path) -> InputFormat:
        opening = next(read_passages(file, InputFormat.TEXT, self.encoding), None)
        return InputFormat.HORIZONTAL if opening and opening.looks_horizontal else InputFormat.TEXT


@dataclass(frozen=True)
class Texts:
    sources: list[Source]
    sieve: Sieve
    limit: int | None  # In words.
    digest: str = ""  # Of all that decides which sentences are labelled, but for the training sentences.
    words: int = 0  # Roughly.

    @classmethod
    def read(cls, store: Store, request: Request, corpus: Corpus) -> Self | None:
        """`corpus` has all its domains, so that the dev and test sentences of those not swept are kept out too."""
        swept, sources = corpus.narrowed(request.domain).domains, []
        for text in request.texts:
            if text.domain and match_domain(text.domain, corpus.domains) not in swept:
                log.info("Leaving out %s, because %s is not swept.", text.source, text.domain)
            elif text.source in CORPORA:
                files, licence = CORPORA[text.source]
                licences = {f"the words of {name}": terms for name, terms in licence.items()}
                sources.append(Source(store.fetch(files["train"]), InputFormat.CONLLU, DEFAULT_ENCODING, licences))
            else:
                path = Path(text.source)
                sources.append(Source(path, request.unlabelled_input, request.encoding))
        return cls(sources, Sieve.of(corpus), request.unlabelled_words)._surveyed() if sources else None

    @property
    def own_files(self) -> list[Path]:
        return [source.path for source in self.sources if not source.licences]

    @property
    def licences(self) -> dict[str, str]:
        published = {name: terms for source in self.sources for name, terms in source.licences.items()}
        return published | dict.fromkeys(source_names(self.own_files).values(), NOT_STATED)

    def passages(self) -> Iterator[TextPassage]:
        left = OVERREAD * (self.limit + SHARD_WORDS) if self.limit else math.inf
        for source in self.sources:
            for passage in source.passages():
                yield passage
                if (left := left - passage.words) <= 0:
                    return

    def _surveyed(self) -> Self:
        found, words = digest(self.sieve.held_out, self.limit), 0
        for passage in self.passages():
            found, words = digest(found, passage.content), words + passage.words
        return replace(self, digest=found, words=min(words, self.limit or words))
