"""A model as a component of a spaCy pipeline, and its tokeniser as the pipeline's. spaCy finds both by entry points."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.parts_of_speech import IDS as UPOS_TAGS
from spacy.scorer import Scorer
from spacy.tokens import Doc, Span, Token
from spacy.training import Example
from spacy.util import filter_spans, minibatch, registry

from arcsweep.annotation.sentence import Sentence
from arcsweep.columns import Tree
from arcsweep.files.integrity import check_files, hash_files, naming_part
from arcsweep.files.stored import Stored
from arcsweep.model import Model
from arcsweep.model.loading import load
from arcsweep.model.manifest import TOKENISER_FILE
from arcsweep.pipeline.spacy_storage import Holder
from arcsweep.tokeniser import Tokeniser, word_offsets

_NOMINALS = {"NOUN", "PROPN", "PRON"}
_BEFORE = {"det", "amod", "nummod", "compound", "clf", "flat", "nmod:poss", "nmod:desc"}  # Within a noun chunk.
_AFTER = _BEFORE | {"fixed", "goeswith"}
_HASHES_FILE = "hashes.json"

Words = tuple[int, list[str]]  # A token's index in its `Doc`, and the words that it stands for.


@Language.factory(  # type: ignore[untyped-decorator]
    "arcsweep",
    default_config={"device": "cpu"},
    assigns=[
        *(f"token.{name}" for name in ("pos", "tag", "lemma", "morph", "head", "dep", "is_sent_start")),
        "doc.sents",
    ],
    default_score_weights={
        **dict.fromkeys(["dep_uas", "dep_las"], 0.25),
        **dict.fromkeys(["pos_acc", "tag_acc", "morph_acc", "lemma_acc", "sents_f"], 0.1),
        **dict.fromkeys(["dep_las_per_type", "morph_per_feat", "sents_p", "sents_r"]),
    },
)
def make_component(nlp: Language, name: str, model: str, device: str) -> "Component":
    """`model` is an exported folder."""
    nlp.vocab.get_noun_chunks = noun_chunks  # For documents that are read back from bytes, as other processes' are.
    return Component(model, device)


def make_tokenizer(model: str) -> Callable[[Language], "Tokenizer"]:
    return lambda nlp: Tokenizer(nlp.vocab, model)


class _Hashes(Stored, frozen=True):
    """Those of a saved tokenizer's files."""

    files: dict[str, str]


class Tokenizer(Holder[Tokeniser]):
    """A `Doc` must spell its text, so a contraction whose words do not, such as French `du`, is one token."""

    def __init__(self, vocab: Any, model: str) -> None:
        self.vocab = vocab
        super().__init__(lambda: load(model).tokeniser)

    def write(self, folder: Path) -> None:
        self.held.save(folder / TOKENISER_FILE)
        (folder / _HASHES_FILE).write_text(_Hashes(files=hash_files(folder)).model_dump_json(), encoding="utf-8")

    def read(self, folder: Path) -> Tokeniser:
        with naming_part(f"the tokenizer in {folder}"):
            hashes = _Hashes.read(json.loads((folder / _HASHES_FILE).read_bytes()), folder / _HASHES_FILE)
            check_files(folder, hashes.files)
            return Tokeniser.load(folder / TOKENISER_FILE)

    def score(self, examples: Iterable[Example], **settings: Any) -> dict[str, Any]:
        """For `nlp.evaluate`."""
        return dict(Scorer.score_tokenization(examples, **settings))

    def __call__(self, text: str) -> Doc:
        words, spaces, done = list[str](), list[bool](), 0
        spans = dict.fromkeys(span for sentence in self.held.segment([text]) for span in word_offsets(sentence))
        for start, end in [*spans, (len(text), len(text))]:
            if words and text.startswith(" ", done, start):
                spaces[-1], done = True, done + 1
            for word in filter(None, (text[done:start], text[start:end])):  # Any other space is a token in spaCy.
                words.append(word)
                spaces.append(False)
            done = end
        return Doc(self.vocab, words, spaces)


