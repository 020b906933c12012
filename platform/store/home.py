"""The home folder: what is where in it, and the corpora and vectors that its cache provides."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path

from arcsweep import tokeniser
from arcsweep.annotation.sentence import Sentence
from arcsweep.corpora import Corpus
from arcsweep.corpora.custom import read_described
from arcsweep.corpora.downloads import Store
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
    root: Path

    @classmethod
    def at(cls, path: Path) -> "Home":
        root = expanded(path).resolve()
        if root.exists() and not root.is_dir():
            raise InputError(f"the home {root} is a file. Name a folder with --home or ARCSWEEP_HOME.")
        if odd := re.search(r"\?|%[0-9A-Fa-f]{2}", str(root)):
            raise InputError(f"the home {root} has {odd[0]!r} in its path, which MLflow reads as a URL. Name another.")
        return cls(root)

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def database(self) -> Path:
        return self.root / "mlflow.db"

    @property
    def artifacts(self) -> Path:
        return self.root / "artifacts"

    def sweep(self, name: str) -> Path:
        return self.root / "sweeps" / name

    def storage(self, option: str | None, sweep: str) -> str:
        """Where a sweep keeps its checkpoints, given its --storage."""
        return f"{option.rstrip('/')}/{sweep}" if option else str(self.sweep(sweep))

    def shards(self, option: str | None) -> str:
        """Where sweeps with this --storage keep their shards of text. No sweep can have that folder's name."""
        return f"{option.rstrip('/')}/text.cache" if option else str(self.cache / "text")

    def store(self, data: Path | None, may_download: bool = True) -> Store:
        return Store(self.cache / "downloads", data and expanded(data), may_download)

    def vectors(self, name: str, store: Store, encoding: str = DEFAULT_ENCODING) -> Vectors:
        """Vectors by name or path. A text file is read once, then found in the cache by its hash."""
        if name in ("sample", "none"):
            return sample_vectors() if name == "sample" else Vectors.none()
        path, encoding = (store.fetch(GLOVE), DEFAULT_ENCODING) if name == "glove" else (Path(name), encoding)
        if path == STDIN or path.is_fifo():  # It can be read only once.
            return read_vectors(path, encoding)
        try:
            content = file_hash(path)
        except OSError as error:
            raise InputError(
                f"{path}: cannot be read: {error.strerror}. Give a vector file, `glove` or `none`."
            ) from None
        cached = self.cache / "vectors" / f"{digest(CACHE_FORMAT, content, encoding)}.safetensors"
        if not cached.exists():
            log.info("Reading the vectors in %s.", path)
            read_vectors(path, encoding).save(cached)
        return Vectors.load(cached)

    def tokeniser_file(self, sentences: list[Sentence]) -> Path:
        """A tokeniser learns from the spacing and the range lines, which the hash of the trees leaves out."""
        name = digest(CACHE_FORMAT, tokeniser.VERSION, list(map(str, sentences)))
        return self.cache / "tokenisers" / f"{name}.safetensors"


def read_corpus(name: str, store: Store, encoding: str = DEFAULT_ENCODING, unit: Unit = Unit.PASSAGE) -> Corpus:
    """A corpus by name, or by the path of its YAML file."""
    if name in NAMED_CORPORA:
        return sample_corpus() if name == "sample" else read_published(name, store)
    if treebanks := treebank_names(name):
        if len(treebanks) > 1:
            raise InputError("only a new sweep takes several treebanks. Name one.")
        return read_treebank(treebanks[0], store, unit)
    if Path(name).suffix.lower() not in (".yaml", ".yml"):
        raise InputError(
            f"{unknown_name('corpus', name, NAMED_CORPORA)} Or give ud:NAME, a .yaml file, or a treebank with --train."
        )
    return read_described(Path(name), encoding)
