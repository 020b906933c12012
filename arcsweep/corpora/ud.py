"""Any Universal Dependencies treebank by its name, such as `ud:French-Sequoia`."""

import logging
import re
import tarfile
from pathlib import Path, PurePosixPath

from arcsweep.conllu import Sentence, read_gold
from arcsweep.corpora import Corpus, language_in
from arcsweep.corpora.downloads import Published, Store, Unreachable
from arcsweep.corpora.licence_files import licence_of
from arcsweep.corpora.splits import Unit, hold_out
from arcsweep.errors import InputError
from arcsweep.files import replacing

PREFIX, RELEASE, DOMAIN = "ud:", "r2.16", "general"
ORIGIN = "https://github.com/UniversalDependencies"
_WANTED = re.compile(r"[\w-]+-ud-[\w-]+\.conllu|README\.(md|txt)|LICENSE\.txt")

log = logging.getLogger(__name__)


def treebank_names(corpus: str) -> list[str]:
    """Those in `ud:A,B,C`, or none if the corpus is of another kind. Each may have the `UD_` of its repository."""
    if not corpus.startswith(PREFIX):
        return []
    names = [name.strip().removeprefix(PREFIX).removeprefix("UD_") for name in corpus.split(",")]
    for name in names:
        if not re.fullmatch(r"[A-Za-z_]+-\w+", name, re.ASCII):
            raise InputError(f"{name[:64]!r} does not name a UD treebank. Write it as in ud:French-Sequoia.")
    return list(dict.fromkeys(names))


def fetch_treebank(name: str, store: Store) -> Path:
    """Its folder: in the data folder whatever the capitals, or else in the cache, downloaded if need be."""
    folder = f"UD_{name}"
    given = [path for place in ("ud/UD_*", "UD_*") for path in sorted(store.data.glob(place))] if store.data else []
    cached = store.cache / f"{folder}-{RELEASE}"
    if found := next((path for path in given if path.name.lower() == folder.lower()), cached.exists() and cached):
        return found
    archive = Published(f"{ORIGIN}/{folder}/archive/{RELEASE}/{cached.name}.tar.gz", None, (f"ud/{folder}",))
    try:
        _unpack(store.fetch(archive), cached)
    except Unreachable as error:
        advice = " Check the name's spelling, too." * store.may_download
        raise Unreachable(f"{error}{advice}", archive) from None
    finally:
        (store.cache / archive.name).unlink(missing_ok=True)
    return cached


def _unpack(path: Path, folder: Path) -> None:
    """Only the treebank's own files, which lie at the top of its repository."""
    with replacing(folder, shared=True) as partial:
        partial.mkdir()
        try:
            with tarfile.open(path) as archive:
                for member in archive:
                    inner = PurePosixPath(member.name).parts[1:]
                    is_wanted = member.isfile() and len(inner) == 1 and _WANTED.fullmatch(inner[0])
                    if is_wanted and (file := archive.extractfile(member)):
                        (partial / inner[0]).write_bytes(file.read())
        except (tarfile.TarError, EOFError) as error:
            raise InputError(f"the download {path.name} cannot be unpacked: {error}. Try again.") from None


def read_treebank(name: str, store: Store, unit: Unit = Unit.PASSAGE) -> Corpus:
    """A corpus with the one domain `general`. The sentences of a split that it lacks are taken from another."""
    folder = fetch_treebank(name, store)
    name, files = folder.name.removeprefix("UD_").removesuffix(f"-{RELEASE}"), sorted(folder.glob("*-ud-*.conllu"))

    def split(kind: str) -> list[Sentence]:
        """From its one file, or else from parts such as `train-a` and `train-b`."""
        whole, parts = ([file for file in files if file.match(f"*-ud-{kind}{end}.conllu")] for end in ("", "-*"))
        return [sentence for file in whole or parts for sentence in read_gold(file)]

    train, dev, test = map(split, ("train", "dev", "test"))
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
