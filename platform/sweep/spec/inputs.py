"""The corpus, the vectors and the other data that a sweep was asked for, read and checked."""

import logging
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from arcsweep.annotation.seen import Seen
from arcsweep.conllu import Sentence, to_treebank
from arcsweep.corpora import Corpus
from arcsweep.corpora.downloads import Store
from arcsweep.corpora.folds import dealt_for_dev, folds_in
from arcsweep.corpora.splits import Unit
from arcsweep.evaluation.scoring import counted
from arcsweep.family import capabilities, family_names
from arcsweep.files import digest
from arcsweep.nn.encoders import EncoderCopy
from arcsweep.nn.english import is_english
from arcsweep.sentiment.sample import sample_sentiment
from arcsweep.sentiment.sst import Rated, read_sst
from arcsweep.treebank import NO_HEAD, Treebank
from arcsweep.vectors import Vectors
from platform.store.home import Home
from platform.sweep.spec.corpora import Related, as_swept, named_corpus, presumed_seen, without_dev_seen
from platform.sweep.spec.models import Parent, Teacher
from platform.sweep.spec.request import Request
from platform.sweep.spec.texts import Texts
from search_spaces.sections import BIAFFINE
from trainables.dataset import PARENT, Dataset

_NO_VECTORS = Vectors.none()

log = logging.getLogger(__name__)


def _encoder_places(request: Request, sections: dict[str, Any]) -> dict[str, str]:
    """Trials keep the encoder's name as it first was, since that is part of their keys. --encoder says where it is."""
    if not request.encoder:
        return {}
    return dict.fromkeys(sections.get(BIAFFINE, {}).get("encoder", []), request.encoder)


