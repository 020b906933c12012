"""The corpus, the vectors and the other data that a sweep was asked for, read and checked."""

import logging
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from arcsweep.conllu import Sentence, to_treebank
from arcsweep.corpora import Corpus
from arcsweep.corpora.downloads import Store
from arcsweep.corpora.folds import folds_in
from arcsweep.encoders import EncoderCopy
from arcsweep.english import is_english
from arcsweep.family import capabilities, family_names
from arcsweep.files import digest
from arcsweep.scoring import counted
from arcsweep.seen import Seen
from arcsweep.sentiment.sample import sample_sentiment
from arcsweep.sentiment.sst import Rated, read_sst
from arcsweep.treebank import NO_HEAD, Treebank
from arcsweep.vectors import Vectors
from platform.store.home import Home
from platform.sweep.spec.corpora import Related, as_swept, named_corpus
from platform.sweep.spec.models import Parent, Teacher
from platform.sweep.spec.request import Request
from platform.sweep.spec.texts import Texts
from trainables.dataset import PARENT, Dataset

_NO_VECTORS = Vectors.none()

log = logging.getLogger(__name__)


def _presumed(sentences: list[Sentence]) -> Seen:
    return Seen().including(to_treebank(sentences))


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
    unfolded: list[Sentence] = field(default_factory=list)  # Those for training, if there were no folds.
    _encoders: dict[str, EncoderCopy] = field(default_factory=dict)

    @classmethod
    def read(cls, home: Home, store: Store, request: Request, sections: dict[str, Any], parent: Parent | None) -> Self:
        whole = named_corpus(request, store)
        if parent and not parent.seen and parent.manifest.corpus == (request.corpus_name or whole.name):
            parent = replace(parent, seen=_presumed(whole.train))
        corpus, related = as_swept(whole, request, parent.seen if parent else None), Related.read(store, request, whole)
        unlabelled = Texts.read(store, request, corpus if corpus.folds > 1 else whole)
        teacher = Teacher.open(home, request) if request.teacher and unlabelled else None
        inherited = {PARENT: parent.vectors} if parent and parent.vectors.keys else {}
        names = [request.vectors] if request.vectors else []
        names = [*names, *sections.get("vectors", [])] or list(inherited) or [corpus.vectors or "none"]
        if request.task in family_names() and capabilities(request.task).has_encoder and not unlabelled:
            names = ["none"]
        tables = {
            name: inherited.get(name) or home.vectors(name, store, request.encoding) for name in dict.fromkeys(names)
        }
        rated = {} if request.task != "sentiment" else sample_sentiment() if corpus.synthetic else read_sst(store)
        return cls(corpus, tables, rated, unlabelled, teacher, not request.no_morphology, parent, related, whole.train)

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
        return dict(Counter(np.sort(np.repeat(folds_in(dev, self.corpus.folds), dev.lengths)[counted(dev)]).tolist()))

    @cached_property
    def presumed(self) -> Seen:
        """What a model of this corpus is taken to have learnt from, if it is from before models recorded that."""
        return _presumed(self.unfolded)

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
            self._encoders[name] = copy = EncoderCopy.of(name)
            if copy.knows_only_english and not self.is_english:
                remedy = "Name none, and the sweep picks a multilingual one"
                log.warning("The encoder %s knows only English, and this corpus is not English. %s.", name, remedy)
        return self._encoders[name]

    def hashes(self) -> dict[str, str]:
        dev = digest({name: bank.digest() for name, bank in self.dev.items()})
        vectors = " ".join(table.digest for table in self.tables.values())
        rated = {"sentiment": digest(str(self.rated["train"]), str(self.rated["dev"]))} if self.rated else {}
        unlabelled = {"unlabelled": self.unlabelled.digest} if self.unlabelled else {}
        teacher = {"teacher": self.teacher.digest} if self.teacher else {}
        hashes = {"train": self.train.digest(), "dev": dev, "vectors": vectors} | rated | unlabelled | teacher
        hashes |= {"parent": self.parent.digest} if self.parent else {}
        hashes |= {"related": self.related.bank.digest()} if self.related else {}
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
        if self.corpus.held_out and not self.folds:
            log.info("No --dev: holding out %d of the training sentences.", sum(map(len, self.dev.values())))
        for table in self.tables.values():
            table.check_coverage(self.train.forms, "training")
        for source in self.unlabelled.horizontal if self.unlabelled else []:
            log.warning(
                "%s seems to be tokenised, a sentence a line. If so, give --unlabelled-input horizontal.", source
            )
        if self.teacher and self.teacher.manifest.synthetic and not self.corpus.synthetic:
            log.warning("The teacher was trained on synthetic data, and knows no real language.")
        if self.parent and not self.parent.seen:
            log.warning(
                "The model of --from does not record its training sentences. If any are scored, they flatter it."
            )
        if missing := int((self.train.heads == NO_HEAD).sum()):
            log.info(
                "%d training words have no head. The graph parsers learn from the %d arcs that there are.",
                missing,
                len(self.train.heads) - missing,
            )