class Component(Holder[Model]):
    """Tags and parses the tokens that a `Doc` has.

    It must have no attribute `model`. spaCy takes that for a Thinc network, and reads it before the saved files come.
    """

    def __init__(self, model: str, device: str = "cpu") -> None:
        self._device = device
        super().__init__(lambda: load(model, device))

    def write(self, folder: Path) -> None:
        self.held.save(folder)

    def read(self, folder: Path) -> Model:
        return load(folder, self._device)

    @property
    def labels(self) -> tuple[str, ...]:
        """The dependency labels that it can give. A family lists its own in `classes`, if it has that attribute."""
        if self.is_empty:  # spaCy asks for them while it reads a saved pipeline, before this part's turn.
            return ()
        classes = getattr(self.held.parser, "classes", None)
        below_root = classes.labels[classes.root_labels :] if classes else []
        return tuple(sorted({"ROOT", "dep", *below_root}))

    def score(self, examples: Iterable[Example], **settings: Any) -> dict[str, Any]:
        """For `nlp.evaluate`: what the model predicts, by the scorers of the components that this one replaces."""
        examples = list(examples)
        scores = Scorer.score_token_attr(examples, "pos", **settings)
        replaced = ["parser", "tagger"]
        if "feats" in self.held.morphology_columns:
            replaced.append("morphologizer")
        if "lemmas" in self.held.morphology_columns:
            replaced.append("lemmatizer")
        for name in replaced:
            scorer = registry.get("scorers", f"spacy.{name}_scorer.v1")()
            scores |= scorer(examples, **settings)
        return dict(scores)

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 256) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            cut = self.held.tokeniser.segment_texts(doc.text for doc in batch)
            sentences = list(map(_sentences, batch, cut))
            words = [[word for _, own in sentence for word in own] for some in sentences for sentence in some]
            trees = iter(self.held.parse(words))
            for doc, some in zip(batch, sentences, strict=True):
                self._fill(doc, some, islice(trees, len(some)))
                yield doc

    def _fill(self, doc: Doc, sentences: list[list[Words]], trees: Iterable[Tree]) -> None:
        """A token of spaces depends on the word before it, or else on the first."""
        doc.noun_chunks_iterator = noun_chunks
        if not len(doc):
            return
        rows = {index: row for pair in zip(sentences, trees, strict=True) for index, row in _annotation(*pair)}
        host, add, table = min(rows, default=0), doc.vocab.strings.add, []
        for index in range(len(doc)):
            host = index if index in rows else host
            head, label, upos, xpos, lemma, feats = rows.get(index) or (
                host,
                "dep",
                "SPACE",
                "_SP",
                doc[index].text,
                "_",
            )
            tags = UPOS_TAGS.get(upos, 0), add("" if xpos == "_" else xpos), add(lemma), doc.vocab.morphology.add(feats)
            table.append(((head - index) % 2**64, add("ROOT" if head == index else label), *tags))
        predicted = [True] * 4 + [name in self.held.morphology_columns for name in ("lemmas", "feats")]
        names = np.array(["HEAD", "DEP", "POS", "TAG", "LEMMA", "MORPH"])[predicted].tolist()
        doc.from_array(names, np.array(table, np.uint64)[:, predicted])


def _sentences(doc: Doc, cut: list[Sentence]) -> list[list[Words]]:
    """The tokens that are not spaces. The tokeniser's `cut` decides where no earlier component set a boundary."""
    words, firsts = dict[tuple[int, int], list[str]](), set[int]()
    for sentence in cut:
        offsets = word_offsets(sentence)
        firsts.add(offsets[0][0])
        for span, form in zip(offsets, sentence.forms, strict=True):
            words.setdefault(span, []).append(form)
    sentences, is_due = list[list[Words]](), True
    for token in doc:
        is_due |= token.idx in firsts if token.is_sent_start is None else token.is_sent_start
        if not token.is_space:
            if is_due:
                sentences.append([])
            sentences[-1].append((token.i, words.get((token.idx, token.idx + len(token))) or [token.text]))
            is_due = False
    return sentences


def _annotation(sentence: list[Words], tree: Tree) -> Iterator[tuple[int, tuple[int, str, str, str, str, str]]]:
    """Each token's head, label, tags, lemma and features. Of several words, it has those of the nearest to the root."""
    owners, first = [index for index, words in sentence for _ in words], 0

    def depth(word: int) -> int:
        steps = 0
        while head := tree.heads[word]:
            word, steps = head - 1, steps + 1
        return steps

    for index, words in sentence:
        top = min(range(first, first + len(words)), key=depth) if words[1:] else first
        head = owners[tree.heads[top] - 1] if tree.heads[top] else index
        lemma = " ".join(tree.lemmas[first : first + len(words)])
        yield index, (head, tree.labels[top], tree.upos[top], tree.xpos[top], lemma, tree.feats[top])
        first += len(words)


def _is_one_of(token: Token, labels: set[str]) -> bool:
    return token.dep_ in labels or token.dep_.partition(":")[0] in labels


def noun_chunks(doclike: Doc | Span) -> Iterator[tuple[int, int, int]]:
    """Base noun phrases by UD's labels: each nominal with its determiners, adjectives, numbers and compounds."""
    doc, spans = doclike.doc, []
    for noun in (token for token in doclike if token.pos_ in _NOMINALS):
        start = min((child.left_edge.i for child in noun.lefts if _is_one_of(child, _BEFORE)), default=noun.i)
        end = noun.i + 1
        for child in noun.rights:
            if not _is_one_of(child, _AFTER) or child.left_edge.i != end or child.left_edge.pos_ == "ADP":
                break
            end = child.i + 1
        spans.append(doc[start:end])
    label = doc.vocab.strings.add("NP")
    return ((span.start, span.end, label) for span in filter_spans(spans))
