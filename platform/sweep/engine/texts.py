"""Has the cluster sift a text into shards of words, and label them. What the storage holds is not made again."""

import logging
import math
import time
from dataclasses import dataclass

from pydantic import BaseModel

from arcsweep.corpora.texts import stretches
from arcsweep.corpora.unlabelled import nothing_new_error
from arcsweep.files.hashes import digest
from platform.store.home import CACHE_FORMAT
from platform.sweep.engine.datasets import Datasets
from platform.sweep.spec.texts import Texts
from trainables.labelling import Label, Sift
from trainables.model import Packaged, Recipe
from trainables.shards import Shard, Shards
from trainables.shared import Shared
from trainables.storage import Storage

WORDS = "words"  # The folder of shards with no annotation.
# A task on a GPU starts a new process, so it is given many shards. A task on a CPU is given one.
LEAST_GPU_SHARDS = 16
MOST_GPU_SHARDS = 400
LOG_SECONDS = 30

log = logging.getLogger(__name__)


class _ShardIndex(BaseModel):
    """The stored list of the shards that a text was sifted into."""

    parts: list[Shard] = []
    kept_out: int = 0


@dataclass(frozen=True)
class SiftedText:
    """The sentences of a text that a model may learn from."""

    shards: Shards
    kept_out: int  # How many sentences were dropped for being, or overlapping, dev or test sentences.

    @property
    def counts(self) -> dict[str, int]:
        """Its size, by the names that a manifest records."""
        return {"sentences": self.shards.sentences, "words": self.shards.words, "kept_out": self.kept_out}


def sift(texts: Texts, datasets: Datasets) -> SiftedText:
    """Return the new sentences of a sweep's unlabelled text, as shards of words."""
    spec = datasets.spec
    storage = Storage(datasets.home.shards(spec.request.storage))
    index_file = f"texts/{digest(CACHE_FORMAT, texts.digest, spec.settings.data['train'])}.json"
    index = _ShardIndex.model_validate_json(storage.read(index_file)) if storage.holds(index_file) else _ShardIndex()
    if not index.parts or Shards(storage, WORDS, tuple(index.parts)).missing():
        log.info("Sifting about %s words of text.", f"{texts.words:,}")
        index = _write_shards(texts, datasets, storage)
        storage.publish(index_file, index.model_dump_json().encode())
    text = SiftedText(Shards(storage, WORDS, tuple(index.parts)), index.kept_out)
    summary = "The text has {words:,} words in {sentences:,} new sentences. {kept_out:,} of dev or test are kept out."
    log.info("%s", summary.format(**text.counts))
    return text


def _write_shards(texts: Texts, datasets: Datasets, storage: Storage) -> _ShardIndex:
    """Pass the text through the driver a few stretches at a time, since workers may not see its files."""
    sieve = Shared.of(texts.sieve)
    jobs = (Sift(stretch, datasets.tokeniser, sieve) for stretch in stretches(texts.passages()))
    sentences = (sentence for sifted in datasets.capacity.stream(jobs) for sentence in sifted)
    index = _ShardIndex()
    for cut in texts.sieve.shards(sentences, texts.limit):
        index.kept_out += cut.kept_out
        if cut.sentences:
            shard = Shard(cut.bank.digest(), cut.sentences, cut.words)
            Shards(storage, WORDS, (shard,)).write(0, cut.bank)
            index.parts.append(shard)
    if not index.parts:
        raise nothing_new_error(texts.licences, texts.limit)
    return index


def label(words: Shards, model: Recipe | Packaged, key: str, datasets: Datasets) -> Shards:
    """Return the same shards with a model's trees.

    Args:
        words: Shards with no annotation.
        model: The model that labels them.
        key: A name for the model's weights, under which its trees are stored.
        datasets: The sweep's datasets, which have its spec and its cluster.
    """
    capacity = datasets.capacity
    morphology = "morphology" in datasets.spec.settings.data
    labelled = words.within(f"labelled/{digest(CACHE_FORMAT, key, morphology)}")
    missing = labelled.missing()
    remaining = Label(model, words.only(missing), labelled.folder)
    words_done = words.words - remaining.sources.words
    log.info(
        "A %s model has %s words to label. %s are labelled already.",
        model.family,
        f"{remaining.sources.words:,}",
        f"{words_done:,}",
    )
    group_size = 1
    if capacity.gpus_for(remaining):
        even_share = math.ceil(len(missing) / capacity.at_once(remaining))
        group_size = min(max(even_share, LEAST_GPU_SHARDS), MOST_GPU_SHARDS)
    groups = (missing[first : first + group_size] for first in range(0, len(missing), group_size))
    last_logged = time.monotonic()
    for count in capacity.stream(Label(model, words.only(group), labelled.folder, morphology) for group in groups):
        words_done += count
        if time.monotonic() > last_logged + LOG_SECONDS:
            last_logged = time.monotonic()
            log.info("%.0f%% of the text is labelled.", 100 * words_done / words.words)
    return labelled
