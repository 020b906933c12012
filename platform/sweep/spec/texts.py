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

# To find N new words, at most this many times N are read, and as many shards' worth more.
OVERREAD = 4

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TextSource:
    """One file or folder of unlabelled text."""

    path: Path
    # The layout of its files, or None if each file's is told from its opening lines.
    input_format: InputFormat | None
    encoding: str
    # Its licences by their sources. Only those of a published corpus are known.
    licences: dict[str, str] = field(default_factory=dict)

    @classmethod
    def published(cls, name: str, store: Store) -> Self:
        """Return the training split of a published corpus, of which only the words will be used."""
        files, licences = CORPORA[name]
        of_words = {f"the words of {source}": terms for source, terms in licences.items()}
        return cls(store.fetch(files["train"]), InputFormat.CONLLU, DEFAULT_ENCODING, of_words)

    def passages(self) -> Iterator[TextPassage]:
        """Yield the passages of each file in turn. Raise `InputError` if there are none."""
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
    """All of a sweep's unlabelled text."""

    sources: list[TextSource]
    # Keeps out the sentences that the corpus has, and repeated ones.
    sieve: Sieve
    # The most words to use, if `--unlabelled-words` sets a limit.
    limit: int | None
    # A hash of all that decides which sentences are labelled, but for the training sentences.
    digest: str = ""
    # Roughly the number of words that will be used.
    words: int = 0

    @classmethod
    def read(cls, store: Store, request: Request, corpus: Corpus) -> Self | None:
        """Check, hash and count the text for the domains that are swept. Return None if there is none.

        Args:
            store: Where a published corpus is found or downloaded to.
            request: The options.
            corpus: The corpus with all its domains, so that the dev and test sentences of those that are not swept
                are kept out too.
        """
        swept = corpus.narrowed(request.domain).domains
        sources = []
        for text in request.texts:
            if text.domain and match_domain(text.domain, corpus.domains) not in swept:
                log.info("Leaving out %s, because %s is not swept.", text.source, text.domain)
            elif text.source in CORPORA:
                sources.append(TextSource.published(text.source, store))
            else:
                sources.append(TextSource(Path(text.source), request.unlabelled_input, request.encoding))
        if not sources:
            return None
        return cls(sources, Sieve.of(corpus), request.unlabelled_words)._hashed_and_counted()

    @property
    def own_files(self) -> list[Path]:
        """The files and folders that are the user's, and not a published corpus's."""
        return [source.path for source in self.sources if not source.licences]

    @property
    def licences(self) -> dict[str, str]:
        """The licence of each source, before `--licence` is applied."""
        published = {name: terms for source in self.sources for name, terms in source.licences.items()}
        return published | dict.fromkeys(source_names(self.own_files).values(), NOT_STATED)

    def passages(self) -> Iterator[TextPassage]:
        """Yield the passages of each source in turn. With a limit, stop once `OVERREAD` allows no more."""
        words_left = OVERREAD * (self.limit + SHARD_WORDS) if self.limit else math.inf
        for source in self.sources:
            for passage in source.passages():
                yield passage
                words_left -= passage.words
                if words_left <= 0:
                    return

    def _hashed_and_counted(self) -> Self:
        running_hash = digest(self.sieve.held_out, self.limit)
        words = 0
        for passage in self.passages():
            running_hash = digest(running_hash, passage.content)
            words += passage.words
        return replace(self, digest=running_hash, words=min(words, self.limit or words))
