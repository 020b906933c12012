"""The corpus, the vectors and the other data that a sweep was asked for, read and checked."""

import logging
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from arcsweep.conllu import Sentence, to_treebank
from arcsweep.corpora import Corpus
from arcsweep.corpora.custom import read_files
from arcsweep.corpora.downloads import Store
from arcsweep.encoders import MULTILINGUAL_ENCODERS, EncoderCopy
from arcsweep.english import is_english
from arcsweep.family import capabilities, family_names
from arcsweep.files import digest
from arcsweep.sentiment.sample import sample_sentiment
from arcsweep.sentiment.sst import Rated, read_sst
from arcsweep.treebank import NO_HEAD, Treebank
from arcsweep.vectors import Vectors
from platform.store.home import Home, read_corpus
from platform.sweep.spec.request import Request
from platform.sweep.spec.teacher import Teacher
from platform.sweep.spec.texts import Texts
from trainables.dataset import Dataset

_NO_VECTORS = Vectors.none()

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inputs:
    corpus: Corpus
    tables: dict[str, Vectors]  # By name or path. The first serves wherever vectors are not being compared.
    rated: dict[str, list[Rated]]  # The splits of the sentiment treebank, if the task needs them.
    unlabelled: Texts | None = None
    teacher: Teacher | None = None
    morphology: bool = True  # Whether lemmas and features are learnt, where there are any.
    _encoders: dict[str, EncoderCopy] = field(default_factory=dict)

    @classmethod
    def read(cls, home: Home, store: Store, request: Request, sections: dict[str, Any]) -> Self:
        if request.train:
            corpus = read_files(request.train, request.dev, request.test, request.encoding)
        else:
            corpus = read_corpus(request.corpus or "gum-ewt", store, request.encoding)
        unlabelled = Texts.read(store, request, corpus)
        teacher = Teacher.open(home, request) if request.teacher and unlabelled else None
        corpus = replace(corpus.narrowed(request.domain), name=request.corpus_name or corpus.name)
        corpus = replace(corpus, language=request.language or corpus.language)
        if request.sizes:  # A curve is drawn for the domains alone.
            dev, test = ({d: part[d] for d in corpus.domains if d in part} for part in (corpus.dev, corpus.test))
            corpus = replace(corpus, dev=dev, test=test)
        corpus.check()
        names = [request.vectors] if request.vectors else []
        names = [*names, *sections.get("vectors", [])] or [corpus.vectors or "none"]
        if request.task in family_names() and capabilities(request.task).has_encoder and not unlabelled:
            names = ["none"]
        tables = {name: home.vectors(name, store, request.encoding) for name in dict.fromkeys(names)}
        rated = {} if request.task != "sentiment" else sample_sentiment() if corpus.synthetic else read_sst(store)
        return cls(corpus, tables, rated, unlabelled, teacher, not request.no_morphology)

    @cached_property
    def train(self) -> Treebank:
        return self._bank(self.corpus.train)

    @cached_property
    def dev(self) -> dict[str, Treebank]:
        return {name: self._bank(sentences) for name, sentences in self.corpus.dev.items()}

    def _bank(self, sentences: list[Sentence]) -> Treebank:
        bank = to_treebank(sentences)
        return bank if self.morphology else bank.without_morphology()

    @property
    def is_english(self) -> bool:
        """The synthetic corpus stands in for an English one."""
        return self.corpus.language.partition("-")[0] == "en" or self.corpus.synthetic or is_english(self.train.forms)

    def vectors(self, dataset: Dataset) -> Vectors:
        return _NO_VECTORS if dataset.encoder else self.tables[dataset.vectors]

    def encoder(self, name: str) -> EncoderCopy:
        """It is downloaded on first use."""
        if name not in self._encoders:
            log.info("Loading the encoder %s.", name)
            self._encoders[name] = copy = EncoderCopy.of(name)
            if copy.knows_only_english and not self.is_english:
                remedy = f"Try --encoder {MULTILINGUAL_ENCODERS['cpu']}"
                log.warning("The encoder %s knows only English, and this corpus is not English. %s.", name, remedy)
        return self._encoders[name]

    def hashes(self) -> dict[str, str]:
        dev = digest({name: bank.digest() for name, bank in self.dev.items()})
        vectors = " ".join(table.digest for table in self.tables.values())
        rated = {"sentiment": digest(str(self.rated["train"]), str(self.rated["dev"]))} if self.rated else {}
        unlabelled = {"unlabelled": self.unlabelled.digest} if self.unlabelled else {}
        teacher = {"teacher": self.teacher.digest} if self.teacher else {}
        hashes = {"train": self.train.digest(), "dev": dev, "vectors": vectors} | rated | unlabelled | teacher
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
        for table in self.tables.values():
            table.check_coverage(self.train.forms, "training")
        for source in self.unlabelled.horizontal if self.unlabelled else []:
            log.warning(
                "%s seems to be tokenised, a sentence a line. If so, give --unlabelled-input horizontal.", source
            )
        if self.teacher and self.teacher.manifest.synthetic and not self.corpus.synthetic:
            log.warning("The teacher was trained on synthetic data, and knows no real language.")
        if missing := int((self.train.heads == NO_HEAD).sum()):
            log.info(
                "%d training words have no head. The graph parsers learn from the %d arcs that there are.",
                missing,
                len(self.train.heads) - missing,
            )
