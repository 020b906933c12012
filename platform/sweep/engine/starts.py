"""Has the cluster train a starting model that the home lacks. Of several sweeps that want it, one does."""

import logging
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from filelock import BaseFileLock, FileLock, Timeout

from arcsweep.files.arrays import Arrays, read_folder, write_folder
from arcsweep.files.writing import replacing
from platform.sweep.engine.datasets import Datasets
from platform.sweep.spec.starts import StartingModel
from trainables.encoder_files import LinkedEncoders
from trainables.start import FitStart

_POLL_SECONDS = 1

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StartMaker:
    """Makes one starting model.

    Attributes:
        start: The model's recipe and place.
        datasets: The sweep's datasets, which have its cluster and the encoder's files.
        must_halt: Says whether to give up. What has been learnt by the last whole epoch is kept for the next attempt.
    """

    start: StartingModel
    datasets: Datasets
    must_halt: Callable[[], bool]

    def make(self) -> None:
        """Return once the home has the model, or it is time to give up."""
        self.start.folder.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.start.lock_file)
        if not self._acquire(lock):
            return
        try:
            if not self.start.folder.exists():
                self._train()
        finally:
            lock.release()

    def _acquire(self, lock: BaseFileLock) -> bool:
        """Wait for any other sweep that is making the model, and return whether this one has got the lock."""
        with suppress(Timeout):
            return bool(lock.acquire(blocking=False))
        log.info("Another sweep is making the same starting model. Waiting for it.")
        while not self.must_halt():
            with suppress(Timeout):
                return bool(lock.acquire(timeout=_POLL_SECONDS))
        return False

    def _train(self) -> None:
        start = self.start
        recipe = start.recipe
        trees = start.trees()
        state = read_folder(start.state_folder)
        log.info(
            "%s the starting model, from %s words of %s. Later sweeps of this home will find it in %s.",
            "Going on with" if state else "Making",
            f"{len(trees.heads):,}",
            recipe.sources,
            start.folder,
        )
        encoder = self.datasets.encoder_files(recipe.config["encoder"])
        job = FitStart(recipe.family, recipe.config, trees, encoder, state)
        for snapshot in self.datasets.capacity.follow(job, self.must_halt):
            if snapshot.progress < 1:
                self._keep_state(snapshot.files)
            else:
                start.keep(snapshot.files, trees)
                shutil.rmtree(start.state_folder, ignore_errors=True)
                self._share_encoder()
            log.info("The starting model is %.0f%% trained.", 100 * snapshot.progress)

    def _share_encoder(self) -> None:
        """Keep one copy of the files that the model has in common with checkpoints, such as its table of pieces."""
        sweep_folder = self.datasets.home.sweep(self.datasets.spec.settings.name)
        LinkedEncoders.beside(sweep_folder).share(self.start.folder)

    def _keep_state(self, files: Arrays) -> None:
        """A crash leaves a whole state or none."""
        folder = self.start.state_folder
        with replacing(folder) as new:
            write_folder(files, new)
            shutil.rmtree(folder, ignore_errors=True)
