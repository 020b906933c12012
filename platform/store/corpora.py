"""Keeps two different corpora from registering their models under one name."""

import logging
from dataclasses import dataclass
from itertools import count

from arcsweep.corpora import Corpus
from arcsweep.corpora.duplicates import wording
from arcsweep.files.hashes import digest
from platform.store.locks import locked
from platform.store.registry import Registry
from platform.store.tracking import search_runs
from platform.store.tracking_formats import is_corpus_without_sample

SAMPLED = 400  # A corpus is known by the sentences with the lowest hashes. This many fit in a tag.
_HASH_CHARACTERS = 8
_STEM_CHARACTERS = 58  # So much of a name is kept before a number, for the whole to be a valid name.

log = logging.getLogger(__name__)


def claim_name(registry: Registry, corpus: Corpus, source: str, train_hash: str, is_typed: bool) -> str:
    """Return the name to register under: the corpus's own, with a number after it if a different corpus has that.

    Two corpora are the same if half of the smaller one's training sentences are in the larger.

    Args:
        registry: The store, which records that this corpus has the name.
        corpus: The corpus.
        source: Its path or its published name.
        train_hash: The hash of its training trees.
        is_typed: Whether the user gave the name with --corpus-name. It is then kept in any case.
    """
    hashes = sorted({digest(wording(sentence))[:_HASH_CHARACTERS] for sentence in corpus.train})
    claimant = _Claimant(registry, hashes, source, train_hash)
    name = corpus.name
    with locked(registry.client, "corpora"):
        if not claimant.may_take(name):
            if is_typed:
                remedy = "This sweep's models will challenge that corpus's for their aliases, as --corpus-name asks."
            else:
                numbered = (f"{corpus.name[:_STEM_CHARACTERS]}-{number}" for number in count(2))
                name = next(filter(claimant.may_take, numbered))
                remedy = f"This one's models are registered as {name}. Choose a name with --corpus-name."
            log.warning("A different corpus has the name %s. %s", corpus.name, remedy)
        registry.client.set_experiment_tag(registry.experiment, _sample_tag(name), " ".join(hashes[:SAMPLED]))
    return name


@dataclass(frozen=True)
class _Claimant:
    """A corpus that wants a name."""

    registry: Registry
    hashes: list[str]  # The hash of each of its training sentences.
    source: str
    train_hash: str

    def may_take(self, name: str) -> bool:
        """Return whether a name is free, or is this corpus's already."""
        client = self.registry.client
        sample = client.get_experiment(self.registry.experiment).tags.get(_sample_tag(name), "").split()
        if sample:
            comparable = {sentence for sentence in self.hashes if sentence <= sample[-1]}
            smaller = max(min(len(comparable), len(sample)), 1)
            return len(comparable.intersection(sample)) >= smaller / 2
        sweeps = list(search_runs(client, self.registry.experiment, f"params.corpus = '{name}'"))
        return not sweeps or is_corpus_without_sample(sweeps, name, self.source, self.train_hash)


def _sample_tag(name: str) -> str:
    return f"arcsweep.sentences.{name}"
