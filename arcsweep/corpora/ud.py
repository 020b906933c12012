"""Any Universal Dependencies treebank by its name, such as `ud:French-Sequoia`."""

import logging
import re
import tarfile
from pathlib import Path, PurePosixPath

from arcsweep.annotation.sentence import Sentence
from arcsweep.conllu import read_gold
from arcsweep.corpora import Corpus
from arcsweep.corpora.downloads import Published, Store, Unreachable
from arcsweep.corpora.licence_files import licence_of
from arcsweep.corpora.names import language_in
from arcsweep.corpora.splits import Unit, hold_out
from arcsweep.errors import InputError
from arcsweep.files.writing import replacing

PREFIX = "ud:"  # It opens the name of a corpus that is a UD treebank.
RELEASE = "r2.16"
DOMAIN = "general"  # The one domain of such a corpus.
ORIGIN = "https://github.com/UniversalDependencies"
_WANTED_FILE = re.compile(r"[\w-]+-ud-[\w-]+\.conllu|README\.(md|txt)|LICENSE\.txt")

log = logging.getLogger(__name__)


def treebank_names(corpus: str) -> list[str]:
    """Return the names in `ud:A,B,C`, or none for a corpus of another kind. A name may have its repository's `UD_`."""
    if not corpus.startswith(PREFIX):
        return []
    names = [name.strip().removeprefix(PREFIX).removeprefix("UD_") for name in corpus.split(",")]
    for name in names:
        if not re.fullmatch(r"[A-Za-z_]+-\w+", name, re.ASCII):
            raise InputError(f"{name[:64]!r} does not name a UD treebank. Write it as in ud:French-Sequoia.")
    return list(dict.fromkeys(names))


def fetch_treebank(name: str, store: Store) -> Path:
    """Return a treebank's folder: in the data folder, whatever its capitals, or else downloaded into the cache."""
    repository = f"UD_{name}"
    for path in store.in_data_folder(("ud/UD_*", "UD_*")):
        if path.name.lower() == repository.lower():
            return path
    cached = store.cache / f"{repository}-{RELEASE}"
    if cached.exists():
        return cached

    archive = Published(f"{ORIGIN}/{repository}/archive/{RELEASE}/{cached.name}.tar.gz", None, (f"ud/{repository}",))
    try:
        _unpack(store.fetch(archive), cached)
    except Unreachable as error:
        advice = " Check the name's spelling, too." if store.may_download else ""
        raise Unreachable(f"{error}{advice}", archive) from None
    finally:
        (store.cache / archive.name).unlink(missing_ok=True)
    return cached


def _unpack(path: Path, folder: Path) -> None:
    """Copy a treebank's own files out of the archive of its repository, at whose top they lie."""
    with replacing(folder, shared=True) as partial:
        partial.mkdir()
        try:
            with tarfile.open(path) as archive:
                for member in archive:
                    parts = PurePosixPath(member.name).parts  # The first part is the repository's folder.
                    is_wanted = member.isfile() and len(parts) == 2 and _WANTED_FILE.fullmatch(parts[1])
                    file = archive.extractfile(member) if is_wanted else None
                    if file:
                        (partial / parts[1]).write_bytes(file.read())
        except (tarfile.TarError, EOFError) as error:
            raise InputError(f"the download {path.name} cannot be unpacked: {error}. Try again.") from None


def read_treebank(name: str, store: Store, unit: Unit = Unit.PASSAGE) -> Corpus:
    """Read a treebank as a corpus with the one domain `general`.

    Args:
        name: The treebank's name, such as `French-Sequoia`. The corpus takes the capitals of its folder.
        store: Where to find it, or to download it to.
        unit: What is held out whole, if the treebank lacks a split and its sentences must be taken from another.
    """
    folder = fetch_treebank(name, store)
    name = folder.name.removeprefix("UD_").removesuffix(f"-{RELEASE}")
    files = sorted(folder.glob("*-ud-*.conllu"))
    train = _read_split(files, "train")
    dev = _read_split(files, "dev")
    test = _read_split(files, "test")
    if not (train or dev or test):
        raise InputError(f"{folder} has no file named like fr_sequoia-ud-train.conllu. Unpack the treebank there.")

    undivided = []
    if not (train or dev):
        train, dev, test = hold_out(test, folder, unit, sets=2)
        undivided = [*train, *dev]
        log.warning("%s has only a test file, which is split here. Its scores compare with no published ones.", name)
    elif not (train and dev):
        log.info("%s has no %s file, so one file serves for both.", name, "dev" if train else "training")
        undivided = train or dev
        train, dev = hold_out(undivided, folder, unit)

    language = language_in(files[0].name)
    return Corpus(
        name=name,
        train=train,
        dev={DOMAIN: dev},
        test={DOMAIN: test} if test else {},
        licences={f"UD {name.replace('-', ' ')}": licence_of(folder)},
        vectors="glove" if language == "en" else None,
        language=language,
        undivided=undivided,
    )


def _read_split(files: list[Path], split: str) -> list[Sentence]:
    """Read a split from its one file, or else from parts such as `train-a` and `train-b`."""
    whole = [file for file in files if file.match(f"*-ud-{split}.conllu")]
    parts = [file for file in files if file.match(f"*-ud-{split}-*.conllu")]
    return [sentence for file in whole or parts for sentence in read_gold(file)]
