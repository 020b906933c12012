"""Any Universal Dependencies treebank by its name, such as `ud:French-Sequoia`, or `ud:French-Sequoia@2.17`."""

import logging
import re
import tarfile
from pathlib import Path, PurePosixPath

from arcsweep.annotation.sentence import Sentence
from arcsweep.conllu import read_gold
from arcsweep.corpora import Corpus
from arcsweep.corpora.downloads import Published, Store, Unreachable
from arcsweep.corpora.duplicates import wording
from arcsweep.corpora.licence_files import licence_of
from arcsweep.corpora.names import language_in
from arcsweep.corpora.splits import Unit, hold_out
from arcsweep.errors import InputError
from arcsweep.files.writing import replacing

PREFIX = "ud:"  # It opens the name of a corpus that is a UD treebank.
DEFAULT_RELEASE = "2.16"
DOMAIN = "general"  # The one domain of such a corpus.
ORIGIN = "https://github.com/UniversalDependencies"
# A training file is only a sample if it has fewer sentences than this, and the test file has so many times as many.
SAMPLE_SENTENCES = 100
TEST_SENTENCES_A_SAMPLED_ONE = 4
_TYPED_NAME = re.compile(r"(?P<treebank>[A-Za-z_]+-\w+)(@[rv]?(?P<release>\d{1,2}\.\d{1,2}))?", re.ASCII)
_WANTED_FILE = re.compile(r"[\w-]+-ud-[\w-]+\.conllu|README\.(md|txt)|LICENSE\.txt")

log = logging.getLogger(__name__)


def treebank_names(corpus: str) -> list[str]:
    """Return the names in `ud:A,B@2.17,C`, each with any release, or none for a corpus of another kind.

    A name may be written with its repository's `UD_`, and a release as `r2.17` or `v2.17`.
    """
    if not corpus.startswith(PREFIX):
        return []
    names = []
    for listed in corpus.split(","):
        typed = listed.strip().removeprefix(PREFIX).removeprefix("UD_")
        match = _TYPED_NAME.fullmatch(typed)
        if not match:
            raise InputError(
                f"{typed[:64]!r} does not name a UD treebank. "
                "Write it as in ud:French-Sequoia, or with a release as in ud:French-Sequoia@2.17."
            )
        names.append(f"{match['treebank']}@{match['release']}" if match["release"] else match["treebank"])
    return list(dict.fromkeys(names))


def without_release(name: str) -> str:
    """Return `French-Sequoia` for `French-Sequoia@2.17`. A name that has no release is returned as it is."""
    return name.partition("@")[0]


def fetch_treebank(name: str, store: Store) -> Path:
    """Return a treebank's folder: in the data folder, whatever its capitals, or else downloaded into the cache.

    A treebank's files do not say which release they are. So if `name` has a release, only a path that has it will do.
    """
    treebank, _, asked_release = name.partition("@")
    release = asked_release or DEFAULT_RELEASE
    repository = f"UD_{treebank}"
    of_any_release = _in_data_folder(store, repository)
    if of_any_release and not asked_release:
        return of_any_release
    if of_that_release := _release_in_data_folder(store, repository, release):
        return of_that_release
    tagged = f"{repository}-r{release}"
    if of_any_release:
        log.warning(
            "%s is not used, since nothing shows that it is release %s. If it is, name it %s.",
            of_any_release,
            release,
            tagged,
        )
    cached = store.cache / tagged
    if cached.exists():
        return cached

    place = f"ud/{tagged if asked_release else repository}"
    archive = Published(f"{ORIGIN}/{repository}/archive/r{release}/{tagged}.tar.gz", None, (place,))
    try:
        _unpack(store.fetch(archive), cached)
    except Unreachable as error:
        advice = f" Check the name's spelling too, and that release {release} has it." if store.may_download else ""
        raise Unreachable(f"{error}{advice}", archive) from None
    finally:
        (store.cache / archive.name).unlink(missing_ok=True)
    return cached


def _in_data_folder(store: Store, folder: str, parents: tuple[str, ...] = ("ud", ".")) -> Path | None:
    """Return the folder of this name, whatever its capitals, that lies in one of the data folder's `parents`."""
    paths = store.in_data_folder(tuple(f"{parent}/UD_*" for parent in parents))
    return next((path for path in paths if path.name.lower() == folder.lower()), None)


def _release_in_data_folder(store: Store, repository: str, release: str) -> Path | None:
    """Return a folder that is named as the treebank's own archive of a release unpacks, or as UD's whole one does."""
    whole_release = f"ud-treebanks-v{release}"
    parents: tuple[str, ...] = (f"ud/{whole_release}", whole_release)
    if store.data and store.data.resolve().name == whole_release:
        parents = (".",)
    return _in_data_folder(store, f"{repository}-r{release}") or _in_data_folder(store, repository, parents)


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


def read_treebank(name: str, store: Store, unit: Unit = Unit.PASSAGE, detects_samples: bool = True) -> Corpus:
    """Read a treebank as a corpus with the one domain `general`.

    Args:
        name: The treebank's name, such as `French-Sequoia` or `French-Sequoia@2.17`. The corpus takes the capitals of
            its folder, and has no release in its name.
        store: Where to find it, or to download it to.
        unit: What is held out whole, if the treebank lacks a split and its sentences must be taken from another.
        detects_samples: Whether the test file is split if the training file is only a sample.
    """
    folder = fetch_treebank(name, store)
    name = re.sub(r"-r\d+\.\d+$", "", folder.name.removeprefix("UD_"))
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
    elif detects_samples and not dev and _is_sample(train, test):
        log.warning(
            "%s has only a sample of %d sentences for training, beside a test file of %d. So the test file is split "
            "here, and the sample joins its training part. Its scores compare with no published ones.",
            name,
            len(train),
            len(test),
        )
        in_test_file = set(map(wording, test))
        sample = [sentence for sentence in train if wording(sentence) not in in_test_file]
        train, dev, test = hold_out(test, folder, unit, sets=2)
        train = [*sample, *train]
        undivided = [*train, *dev]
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


def _is_sample(train: list[Sentence], test: list[Sentence]) -> bool:
    """Return whether a training file is only there to show the annotation, as UD has it for small treebanks."""
    return len(train) < SAMPLE_SENTENCES and len(test) >= TEST_SENTENCES_A_SAMPLED_ONE * len(train)


def _read_split(files: list[Path], split: str) -> list[Sentence]:
    """Read a split from its one file, or else from parts such as `train-a` and `train-b`."""
    whole = [file for file in files if file.match(f"*-ud-{split}.conllu")]
    parts = [file for file in files if file.match(f"*-ud-{split}-*.conllu")]
    return [sentence for file in whole or parts for sentence in read_gold(file)]
