"""The corpus that a request names, split as the sweep needs it, and the treebanks that `--also` adds."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from arcsweep.conllu import HEAD, Sentence, read_gold, to_treebank
from arcsweep.corpora import Corpus, wording
from arcsweep.corpora.custom import read_files
from arcsweep.corpora.downloads import Store
from arcsweep.corpora.folds import cross_validated, every_sentence
from arcsweep.corpora.ud import read_treebank, treebank_names
from arcsweep.errors import InputError
from arcsweep.seen import Seen, sentence_key
from arcsweep.treebank import Treebank
from platform.store.home import read_corpus
from platform.sweep.spec.request import Request

FOLDS = 5  # The default for a corpus with no dev sentences of its own,
FOLDED_SIZES = range(10, 1_000)  # if it has so many distinct ones.

log = logging.getLogger(__name__)


def named_corpus(request: Request, store: Store) -> Corpus:
    if request.train:
        return read_files(request.train, request.dev, request.test, request.encoding)
    return read_corpus(request.corpus or "gum-ewt", store, request.encoding)


def as_swept(corpus: Corpus, request: Request, parent: Seen | None) -> Corpus:
    """With the request's domains, name and folds, and no dev sentence that the model to be fine-tuned learnt from."""
    corpus = replace(corpus.narrowed(request.domain), name=request.corpus_name or corpus.name)
    corpus = replace(corpus, language=request.language or corpus.language)
    if request.sizes:  # A curve is drawn for the domains alone.
        dev, test = ({d: part[d] for d in corpus.domains if d in part} for part in (corpus.dev, corpus.test))
        corpus = replace(corpus, dev=dev, test=test)
    is_small = corpus.held_out and len(set(map(wording, every_sentence(corpus)))) in FOLDED_SIZES
    if (folds := request.folds or (FOLDS if is_small and request.may_fold else 1)) > 1:
        corpus = cross_validated(corpus, folds)
    corpus.check()
    return _unseen_by(parent, corpus) if parent else corpus


def unseen(sentences: list[Sentence], seen: Seen) -> list[Sentence]:
    known = set(seen.trained_on)
    return [sentence for sentence in sentences if sentence_key(sentence.forms) not in known]


def _unseen_by(parent: Seen, corpus: Corpus) -> Corpus:
    dev = {name: unseen(part, parent) for name, part in corpus.dev.items()}
    for name, part in dev.items():
        if not _has_heads(part):
            raise InputError(
                f"--from: that model learnt from every {name} dev sentence, so nothing could be scored fairly. "
                "Add new sentences, or leave out --from."
            )
        if count := len(corpus.dev[name]) - len(part):
            log.info(
                "The model of --from learnt from %d %s dev sentences, so no trial is scored on those.", count, name
            )
    for name, part in corpus.test.items():
        if count := len(part) - len(unseen(part, parent)):
            log.warning("The model of --from learnt from %d %s test sentences, which flatters it.", count, name)
    return replace(corpus, dev=dev)


def _has_heads(sentences: list[Sentence]) -> bool:
    return any(word[HEAD] != "_" for sentence in sentences for word in sentence.words)


@dataclass(frozen=True)
class Related:
    bank: Treebank
    licences: dict[str, str]

    @classmethod
    def read(cls, store: Store, request: Request, corpus: Corpus) -> Self | None:
        """All of `--also` together, less any sentence that the corpus has in any split."""
        own = {wording(one) for part in (every_sentence(corpus), *corpus.test.values()) for one in part}
        sentences, licences = list[Sentence](), dict[str, str]()
        for source in request.also:
            treebanks = [read_treebank(name, store) for name in treebank_names(source)]
            found = [one for bank in treebanks for one in bank.train] or read_gold(Path(source), request.encoding)
            if not _has_heads(new := [sentence for sentence in found if wording(sentence) not in own]):
                raise InputError(f"--also: {source} has no annotated sentence that the corpus lacks. Leave it out.")
            sentences += new
            for terms in [bank.licences for bank in treebanks] or [{Path(source).name: "not stated"}]:
                licences |= terms
        return cls(to_treebank(sentences), licences) if sentences else None
