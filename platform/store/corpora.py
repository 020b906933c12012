"""Keeps two different corpora from registering their models under one name."""

import logging
from itertools import count

from arcsweep.corpora import Corpus
from arcsweep.corpora.duplicates import wording
from arcsweep.files.hashes import digest
from platform.store.registry import Registry
from platform.store.tracking import locked, search_runs

SAMPLED = 400  # A corpus is known by the sentences with the lowest hashes. This many fit in a tag.

log = logging.getLogger(__name__)


def claim_name(registry: Registry, corpus: Corpus, source: str, train_hash: str, is_typed: bool) -> str:
    """The name to register under: the corpus's own, with a number after it if a different corpus has that.

    Two corpora are the same if half of the smaller one's training sentences are in the larger. Earlier releases kept no
    sample of sentences, so their corpora are known by their `source`, which is a path or a name, or by `train_hash`.
    """
    client, hashes = registry.client, sorted({digest(wording(sentence))[:8] for sentence in corpus.train})

    def is_ours(name: str) -> bool:
        if known := client.get_experiment(registry.experiment).tags.get(f"arcsweep.sentences.{name}", "").split():
            ours = {one for one in hashes if one <= known[-1]}
            return 2 * len(ours.intersection(known)) >= max(min(len(ours), len(known)), 1)
        sweeps = [run.data for run in search_runs(client, registry.experiment, f"params.corpus = '{name}'")]
        sources = [one.params.get("train", one.params.get("corpus_option", name)) for one in sweeps]
        return not sweeps or source in sources or any(one.tags["arcsweep.data.train"] == train_hash for one in sweeps)

    with locked(client, "corpora"):
        name = corpus.name
        if not is_ours(name):
            remedy = "This sweep's models will challenge that corpus's for their aliases, as --corpus-name asks."
            if not is_typed:
                name = next(filter(is_ours, (f"{corpus.name[:58]}-{number}" for number in count(2))))
                remedy = f"This one's models are registered as {name}. Choose a name with --corpus-name."
            log.warning("A different corpus has the name %s. %s", corpus.name, remedy)
        client.set_experiment_tag(registry.experiment, f"arcsweep.sentences.{name}", " ".join(hashes[:SAMPLED]))
    return name
