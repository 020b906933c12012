"""Has the cluster sift a text into shards of words, and label them. What the storage holds is not made again."""

import logging
import math
import time
from dataclasses import dataclass

from pydantic import BaseModel

from arcsweep.corpora.texts import stretches
from arcsweep.corpora.unlabelled import nothing_new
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
GPU_SHARDS = 16, 400  # The least and the most in a task on a GPU, where every task starts a new process.
LOG_SECONDS = 30

log = logging.getLogger(__name__)


class _Index(BaseModel):
    parts: list[Shard] = []
    kept_out: int = 0


@dataclass(frozen=True)
class SiftedText:
    shards: Shards
    kept_out: int  # How many sentences were dropped for being, or overlapping, dev or test sentences.

    @property
    def counts(self) -> dict[str, int]:
        return {"sentences": self.shards.sentences, "words": self.shards.words, "kept_out": self.kept_out}


def sift(texts: Texts, datasets: Datasets) -> SiftedText:
    """The text passes through the driver, since workers may not see its files, but only a few stretches at a time."""
    spec = datasets.spec
    storage = Storage(datasets.home.shards(spec.request.storage))
    name = f"texts/{digest(CACHE_FORMAT, texts.digest, spec.settings.data['train'])}.json"
    index = _Index.model_validate_json(storage.read([name])[0]) if storage.holds(name) else _Index()
    if not index.parts or Shards(storage, WORDS, tuple(index.parts)).missing():
        log.info("Sifting about %s words of text.", f"{texts.words:,}")
        index = _sift(texts, datasets, storage)
        storage.publish(name, index.model_dump_json().encode())
    text = SiftedText(Shards(storage, WORDS, tuple(index.parts)), index.kept_out)
    summary = "The text has {words:,} words in {sentences:,} new sentences. {kept_out:,} of dev or test are kept out."
    log.info("%s", summary.format(**text.counts))
    return text


def _sift(texts: Texts, datasets: Datasets, storage: Storage) -> _Index:
    sieve, index = Shared.of(texts.sieve), _Index()
    results = datasets.capacity.stream(Sift(one, datasets.tokeniser, sieve) for one in stretches(texts.passages()))
    for cut in texts.sieve.shards((sentence for result in results for sentence in result), texts.limit):
        index.kept_out += cut.kept_out
        if cut.sentences:
            index.parts.append(part := Shard(cut.bank.digest(), cut.sentences, cut.words))
            Shards(storage, WORDS, (part,)).write(0, cut.bank)
    if not index.parts:
        raise nothing_new(texts.licences, texts.limit)
    return index


def label(words: Shards, model: Recipe | Packaged, key: str, datasets: Datasets) -> Shards:
    """`key` names the model's weights."""
    capacity, morphology = datasets.capacity, "morphology" in datasets.spec.settings.data
    folder = f"labelled/{digest(CACHE_FORMAT, key, morphology)}"
    missing = words.within(folder).missing()
    whole, size = Label(model, words.only(missing), folder), 1
    if capacity.gpus_for(whole):
        least, most = GPU_SHARDS
        size = min(max(math.ceil(len(missing) / capacity.at_once(whole)), least), most)
    done, logged = words.words - whole.sources.words, time.monotonic()
    log.info(
        "A %s model has %s words to label. %s are labelled already.",
        model.family,
        f"{words.words - done:,}",
        f"{done:,}",
    )
    groups = (missing[first : first + size] for first in range(0, len(missing), size))
    for count in capacity.stream(Label(model, words.only(group), folder, morphology) for group in groups):
        done += count
        if time.monotonic() > logged + LOG_SECONDS:
            logged = time.monotonic()
            log.info("%.0f%% of the text is labelled.", 100 * done / words.words)
    return words.within(folder)
