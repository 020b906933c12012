"""Opens a model folder, and refuses one that is damaged."""

import json
from importlib.metadata import entry_points
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from pydantic import BaseModel, ValidationError

from arcsweep.annotation.seen import Seen
from arcsweep.enhanced import PLAIN_ENHANCER, Enhancer
from arcsweep.errors import InputError
from arcsweep.family import capabilities, load_parser
from arcsweep.files.hashes import file_hash
from arcsweep.files.integrity import DAMAGED, REMEDY, check_files, check_fit, naming_part
from arcsweep.files.paths import expanded
from arcsweep.forking import between_forks
from arcsweep.grammar import Grammar
from arcsweep.grammar.rules import TreeRules
from arcsweep.lexicon import NO_LEXICON, Lexicon
from arcsweep.model import Model
from arcsweep.model.advising import adviser_over
from arcsweep.model.extras import naming_what_to_install
from arcsweep.model.manifest import (
    ADVISER_FILE,
    ENHANCER_FILE,
    LEXICON_FILE,
    MANIFEST_FILE,
    PARSER_FOLDER,
    RULES_FILE,
    SEEN_FILE,
    TAGGER_FILE,
    TOKENISER_FILE,
    Manifest,
    vectors_file_name,
)
from arcsweep.model.upgrade import FORMAT, must_list_hashes
from arcsweep.tagger import Tagger
from arcsweep.tokeniser import Tokeniser
from arcsweep.tokeniser.advice import Heads
from arcsweep.vectors import Vectors

_STORES = "arcsweep.stores"  # The group of entry points that turn a URI into a folder, each named by its scheme.

SharedPart = TypeVar("SharedPart", Vectors, Tokeniser, Heads, Tagger, Lexicon)

# The parts that some loaded model holds, by their class and the hash of their file.
_parts_in_memory = WeakValueDictionary[tuple[type, str], Any]()


class _ManifestFormat(BaseModel):
    """The one key that the manifests of all releases have, later ones too."""

    format: int


@naming_what_to_install()
def load(path: str | PathLike[str], device: str = "cpu", lexicon: str | PathLike[str] | None = None) -> Model:
    """Open a model folder, and check its files against their hashes. Models share the large parts that are equal.

    Args:
        path: The folder. With the full Arcsweep installed, it may be a URI such as `models:/gum-ewt.email@champion`.
        device: Where to parse, such as `cuda`. A family that cannot parse on a GPU always uses the CPU.
        lexicon: A file of words with their analyses, which are added to the model's own.

    Raises:
        InputError: If the folder is missing, damaged, or in a newer format than this release reads, or if a line
            of the lexicon is bad.
    """
    if device != "cpu":
        from arcsweep.nn.devices import check_device

        check_device(device)
    folder = _folder_of(path)
    try:
        manifest = _read_manifest(folder)
        check_files(folder, manifest.files)
        model = _load_parts(folder, manifest, device)
    except DAMAGED as error:
        raise InputError(f"{folder} cannot be opened as a model folder: {str(error).rstrip('.')}.") from error
    return model if lexicon is None else model.with_lexicon(Lexicon.read(lexicon))


def _folder_of(path: str | PathLike[str]) -> Path:
    """Return the folder that a path names. A store that knows a URI's scheme finds that of a registered model."""
    scheme, is_uri, _ = str(path).partition(":/")
    for store in entry_points(group=_STORES, name=scheme) if is_uri else ():
        return Path(store.load()(str(path)))
    return expanded(path)


def _read_manifest(folder: Path) -> Manifest:
    """Read a folder's manifest. Its format is checked first, since a newer manifest may have other keys."""
    content = (folder / MANIFEST_FILE).read_bytes()
    try:
        version = _ManifestFormat.model_validate_json(content).format
        if version > FORMAT:
            raise InputError(f"its format, {version}, is newer than this release reads. Upgrade Arcsweep")
        manifest = Manifest.model_validate_json(content)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = ": ".join([*map(str, problem["loc"]), problem["msg"]])
        raise InputError(f"{MANIFEST_FILE} is damaged ({cause}). {REMEDY}") from None
    lists_hashes = manifest.vectors in manifest.files and TOKENISER_FILE in manifest.files
    if must_list_hashes(manifest) and not lists_hashes:
        raise InputError(f"{MANIFEST_FILE} is damaged (it lacks the hashes of the model's files). {REMEDY}")
    return manifest


@between_forks()
def _load_parts(folder: Path, manifest: Manifest, device: str) -> Model:
    """Read the parts of a model. The caller has checked every file that the manifest has a hash for."""
    vectors = _load_shared(Vectors, folder, manifest.vectors, manifest)
    is_unchecked = manifest.vectors not in manifest.files
    if is_unchecked and manifest.vectors != vectors_file_name(vectors):
        raise InputError(f"{manifest.vectors} does not have the hash in its name, so it is damaged. {REMEDY}")

    with naming_part(f"the folder {PARSER_FOLDER}"):
        parser = load_parser(manifest.family, folder / PARSER_FOLDER, vectors, device)
    tokeniser = _load_shared(Tokeniser, folder, TOKENISER_FILE, manifest)
    if ADVISER_FILE in manifest.files:
        heads = _load_shared(Heads, folder, ADVISER_FILE, manifest)
        tokeniser = tokeniser.advised_by(adviser_over(parser, heads, device))

    tagger = None
    if capabilities(manifest.family).needs_tags:
        tagger = _load_shared(Tagger, folder, TAGGER_FILE, manifest)
        check_fit(TAGGER_FILE, tagger.vector_dim, "the word vectors", vectors.dim)

    seen = None
    if (folder / SEEN_FILE).exists():
        with naming_part(SEEN_FILE):
            seen = Seen.model_validate_json((folder / SEEN_FILE).read_bytes())

    grammar = _load_grammar(folder, manifest)
    if grammar.lexicon:
        tokeniser = tokeniser.keeping_whole(grammar.lexicon.entries)
    return Model(manifest, vectors, tokeniser, tagger, parser, seen, grammar)


def _load_grammar(folder: Path, manifest: Manifest) -> Grammar:
    rules = None
    if RULES_FILE in manifest.files:
        with naming_part(RULES_FILE):
            rules = TreeRules.read(json.loads((folder / RULES_FILE).read_bytes()), RULES_FILE)
    lexicon = NO_LEXICON
    if LEXICON_FILE in manifest.files:
        lexicon = _load_shared(Lexicon, folder, LEXICON_FILE, manifest)
    enhancer = PLAIN_ENHANCER
    if ENHANCER_FILE in manifest.files:
        with naming_part(ENHANCER_FILE):
            enhancer = Enhancer.read(json.loads((folder / ENHANCER_FILE).read_bytes()), ENHANCER_FILE)
    return Grammar(rules, lexicon, enhancer)


def _load_shared(part_class: type[SharedPart], folder: Path, file_name: str, manifest: Manifest) -> SharedPart:
    """Return the one copy in memory of the part that this file holds. The file is read only if there is none yet."""
    key = (part_class, manifest.files.get(file_name) or file_hash(folder / file_name))
    part: SharedPart | None = _parts_in_memory.get(key)
    if part is None:
        with naming_part(file_name):
            # Another thread may load the same part meanwhile. The first copy to be stored wins.
            part = _parts_in_memory.setdefault(key, part_class.load(folder / file_name))
    return part
