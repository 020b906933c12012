"""A model: everything that turns words into trees, kept in one folder."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, starmap
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from pydantic import BaseModel, ValidationError

from arcsweep.annotation.seen import Seen
from arcsweep.columns import MORPHOLOGY, Tree
from arcsweep.conllu import MAX_WORDS
from arcsweep.errors import InputError
from arcsweep.family import Arcs, Completing, Inflecting, Parser, capabilities, load_parser
from arcsweep.files.hashes import file_hash
from arcsweep.files.integrity import DAMAGED, REMEDY, check_files, check_fit, hash_files, naming_part
from arcsweep.files.paths import expanded
from arcsweep.files.writing import replacing
from arcsweep.forking import between_forks, each_between_forks
from arcsweep.model.calibration import UNCHANGED, Calibration, calibrate
from arcsweep.model.extras import naming_what_to_install
from arcsweep.model.text_trees import SyntheticTree, TextTree
from arcsweep.tagger import Tagger
from arcsweep.tokeniser import Tokeniser
from arcsweep.treebank import CHUNK_WORDS, Column, Treebank
from arcsweep.vectors import Vectors

FORMAT = 4
FIRST_FORMAT_WITH_HASHES = 4
MANIFEST_FILE = "manifest.json"
SEEN_FILE = "seen.json"
TAGGER_FILE = "tagger.safetensors"
TOKENISER_FILE = "tokeniser.safetensors"

Part = TypeVar("Part", Vectors, Tokeniser, Tagger)
_loaded = WeakValueDictionary[tuple[type, str], Any]()


class Manifest(BaseModel):
    """What a model is and where it came from."""

    format: int = FORMAT
    family: str
    config: dict[str, Any] = {}
    corpus: str = ""
    domain: str = ""
    language: str = ""  # Its code, such as `fr`.
    synthetic: bool = False
    data: dict[str, str] = {}  # Hashes of the training data, dev data and vectors.
    licences: dict[str, str] = {}
    scores: dict[str, dict[str, float]] = {}
    margins: dict[str, dict[str, float]] = {}  # Of the scores on dev and test, as `Tally.margins` gives them.
    parent: dict[str, str] = {}  # The model that it was fine-tuned from.
    calibration: Calibration = UNCHANGED
    vectors: str = ""  # The file that holds them, named by their hash.
    parts: dict[str, list[str]] = {}  # As `Model.parts`.
    files: dict[str, str] = {}  # The SHA-256 of each other file of the model, by its path within the folder.


class _Version(BaseModel):
    """The one key that the manifests of all releases have, later ones too."""

    format: int


def system_name(config: dict[str, Any]) -> str:
    """Such as `transition + knn`, from the config that a sweep puts in a manifest."""
    return " + ".join(filter(None, [config.get("system"), config.get("mapper", {}).get("method")]))


def parse_tagged(parser: Parser, bank: Treebank, keep_arcs: bool = False) -> tuple[Treebank, Arcs]:
    """Parse any number of tagged sentences. The parser sees the arcs that they have only if it is to keep them.

    Their lemmas and features are taken to be a tagger's, and stay unless the parser predicts its own.
    """
    given = (bank if keep_arcs else bank.without_arcs()).without_morphology()
    parse = parser.parse_around_arcs if keep_arcs and isinstance(parser, Completing) else parser.parse
    parts = list(each_between_forks(map(parse, given.chunks())))
    arcs = parts[0] if len(parts) == 1 else _joined(parts)
    upos, xpos = arcs.tags or (bank.upos, bank.xpos)
    morphology = {**bank.morphology, **arcs.morphology}
    return Treebank(bank.starts, bank.forms, upos, xpos, arcs.heads, arcs.labels, morphology), arcs


def _joined(parts: list[Arcs]) -> Arcs:
    tags = [part.tags for part in parts if part.tags]
    return Arcs(
        np.concatenate([part.heads for part in parts]),
        Column.join([part.labels for part in parts]),
        np.concatenate([part.confidence for part in parts]),
        Column.join([part.sources for part in parts]),
        (Column.join([upos for upos, _ in tags]), Column.join([xpos for _, xpos in tags])) if tags else None,
        {name: Column.join([part.morphology[name] for part in parts]) for name in parts[0].morphology},
    )


def trees_of(bank: Treebank, arcs: Arcs) -> Iterator[Tree]:
    columns: list[Any] = [bank.forms, bank.upos, bank.xpos, arcs.heads, arcs.labels, arcs.confidence, arcs.sources]
    columns += map(bank.column, MORPHOLOGY)
    spans = list(starmap(slice, pairwise(bank.starts.tolist())))
    return map(Tree, *(map(column.tolist().__getitem__, spans) for column in columns))


@dataclass(frozen=True)
class Model:
    manifest: Manifest
    vectors: Vectors
    tokeniser: Tokeniser
    tagger: Tagger | None  # None beside a parser that tags.
    parser: Parser
    seen: Seen | None = None  # Before format 3, models did not record it.

    @property
    def parts(self) -> dict[str, list[str]]:
        """Each part's name, and the columns of a `Tree` that it fills."""
        tags, arcs = ["upos", "xpos"], ["heads", "labels", "confidence", "vectors"]
        parts = {"tokeniser": ["words"]} | ({"tagger": tags + self.tagger.morphology_columns} if self.tagger else {})
        own = self.parser.morphology_columns if isinstance(self.parser, Inflecting) else []
        return parts | {"parser": [*tags * (not self.tagger), *own, *arcs]}

    @property
    def morphology_columns(self) -> list[str]:
        """Those of `lemmas` and `feats` that it predicts."""
        return [name for name in MORPHOLOGY if any(name in columns for columns in self.parts.values())]

    def without_morphology(self) -> "Model":
        """The same model, which leaves lemmas and features empty, and is a little faster."""
        parser = self.parser.without_morphology() if isinstance(self.parser, Inflecting) else self.parser
        return replace(self, tagger=self.tagger and self.tagger.without_morphology(), parser=parser)

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        """Tag and parse sentences, each a list of words. Several threads may call it at once."""
        chunks, size = [list[Sequence[str]]()], 0
        for number, words in enumerate(sentences, 1):
            if isinstance(words, str):
                raise InputError(f"sentence {number} is a string. Give each sentence as a list of words.")
            if len(words) > MAX_WORDS:
                raise InputError(f"sentence {number} has {len(words):,} words, and the limit is {MAX_WORDS:,}.")
            if size >= CHUNK_WORDS:
                chunks.append([])
                size = 0
            chunks[-1].append(words)
            size += len(words)
        return [tree for chunk in chunks for tree in self._parse_chunk(chunk)]

    @between_forks()
    def _parse_chunk(self, sentences: list[Sequence[str]]) -> list[Tree]:
        bank, arcs = self.analyse(Treebank.of_words([words for words in sentences if len(words)]))
        trees = trees_of(bank, arcs)
        if self.manifest.synthetic:
            trees = map(SyntheticTree.of, trees)
        return [next(trees) if len(words) else Tree([], [], [], [], [], [], []) for words in sentences]

    def parse_text(self, text: str) -> list[TextTree]:
        """Cut raw text into sentences and words, then tag and parse them."""
        return self.parse_texts([text])[0]

    def parse_texts(self, texts: Iterable[str]) -> list[list[TextTree]]:
        """What `parse_text` gives for each text. Short texts are much faster together."""
        if isinstance(texts, str):
            raise InputError("`parse_texts` takes a list of texts. Give one text to `parse_text`.")
        texts = list(texts)
        for number, text in enumerate(texts, 1):
            if not isinstance(text, str):
                raise InputError(f"text {number} is {text!r:.40}, which is not a string.")
        cut = list(self.tokeniser.segment_texts(texts))
        trees = iter(self.parse([sentence.forms for sentences in cut for sentence in sentences]))
        return [[TextTree.of(next(trees), sentence) for sentence in sentences] for sentences in cut]

    def analyse(self, bank: Treebank, keep_tags: bool = False, keep_arcs: bool = False) -> tuple[Treebank, Arcs]:
        """Tag and parse from the words alone, or fill in around the tags or arcs that `bank` has."""
        if keep_arcs and not capabilities(self.manifest.family).keeps_arcs:
            raise InputError(f"a {self.manifest.family} model cannot keep arcs. A compact or lowrank one can.")

        parsed, arcs = parse_tagged(self.parser, self.tag(bank, keep_tags, keep_arcs), keep_arcs)
        if keep_tags:
            parsed = replace(parsed, upos=bank.upos.filled(parsed.upos), xpos=bank.xpos.filled(parsed.xpos))
        return parsed, replace(arcs, confidence=calibrate(arcs.confidence, self.manifest.calibration))

    def tag(self, bank: Treebank, keep_tags: bool = False, keep_arcs: bool = False) -> Treebank:
        """The sentences as the parser is to meet them."""
        if self.tagger:
            return self.tagger.tag(bank, self.vectors, keep_tags)
        kept = ["upos", "xpos"] * keep_tags + ["heads", "labels"] * keep_arcs
        return replace(bank.words_alone(), **{name: getattr(bank, name) for name in kept})

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the model to a new folder."""
        vectors_file = _vectors_file(self.vectors)
        with replacing(expanded(folder)) as partial:
            (partial / "parser").mkdir(parents=True)
            self.parser.save(partial / "parser")
            self.tokeniser.save(partial / TOKENISER_FILE)
            if self.tagger:
                self.tagger.save(partial / TAGGER_FILE)
            if self.seen:
                (partial / SEEN_FILE).write_text(self.seen.model_dump_json(), encoding="utf-8")
            self.vectors.save(partial / vectors_file)
            facts = {"format": FORMAT, "vectors": vectors_file, "parts": self.parts, "files": hash_files(partial)}
            manifest = self.manifest.model_copy(update=facts)
            (partial / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")


def _vectors_file(vectors: Vectors) -> str:
    return f"vectors-{vectors.digest}.safetensors"


@naming_what_to_install()
def load(path: str | PathLike[str], device: str = "cpu") -> Model:
    """Open a model folder, and check its files against their hashes. Models share the large parts that are equal.

    A biaffine model parses on `device`, such as `cuda`. The others always parse on the CPU.
    """
    if device != "cpu":
        from arcsweep.nn.training import check_device  # It imports torch.

        check_device(device)
    folder = expanded(path)
    try:
        manifest = _read_manifest(folder)
        check_files(folder, manifest.files)
        return _load_parts(folder, manifest, device)
    except DAMAGED as error:
        raise InputError(f"{folder} cannot be opened as a model folder: {str(error).rstrip('.')}.") from error


def _read_manifest(folder: Path) -> Manifest:
    """The version is checked first, since a newer manifest may have other keys."""
    content = (folder / MANIFEST_FILE).read_bytes()
    try:
        version = _Version.model_validate_json(content).format
        if version > FORMAT:
            raise InputError(f"its format, {version}, is newer than this release reads. Upgrade Arcsweep")
        manifest = Manifest.model_validate_json(content)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = ": ".join([*map(str, problem["loc"]), problem["msg"]])
        raise InputError(f"{MANIFEST_FILE} is damaged ({cause}). {REMEDY}") from None
    if version >= FIRST_FORMAT_WITH_HASHES and not {manifest.vectors, TOKENISER_FILE} <= manifest.files.keys():
        raise InputError(f"{MANIFEST_FILE} is damaged (it lacks the hashes of the model's files). {REMEDY}")
    return manifest


@between_forks()
def _load_parts(folder: Path, manifest: Manifest, device: str) -> Model:
    """The files that the manifest has hashes for have been checked."""

    def shared(kind: type[Part], name: str) -> Part:
        """The one copy in memory of the part with this file's content."""
        key = kind, manifest.files.get(name) or file_hash(folder / name)
        with naming_part(name):
            part: Part = _loaded.get(key) or _loaded.setdefault(key, kind.load(folder / name))
        return part

    vectors = shared(Vectors, manifest.vectors)
    if manifest.format < FIRST_FORMAT_WITH_HASHES and manifest.vectors != _vectors_file(vectors):
        raise InputError(f"{manifest.vectors} does not have the hash in its name, so it is damaged. {REMEDY}")
    with naming_part("the folder parser"):
        parser = load_parser(manifest.family, folder / "parser", vectors, device)
    tokeniser = shared(Tokeniser, TOKENISER_FILE)
    tagger = shared(Tagger, TAGGER_FILE) if capabilities(manifest.family).needs_tags else None
    if tagger:
        check_fit(TAGGER_FILE, tagger.vector_dim, "the word vectors", vectors.dim)
    seen_file = folder / SEEN_FILE
    with naming_part(SEEN_FILE):
        seen = Seen.model_validate_json(seen_file.read_bytes()) if seen_file.exists() else None
    return Model(manifest, vectors, tokeniser, tagger, parser, seen)
