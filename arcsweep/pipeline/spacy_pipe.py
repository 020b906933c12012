"""A model as a component of a spaCy pipeline, and its tokeniser as the pipeline's. spaCy finds both by entry points."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.scorer import Scorer
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import minibatch, registry

from arcsweep.files.integrity import check_files, hash_files, naming_part
from arcsweep.files.stored import Stored
from arcsweep.model import Model
from arcsweep.model.loading import load
from arcsweep.model.manifest import ADVISER_FILE, TOKENISER_FILE
from arcsweep.nn.stored_encoders import ENCODER_FOLDER, load_encoder
from arcsweep.pipeline.spacy_chunks import noun_chunks
from arcsweep.pipeline.spacy_docs import make_doc, sentences_in, write_trees
from arcsweep.pipeline.spacy_storage import Holder
from arcsweep.tokeniser import Tokeniser
from arcsweep.tokeniser.advice import Adviser, Heads

_HASHES_FILE = "hashes.json"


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
        **dict.fromkeys(["dep_las_per_type", "morph_per_feat", "sents_p", "sents_r"], None),
    },
)
def make_component(nlp: Language, name: str, model: str, device: str) -> "Component":
    """Make the component `arcsweep` from the exported folder `model`, to parse on `device`."""
    # Documents that are read back from bytes, as those of other processes are, find their noun chunks through this.
    nlp.vocab.get_noun_chunks = noun_chunks
    return Component(model, device)


def make_tokenizer(model: str) -> Callable[[Language], "Tokenizer"]:
    """Return spaCy's factory for the tokenizer of the exported folder `model`."""
    return lambda nlp: Tokenizer(nlp.vocab, model)


class _TokenizerHashes(Stored, frozen=True):
    """The hashes of a saved tokenizer's files, and how many layers of any encoder its adviser reads."""

    files: dict[str, str]
    encoder_layers: int = 0


class Tokenizer(Holder[Tokeniser]):
    """Cuts text into a `Doc` with a model's tokeniser. A contraction such as French `du` stays one token."""

    def __init__(self, vocab: Any, model: str) -> None:
        self.vocab = vocab
        super().__init__(lambda: load(model).tokeniser)

    def write(self, folder: Path) -> None:
        self.held.save(folder / TOKENISER_FILE)
        adviser = self.held.adviser
        if adviser:
            adviser.heads.save(folder / ADVISER_FILE)
            adviser.encoder.save(folder / ENCODER_FOLDER)
        hashes = _TokenizerHashes(files=hash_files(folder), encoder_layers=adviser.encoder.layers if adviser else 0)
        (folder / _HASHES_FILE).write_text(hashes.model_dump_json(), encoding="utf-8")

    def read(self, folder: Path) -> Tokeniser:
        hashes_file = folder / _HASHES_FILE
        with naming_part(f"the tokenizer in {folder}"):
            hashes = _TokenizerHashes.read(json.loads(hashes_file.read_bytes()), hashes_file)
            check_files(folder, hashes.files)
            tokeniser = Tokeniser.load(folder / TOKENISER_FILE)
            if ADVISER_FILE not in hashes.files:
                return tokeniser
            encoder = load_encoder(folder / ENCODER_FOLDER, hashes.encoder_layers, "cpu")
            return tokeniser.advised_by(Adviser(Heads.load(folder / ADVISER_FILE), encoder))

    def score(self, examples: Iterable[Example], **settings: Any) -> dict[str, Any]:
        """Score the tokens, for `nlp.evaluate`."""
        return dict(Scorer.score_tokenization(examples, **settings))

    def __call__(self, text: str) -> Doc:
        return make_doc(self.vocab, text, self.held.segment([text]))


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
        """Score what the model predicts, for `nlp.evaluate`, by the scorers of the components that this replaces."""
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
        """Annotate documents in place, and yield them. The sentences of `batch_size` documents are parsed together."""
        for batch in minibatch(docs, batch_size):
            yield from self._annotate(batch)

    def _annotate(self, docs: list[Doc]) -> Iterator[Doc]:
        model = self.held
        segmented = model.tokeniser.segment_texts(doc.text for doc in docs)
        sentences_by_doc = [sentences_in(doc, sentences) for doc, sentences in zip(docs, segmented, strict=True)]
        all_sentences = [sentence for sentences in sentences_by_doc for sentence in sentences]
        trees = iter(model.parse([[word for token in sentence for word in token.words] for sentence in all_sentences]))
        morphology_columns = model.morphology_columns
        for doc, sentences in zip(docs, sentences_by_doc, strict=True):
            doc.noun_chunks_iterator = noun_chunks
            write_trees(doc, sentences, islice(trees, len(sentences)), morphology_columns)
            yield doc
