"""The best biaffine parser labels the unlabelled text, across the cluster (uptraining: Petrov et al. 2010)."""

import logging
import math
import tempfile
from pathlib import Path

import numpy as np
import ray

from arcsweep.corpora.parquet import read_parquet, write_parquet
from arcsweep.files import digest, read_folder, replacing
from arcsweep.treebank import Treebank, concatenate
from platform.home import CACHE_FORMAT, Home
from platform.sweep.choice import Choice, best
from platform.sweep.journal import Result
from platform.sweep.runner import RETRIES, Runner
from trainables.labelling import label
from trainables.parser import PARSER_FOLDER

TASK_WORDS = 25_000

log = logging.getLogger(__name__)


def choose_teacher(choice: Choice) -> Result | None:
    """By mean dev UAS. A refit has a teacher only if the run that it repeats had one."""
    plan = choice.plan
    if not plan.teaches:
        return None
    if teachers := [result for result in choice.candidates if result.job.portion.encoder]:
        return best(teachers, plan.inputs.corpus.domains)
    log.warning("No biaffine trial succeeded, so nothing is taught.")
    return None


def labelled_by(teacher: Result, words: Treebank, home: Home, runner: Runner) -> Treebank:
    path = home.cache / "labelled" / f"{digest(CACHE_FORMAT, teacher.job.key, words.digest())}.parquet"
    if not path.exists():
        log.info("The best biaffine parser is labelling %s words.", f"{len(words.heads):,}")
        with tempfile.TemporaryDirectory() as scratch:
            runner.checkpoints.restore(teacher, Path(scratch))
            files = ray.put(read_folder(Path(scratch, PARSER_FOLDER)))
        task = ray.remote(label).options(num_gpus=runner.capacity.gpu_share, max_retries=RETRIES)
        parts = np.array_split(np.arange(len(words)), min(math.ceil(len(words.heads) / TASK_WORDS), len(words)))
        trees = ray.get([task.remote(teacher.job.family, files, words.select(part)) for part in parts])
        with replacing(path) as partial:
            write_parquet(concatenate(trees), partial)
    return read_parquet(path)
