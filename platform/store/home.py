"""The home folder: what is where in it, and the corpora and vectors that its cache provides."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from arcsweep import tokeniser
from arcsweep.annotation.sentence import Sentence
from arcsweep.corpora import Corpus
from arcsweep.corpora.custom import read_described
from arcsweep.corpora.downloads import Store
from arcsweep.corpora.piece_vectors import PIECE_DIM, PIECES, REVISION, EncoderFiles, make_piece_vectors
from arcsweep.corpora.published import CORPORA, GLOVE, read_published
from arcsweep.corpora.sample import sample_corpus, sample_vectors
from arcsweep.corpora.splits import Unit
from arcsweep.corpora.ud import read_treebank, treebank_names
from arcsweep.errors import InputError, unknown_name
from arcsweep.files.hashes import digest, file_hash
from arcsweep.files.paths import STDIN, expanded
from arcsweep.files.text import DEFAULT_ENCODING
from arcsweep.vectors import Vectors, read_vectors

CACHE_FORMAT = 1  # Part of every cached file's name. Raise it when a reader or the tagger changes its output.
NAMED_CORPORA = (*CORPORA, "sample")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Home:
    """The folder in which everything is stored, unless options say otherwise."""

    root: Path

    @classmethod
    def at(cls, path: Path) -> "Home":
        """Return the home at a path that a user gave, which need not exist yet."""
        root = expanded(path).resolve()
        if root.exists() and not root.is_dir():
            raise InputError(f"the home {root} is a file. Name a folder with --home or ARCSWEEP_HOME.")
        if url_syntax := re.search(r"\?|%[0-9A-Fa-f]{2}", str(root)):
            raise InputError(
                f"the home {root} has {url_syntax[0]!r} in its path, which MLflow reads as a URL. Name another."
            )
        return cls(root)

    @property
    def cache(self) -> Path:
        """The folder of files that can be made or fetched again."""
        return self.root / "cache"

    @property
    def database(self) -> Path:
        """MLflow's SQLite file."""
        return self.root / "mlflow.db"

    @property
    def artifacts(self) -> Path:
        """The folder of MLflow's files, among which are the registered models."""
        return self.root / "artifacts"

    @property
    def starts(self) -> Path:
        """The folder of the starting models that sweeps borrow."""
        return self.root / "starts"

    def sweep(self, name: str) -> Path:
        """Return the folder of a sweep's journal and result."""
        return self.root / "sweeps" / name

    def storage(self, option: str | None, sweep: str) -> str:
        """Return where a sweep keeps its checkpoints, given its --storage."""
        return f"{option.rstrip('/')}/{sweep}" if option else str(self.sweep(sweep))

    def shards(self, option: str | None) -> str:
        """Return where sweeps with this --storage keep their shards of text. No sweep can have that folder's name."""
        return f"{option.rstrip('/')}/text.cache" if option else str(self.cache / "text")

    def store(self, data: Path | None, may_download: bool = True) -> Store:
        """Return where published files are found: in the folder `data` of --data, or else among the downloads."""
        return Store(self.cache / "downloads", data and expanded(data), may_download)

    def vectors(
        self, name: str, store: Store, encoding: str = DEFAULT_ENCODING, training: Iterable[Sentence] = ()
    ) -> Vectors:
        """Return the vectors of this name or path. Each table is read or made once, and then found in the cache.

        Args:
            name: One of `NAMED_VECTORS`, or a file's path.
            store: Where published vectors are found, and whether anything may be downloaded.
            encoding: The encoding of a text file.
            training: The sentences for whose words the vectors `pieces` are made.
        """
        if name == "none":
            return Vectors.none()
        if name == "sample":
            return sample_vectors()
        if name == "glove":
            return self._cached_vectors(store.fetch(GLOVE), DEFAULT_ENCODING)
        if name == PIECES:
            return self._cached_piece_vectors(training, store.may_download)
        return self._cached_vectors(Path(name), encoding)

    def _cached_piece_vectors(self, training: Iterable[Sentence], may_download: bool) -> Vectors:
        forms = sorted({form for sentence in training for form in sentence.forms})
        cached = self.cache / "vectors" / f"{digest(CACHE_FORMAT, REVISION, PIECE_DIM, forms)}.safetensors"
        if not cached.exists():
            make_piece_vectors(EncoderFiles.fetch(may_download), forms).save(cached)
        return Vectors.load(cached)

    def _cached_vectors(self, path: Path, encoding: str) -> Vectors:
        if path == STDIN or path.is_fifo():  # It can be read only once.
            return read_vectors(path, encoding)
        try:
            content_hash = file_hash(path)
        except OSError as error:
            raise InputError(
                f"{path}: cannot be read: {error.strerror}. Give a vector file, `glove`, `pieces` or `none`."
            ) from None
        cached = self.cache / "vectors" / f"{digest(CACHE_FORMAT, content_hash, encoding)}.safetensors"
        if not cached.exists():
            log.info("Reading the vectors in %s.", path)
            read_vectors(path, encoding).save(cached)
        return Vectors.load(cached)

    def tokeniser_file(self, sentences: list[Sentence]) -> Path:
        """Return where the tokeniser that learns from these sentences is cached.

        It is named by their whole text. It learns from spacing and range lines, which the hash of the trees leaves out.
        """
        name = digest(CACHE_FORMAT, tokeniser.VERSION, list(map(str, sentences)))
        return self.cache / "tokenisers" / f"{name}.safetensors"


def read_corpus(
    name: str, store: Store, encoding: str = DEFAULT_ENCODING, unit: Unit = Unit.PASSAGE, detects_samples: bool = True
) -> Corpus:
    """Return the corpus of this name, or the one that the YAML file at this path describes.

    `unit` and `detects_samples` say how a UD treebank is split, as in `read_treebank`.
    """
    if name == "sample":
        return sample_corpus()
    if name in CORPORA:
        return read_published(name, store)
    if treebanks := treebank_names(name):
        if len(treebanks) > 1:
            raise InputError("only a new sweep takes several treebanks. Name one.")
        return read_treebank(treebanks[0], store, unit, detects_samples)
    if Path(name).suffix.lower() not in (".yaml", ".yml"):
        raise InputError(
            f"{unknown_name('corpus', name, NAMED_CORPORA)} Or give ud:NAME, a .yaml file, or a treebank with --train."
        )
    return read_described(Path(name), encoding)
