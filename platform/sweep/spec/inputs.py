"""The corpus, the vectors and the other data of a sweep, and the facts that follow from them."""

import logging
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from arcsweep.annotation.seen import Seen
from arcsweep.annotation.sentence import Sentence
from arcsweep.conllu import to_treebank
from arcsweep.corpora import Corpus
from arcsweep.corpora.folds import folds_in
from arcsweep.corpora.joint import SEVERAL_LANGUAGES
from arcsweep.corpora.lexicons import english_irregular_forms
from arcsweep.corpora.splits import Unit
from arcsweep.evaluation.metrics import DEFINITIONS, annotations_of
from arcsweep.evaluation.scoring import counted
from arcsweep.files.hashes import digest
from arcsweep.lexicon import NO_LEXICON, Lexicon
from arcsweep.nn.encoders import EncoderCopy
from arcsweep.nn.english import is_english
from arcsweep.sentiment.sst import Rated
from arcsweep.treebank import NO_HEAD, Treebank
from arcsweep.vectors import Vectors
from platform.sweep.spec.models import GivenModel, Parent, Teacher
from platform.sweep.spec.related import Related
from platform.sweep.spec.starts import StartingModel
from platform.sweep.spec.texts import Texts
from trainables.dataset import PARENT, Dataset

# The most training sentences of a corpus that counts as tiny.
TINY_CORPUS = 2_000
_EMPTY_TABLE = Vectors.none()

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inputs:
    """A sweep's data, as `reading.read_inputs` returns it."""

    corpus: Corpus
    # The tables of vectors, by name or path. The first serves wherever vectors are not being compared.
    tables: dict[str, Vectors]
    # The splits of the sentiment treebank, if the task needs them.
    rated: dict[str, list[Rated]]
    unlabelled: Texts | None = None
    # The model of `--teacher`.
    teacher: Teacher | None = None
    # Whether lemmas and features are learnt, where there are any.
    morphology: bool = True
    # The model of `--from`.
    parent: Parent | None = None
    # The starting model of `--borrow`, which may still have to be made.
    start: StartingModel | None = None
    # The treebanks of `--also`.
    related: Related | None = None
    # The words of `--lexicon`.
    lexicon: Lexicon = NO_LEXICON
    # Whether an English corpus brings a lexicon of irregular forms.
    brings_irregular_forms: bool = True
    # What a model of this corpus is taken to have learnt from, if it has no record of that.
    presumed: Seen = field(default_factory=Seen)
    # Where each encoder lies, by the name under which the sweep recorded it.
    encoder_places: dict[str, str] = field(default_factory=dict)
    _encoders: dict[str, EncoderCopy] = field(default_factory=dict)

    @cached_property
    def train(self) -> Treebank:
        return self._as_treebank(self.corpus.train)

    @cached_property
    def dev(self) -> dict[str, Treebank]:
        """Each domain's dev sentences."""
        return {domain: self._as_treebank(sentences) for domain, sentences in self.corpus.dev.items()}

    @cached_property
    def member_trees(self) -> dict[str, Treebank]:
        """The training trees of each domain of a joint corpus. It is empty for any other corpus."""
        members = self.corpus.members
        return {domain: self._as_treebank(members[domain].train) for domain in self.corpus.domains if members}

    @cached_property
    def folds(self) -> dict[int, int]:
        """The number of scored words in each fold that has any. It is empty if the corpus is not cross-validated."""
        if self.corpus.folds == 1:
            return {}
        (dev,) = self.dev.values()
        fold_of_word = np.repeat(folds_in(dev, self.corpus.fold_of), dev.lengths)
        folds, counts = np.unique(fold_of_word[counted(dev)], return_counts=True)
        return dict(zip(folds.tolist(), counts.tolist(), strict=True))

    @cached_property
    def annotations(self) -> set[str]:
        """The keys of `ANNOTATIONS` that the training sentences and every dev set have."""
        return set.intersection(*(annotations_of(bank) for bank in (self.train, *self.dev.values())))

    @property
    def metrics(self) -> tuple[str, ...]:
        """The metrics that it has the annotation for."""
        return tuple(metric for metric, definition in DEFINITIONS.items() if self.annotations >= set(definition.needs))

    @property
    def is_tiny(self) -> bool:
        """Whether the corpus is so small that most of what a parser can know must come from elsewhere."""
        return len(self.train) <= TINY_CORPUS

    @property
    def is_english(self) -> bool:
        """Whether the corpus is English. The synthetic corpus stands in for an English one."""
        if self.corpus.language == SEVERAL_LANGUAGES:
            return False
        return self.corpus.language.partition("-")[0] == "en" or self.corpus.synthetic or is_english(self.train.forms)

    @cached_property
    def irregular_forms(self) -> Lexicon:
        """The lexicon that the corpus brings, which is empty unless it is real English."""
        is_brought = self.brings_irregular_forms and self.is_english and not self.corpus.synthetic
        return english_irregular_forms(self.train) if is_brought else NO_LEXICON

    def lexicon_of(self, dataset: Dataset) -> Lexicon:
        """Return the lexicon of a dataset's models. One that is fine-tuned has its parent's words too."""
        return self._lexicon_with_parents if dataset.parent else self._own_lexicon

    @cached_property
    def _own_lexicon(self) -> Lexicon:
        return self.irregular_forms.updated(self.lexicon)

    @property
    def has_parents_language(self) -> bool:
        """Whether there is a model of `--from`, and it is not known to be of another language than the corpus."""
        if not self.parent:
            return False
        languages = {code.partition("-")[0] for code in (self.parent.manifest.language, self.corpus.language) if code}
        return len(languages) <= 1

    @cached_property
    def _lexicon_with_parents(self) -> Lexicon:
        """A parent's words are left out if it is of another language."""
        assert self.parent
        if not self.has_parents_language:
            return self._own_lexicon
        return self.irregular_forms.updated(self.parent.grammar.lexicon).updated(self.lexicon)

    @property
    def model_names(self) -> dict[str, str]:
        """The request's fields `teacher` and `parent`, with any alias replaced by the version that it names.

        A sweep records these, because an alias may move, even by that sweep.
        """
        models: dict[str, GivenModel | None] = {"teacher": self.teacher, "parent": self.parent}
        return {option: model.name for option, model in models.items() if model}

    def dev_order(self, domain: str) -> NDArray[np.intp]:
        """Return the order in which a domain's dev sentences are parsed, which is fold by fold if there are folds.

        Returns:
            (n_sentences,). Indices into `self.dev[domain]`.
        """
        if not self.folds:
            return np.arange(len(self.dev[domain]))
        fold_of_sentence = folds_in(self.dev[domain], self.corpus.fold_of)
        return np.concatenate([np.flatnonzero(fold_of_sentence == fold) for fold in self.folds])

    def vectors(self, dataset: Dataset) -> Vectors:
        """Return a dataset's table of vectors. One with an encoder has the empty table."""
        if self.parent and dataset.vectors == PARENT:
            return self.parent.vectors
        return _EMPTY_TABLE if dataset.encoder else self.tables[dataset.vectors]

    def encoder(self, name: str) -> EncoderCopy:
        """Return the files of an encoder, which is downloaded on first use."""
        if name not in self._encoders:
            log.info("Loading the encoder %s.", name)
            self._encoders[name] = EncoderCopy.of(self.encoder_places.get(name, name))
            if self._encoders[name].knows_only_english and not self.is_english:
                remedy = "Name none, and the sweep picks a multilingual one"
                log.warning("The encoder %s knows only English, and this corpus is not English. %s.", name, remedy)
        return self._encoders[name]

    def hashes(self, unit: Unit) -> dict[str, str]:
        """Return the hash of each part of the data.

        Args:
            unit: What a fold holds together. Folds of single sentences follow from the words, and so need no hash.
        """
        hashes = {
            "train": self.train.digest(),
            "dev": digest({domain: bank.digest() for domain, bank in self.dev.items()}),
            "vectors": " ".join(table.digest for table in self.tables.values()),
        }
        if self.rated:
            hashes["sentiment"] = digest(str(self.rated["train"]), str(self.rated["dev"]))
        if self.unlabelled:
            hashes["unlabelled"] = self.unlabelled.digest
        if self.teacher:
            hashes["teacher"] = self.teacher.digest
        if self.parent:
            hashes["parent"] = self.parent.digest
        if self.related:
            hashes["related"] = self.related.bank.digest()
        if self.lexicon:
            hashes["lexicon"] = self.lexicon.digest
        if self.folds and unit == Unit.PASSAGE:
            hashes["folds"] = digest(self.corpus.fold_of, self.train.passages)
        if self.morphology and (self.train.morphology or (self.teacher and self.teacher.inflects)):
            hashes["morphology"] = digest([bank.morphology_digest() for bank in (self.train, *self.dev.values())])
        return hashes

    def has_trees(self) -> bool:
        """Return whether some training sentence of two or more words has all its heads."""
        lowest_head = np.minimum.reduceat(self.train.heads, self.train.starts[:-1])
        return bool(((lowest_head != NO_HEAD) & (self.train.lengths > 1)).any())

    def has_pairs(self, vectors: str, min_count: int) -> bool:
        """Return whether a mapper could learn: whether a word seen `min_count` times is in the table `vectors`."""
        table = self.tables[vectors]
        forms = self.train.forms
        counts = Counter[str]()
        for form, count in zip(forms.values, np.bincount(forms.codes).tolist(), strict=True):
            counts[table.key(form)] += count
        return any(count >= min_count and key in table for key, count in counts.items())

    def warn(self) -> None:
        """Say what the user may not expect of these files."""
        if self.corpus.undivided and not self.folds:
            held_out = sum(len(bank) for bank in self.dev.values())
            log.info("No --dev: holding out %d of the training sentences.", held_out)
        for table in self.tables.values():
            table.check_coverage(self.train.forms, "training")
        for option, model in {"--from": self.parent, "--teacher": self.teacher}.items():
            if model and not model.seen:
                log.warning(
                    "The model of %s does not record its training sentences. If any are scored, they flatter it.",
                    option,
                )
        headless = int((self.train.heads == NO_HEAD).sum())
        if headless:
            log.info(
                "%d training words have no head. The graph parsers learn from the %d arcs that there are.",
                headless,
                len(self.train.heads) - headless,
            )

    def _as_treebank(self, sentences: list[Sentence]) -> Treebank:
        bank = to_treebank(sentences)
        return bank if self.morphology else bank.without_morphology()
