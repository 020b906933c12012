"""A model: everything that turns words into trees, kept in one folder."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from unicodedata import normalize

from arcsweep.annotation.blocks import MAX_WORDS
from arcsweep.annotation.plain import plain_form
from arcsweep.annotation.seen import Seen
from arcsweep.columns import MORPHOLOGY, Tree
from arcsweep.enhanced.basic import BasicTree
from arcsweep.errors import InputError
from arcsweep.family import Arcs, Inflecting, Parser, any_of_families_with, capabilities, most_demanding
from arcsweep.files.paths import expanded
from arcsweep.forking import between_forks
from arcsweep.grammar import NO_GRAMMAR, Grammar
from arcsweep.lexicon import Lexicon
from arcsweep.model.arcs import Annotator, trees_of
from arcsweep.model.calibration import calibrate
from arcsweep.model.manifest import Manifest
from arcsweep.model.saving import save_model
from arcsweep.model.text_trees import SyntheticTree, TextTree
from arcsweep.parsers.classes import Classifying
from arcsweep.parsers.ensemble.parser import EnsembleParser
from arcsweep.tagger import Tagger
from arcsweep.tokeniser import Tokeniser
from arcsweep.treebank import CHUNK_WORDS, Column, Treebank
from arcsweep.vectors import Vectors


@dataclass(frozen=True)
class Model:
    """A tokeniser, a tagger and a parser that work together. `arcsweep.load` opens a saved one."""

    manifest: Manifest
    vectors: Vectors
    tokeniser: Tokeniser
    tagger: Tagger | None  # None if the parser tags words itself.
    parser: Parser
    seen: Seen | None = None  # The sentences that it learnt from, if it has a record of them.
    grammar: Grammar = NO_GRAMMAR

    @property
    def annotator(self) -> Annotator:
        """The parts that turn words into trees."""
        return Annotator(self.parser, self.grammar, self.tagger, self.vectors)

    @property
    def network_family(self) -> str:
        """The model's family, or an ensemble's most demanding. It tells whether an encoder or a GPU is used."""
        return most_demanding(self.parser.families) if isinstance(self.parser, EnsembleParser) else self.manifest.family

    @property
    def records_words(self) -> bool:
        """Whether it has a record of every word in its annotated training sentences."""
        return bool(self.seen and self.seen.words)

    @property
    def parts(self) -> dict[str, list[str]]:
        """Each part's name, and the columns of a `Tree` that it fills."""
        parts = {"tokeniser": ["words"]}
        parser_columns = []
        if self.tagger:
            parts["tagger"] = ["upos", "xpos", *self.tagger.morphology_columns]
        else:
            parser_columns += ["upos", "xpos"]
        if isinstance(self.parser, Inflecting):
            parser_columns += self.parser.morphology_columns
        parts["parser"] = [*parser_columns, "heads", "labels", "confidence", "vectors"]
        return parts

    @property
    def morphology_columns(self) -> list[str]:
        """The columns that it predicts, out of `lemmas` and `feats`."""
        filled = {name for columns in self.parts.values() for name in columns}
        return [name for name in MORPHOLOGY if name in filled]

    def without_morphology(self) -> "Model":
        """Return the same model, which leaves lemmas and features empty, and is a little faster."""
        tagger = self.tagger.without_morphology() if self.tagger else None
        parser = self.parser.without_morphology() if isinstance(self.parser, Inflecting) else self.parser
        return replace(self, tagger=tagger, parser=parser, grammar=self.grammar.without_morphology())

    def with_lexicon(self, lexicon: Lexicon) -> "Model":
        """Return the same model with more words in its lexicon. A word that it had gets only the new analyses.

        Raises:
            InputError: If the lexicon has a UPOS that is neither UD's nor the model's.
        """
        if not lexicon:
            return self
        if self.tagger:
            lexicon.check_tags(self.tagger.upos)
        elif isinstance(self.parser, Classifying):
            lexicon.check_tags(self.parser.classes.upos)
        grammar = replace(self.grammar, lexicon=self.grammar.lexicon.updated(lexicon))
        return replace(self, grammar=grammar, tokeniser=self.tokeniser.keeping_whole(grammar.lexicon.entries))

    def parse(self, sentences: Sequence[Sequence[str]], *, enhanced: bool = False) -> list[Tree]:
        """Tag and parse sentences. Several threads may call this at once.

        Args:
            sentences: Each is a list of at most `MAX_WORDS` words.
            enhanced: Whether each tree's `deps` gets the enhanced graph.

        Returns:
            A tree for each sentence. That of a sentence with no words is empty.
        """
        chunks = list(_checked_chunks(sentences))
        trees = [tree for chunk in chunks for tree in self._parse_chunk(chunk)]
        return [self.enhance(tree) for tree in trees] if enhanced else trees

    def enhance(self, tree: Tree) -> Tree:
        """Return a tree with its enhanced graph in `deps`."""
        basic = BasicTree(tree.words, tree.lemmas, tree.upos, tree.feats, tree.heads, tree.labels)
        return replace(tree, deps=self.grammar.enhancer.graph(basic))

    @between_forks()
    def _parse_chunk(self, sentences: list[Sequence[str]]) -> list[Tree]:
        bank, arcs = self.analyse(Treebank.of_words([words for words in sentences if len(words)]))
        trees = trees_of(bank, arcs)
        if self.manifest.synthetic:
            trees = map(SyntheticTree.of, trees)
        return [next(trees) if len(words) else Tree([], [], [], [], [], [], []) for words in sentences]

    def parse_text(self, text: str, *, enhanced: bool = False) -> list[TextTree]:
        """Cut raw text into sentences and words, and return a tree for each sentence."""
        return self.parse_texts([text], enhanced=enhanced)[0]

    def parse_texts(self, texts: Iterable[str], *, enhanced: bool = False) -> list[list[TextTree]]:
        """Return what `parse_text` gives for each text. Short texts are much faster together."""
        if isinstance(texts, str):
            raise InputError("`parse_texts` takes a list of texts. Give one text to `parse_text`.")
        texts = list(texts)
        for number, text in enumerate(texts, 1):
            if not isinstance(text, str):
                raise InputError(f"text {number} is {text!r:.40}, which is not a string.")
        segmented = list(self.tokeniser.segment_texts(texts))
        forms = [sentence.forms for sentences in segmented for sentence in sentences]
        trees = iter(self.parse(forms, enhanced=enhanced))
        return [[TextTree.of(next(trees), sentence) for sentence in sentences] for sentences in segmented]

    def analyse(self, bank: Treebank, keep_tags: bool = False, keep_arcs: bool = False) -> tuple[Treebank, Arcs]:
        """Tag and parse from the words alone, or fill in around the annotation that the sentences have.

        Args:
            bank: The sentences.
            keep_tags: Whether the UPOS and XPOS in `bank` stay, wherever they are not `_`.
            keep_arcs: Whether the heads and labels in `bank` stay. The model's family must be able to keep arcs.

        Returns:
            The annotated sentences, and the parser's output with its confidences calibrated.
        """
        if keep_arcs and not capabilities(self.manifest.family).keeps_arcs:
            others = any_of_families_with("keeps_arcs")
            raise InputError(f"a {self.manifest.family} model cannot keep arcs. A {others} one can.")

        parsed, arcs = self.annotator.annotate(_with_plain_forms(bank), keep_tags, keep_arcs)
        calibrated = replace(arcs, confidence=calibrate(arcs.confidence, self.manifest.calibration))
        return replace(parsed, forms=bank.forms), calibrated

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the model to a new folder."""
        save_model(self, expanded(folder))


def _with_plain_forms(bank: Treebank) -> Treebank:
    """Return the sentences with each word as it would be typed plainly, and with its accents composed."""
    forms = bank.forms.values
    plain = [form if form.isascii() else normalize("NFC", plain_form(form)) for form in forms]
    return bank if plain == forms else replace(bank, forms=Column.of(plain).take(bank.forms.codes))


def _checked_chunks(sentences: Sequence[Sequence[str]]) -> Iterator[list[Sequence[str]]]:
    """Group a caller's sentences into chunks of about `CHUNK_WORDS` words, and refuse any that cannot be parsed."""
    chunk: list[Sequence[str]] = []
    chunk_words = 0
    for number, words in enumerate(sentences, 1):
        if isinstance(words, str):
            raise InputError(f"sentence {number} is a string. Give each sentence as a list of words.")
        if len(words) > MAX_WORDS:
            raise InputError(f"sentence {number} has {len(words):,} words, and the limit is {MAX_WORDS:,}.")
        if chunk_words >= CHUNK_WORDS:
            yield chunk
            chunk = []
            chunk_words = 0
        chunk.append(words)
        chunk_words += len(words)
    yield chunk