@dataclass(frozen=True)
class Inputs:
    corpus: Corpus
    tables: dict[str, Vectors]  # By name or path. The first serves wherever vectors are not being compared.
    rated: dict[str, list[Rated]]  # The splits of the sentiment treebank, if the task needs them.
    unlabelled: Texts | None = None
    teacher: Teacher | None = None
    morphology: bool = True  # Whether lemmas and features are learnt, where there are any.
    parent: Parent | None = None
    related: Related | None = None
    presumed: Seen = field(default_factory=Seen)  # See `presumed_seen`.
    encoder_places: dict[str, str] = field(default_factory=dict)  # Where a stored sweep's encoder is now.
    _encoders: dict[str, EncoderCopy] = field(default_factory=dict)

    @classmethod
    def read(cls, home: Home, store: Store, request: Request, sections: dict[str, Any], parent: Parent | None) -> Self:
        whole = named_corpus(request, store)
        corpus, presumed = as_swept(whole, request), presumed_seen(whole)
        parent = parent and parent.presuming(corpus.name, presumed)
        if parent and parent.seen:
            remedy = "Add new sentences, or leave out --from."
            corpus = without_dev_seen(corpus, parent.seen, "The model of --from learnt from", remedy)
        unlabelled = Texts.read(store, request, corpus if corpus.folds > 1 else whole)
        teacher = (
            Teacher.open(home, request).presuming(corpus.name, presumed) if request.teacher and unlabelled else None
        )
        if teacher and teacher.seen and request.holds_out == Unit.PASSAGE:
            remedy = "Give other sentences with --dev, or leave out --teacher, and the sweep trains its own."
            corpus = without_dev_seen(corpus, teacher.seen, "The model of --teacher learnt from", remedy)
        if request.holds_out == Unit.PASSAGE and corpus.folds > 1:
            corpus = dealt_for_dev(corpus)
        inherited = {PARENT: parent.vectors} if parent and parent.vectors.keys else {}
        names = [request.vectors] if request.vectors else []
        names = [*names, *sections.get("vectors", [])] or list(inherited) or [corpus.vectors or "none"]
        related = Related.read(store, request, whole)
        if request.task in family_names() and capabilities(request.task).has_encoder and not unlabelled:
            names = ["none"]
        tables = {
            name: inherited.get(name) or home.vectors(name, store, request.encoding) for name in dict.fromkeys(names)
        }
        rated = {} if request.task != "sentiment" else sample_sentiment() if corpus.synthetic else read_sst(store)
        return cls(
            corpus=corpus,
            tables=tables,
            rated=rated,
            unlabelled=unlabelled,
            teacher=teacher,
            morphology=not request.no_morphology,
            parent=parent,
            related=related,
            presumed=presumed,
            encoder_places=_encoder_places(request, sections),
        )

    @cached_property
    def train(self) -> Treebank:
        return self._bank(self.corpus.train)

    @cached_property
    def dev(self) -> dict[str, Treebank]:
        return {name: self._bank(sentences) for name, sentences in self.corpus.dev.items()}

    @cached_property
    def folds(self) -> dict[int, int]:
        """How many words are scored in each fold that has any. It is empty if the corpus is not cross-validated."""
        if self.corpus.folds == 1:
            return {}
        (dev,) = self.dev.values()
        word_folds = np.repeat(folds_in(dev, self.corpus.fold_of), dev.lengths)
        return dict(Counter(np.sort(word_folds[counted(dev)]).tolist()))

    def dev_order(self, domain: str) -> NDArray[np.intp]:
        """The indices of a domain's dev sentences as they are parsed: fold by fold, if there are folds."""
        if not self.folds:
            return np.arange(len(self.dev[domain]))
        folds = folds_in(self.dev[domain], self.corpus.fold_of)
        return np.concatenate([np.flatnonzero(folds == fold) for fold in self.folds])

    def _bank(self, sentences: list[Sentence]) -> Treebank:
        bank = to_treebank(sentences)
        return bank if self.morphology else bank.without_morphology()

    @property
    def is_english(self) -> bool:
        """The synthetic corpus stands in for an English one."""
        return self.corpus.language.partition("-")[0] == "en" or self.corpus.synthetic or is_english(self.train.forms)

    def vectors(self, dataset: Dataset) -> Vectors:
        if self.parent and dataset.vectors == PARENT:
            return self.parent.vectors
        return _NO_VECTORS if dataset.encoder else self.tables[dataset.vectors]

    def encoder(self, name: str) -> EncoderCopy:
        """It is downloaded on first use."""
        if name not in self._encoders:
            log.info("Loading the encoder %s.", name)
            self._encoders[name] = copy = EncoderCopy.of(self.encoder_places.get(name, name))
            if copy.knows_only_english and not self.is_english:
                remedy = "Name none, and the sweep picks a multilingual one"
                log.warning("The encoder %s knows only English, and this corpus is not English. %s.", name, remedy)
        return self._encoders[name]

    def hashes(self, unit: Unit) -> dict[str, str]:
        """Of each part of the data. Folds of single sentences follow from the words, and so need none."""
        dev = digest({name: bank.digest() for name, bank in self.dev.items()})
        vectors = " ".join(table.digest for table in self.tables.values())
        rated = {"sentiment": digest(str(self.rated["train"]), str(self.rated["dev"]))} if self.rated else {}
        unlabelled = {"unlabelled": self.unlabelled.digest} if self.unlabelled else {}
        teacher = {"teacher": self.teacher.digest} if self.teacher else {}
        hashes = {"train": self.train.digest(), "dev": dev, "vectors": vectors} | rated | unlabelled | teacher
        hashes |= {"parent": self.parent.digest} if self.parent else {}
        hashes |= {"related": self.related.bank.digest()} if self.related else {}
        if self.folds and unit == Unit.PASSAGE:
            hashes["folds"] = digest(self.corpus.fold_of, self.train.passages)
        if self.morphology and (self.train.morphology or (self.teacher and self.teacher.inflects)):
            hashes["morphology"] = digest([bank.morphology_digest() for bank in (self.train, *self.dev.values())])
        return hashes

    def has_trees(self) -> bool:
        """Whether some sentence of two or more words has all its heads, as the transition parser needs."""
        lowest = np.minimum.reduceat(self.train.heads, self.train.starts[:-1])
        return bool(((lowest != NO_HEAD) & (self.train.lengths > 1)).any())

    def has_labels(self) -> bool:
        return all(set(bank.labels.values) - {"_", "root"} for bank in (self.train, *self.dev.values()))

    def has_pairs(self, vectors: str, min_count: int) -> bool:
        """Whether a mapper would have any word to learn from."""
        table, forms, counts = self.tables[vectors], self.train.forms, Counter[str]()
        for form, count in zip(forms.values, np.bincount(forms.codes).tolist(), strict=True):
            counts[table.key(form)] += count
        return any(count >= min_count and key in table.index for key, count in counts.items())

    def warn(self) -> None:
        """Say what the user may not expect of these files."""
        if self.corpus.undivided and not self.folds:
            log.info("No --dev: holding out %d of the training sentences.", sum(map(len, self.dev.values())))
        for table in self.tables.values():
            table.check_coverage(self.train.forms, "training")
        for option, model in {"--from": self.parent, "--teacher": self.teacher}.items():
            if model and not model.seen:
                log.warning(
                    "The model of %s does not record its training sentences. If any are scored, they flatter it.",
                    option,
                )
        if missing := int((self.train.heads == NO_HEAD).sum()):
            log.info(
                "%d training words have no head. The graph parsers learn from the %d arcs that there are.",
                missing,
                len(self.train.heads) - missing,
            )
