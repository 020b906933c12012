"""`--borrow`, first part: makes the starting model if the home lacks it, before any trial divides up the time."""

import logging
import math
from functools import partial

from arcsweep.errors import InputError
from dashboards.names import count_in_words
from platform.sweep.engine.starts import StartMaker
from platform.sweep.engine.steps import Prepare, Steps
from platform.sweep.experiments.base import Experiment, Plan
from platform.sweep.experiments.running import RunningSweep
from platform.sweep.spec.starts import StartingModel

# If the model is still not made after this share of a time budget, the sweep goes on without it.
LATEST_SHARE_OF_BUDGET = 0.4

log = logging.getLogger(__name__)


class Lending(Experiment):
    """Has the lenders' trees made into a starting model, and gives that to the datasets which borrow it."""

    needs = frozenset()
    gives = frozenset({"a starting model"})

    def is_wanted(self) -> bool:
        refit = self.spec.settings.refit
        return bool(self.spec.inputs.start) and (not refit or self._is_refitted)

    def plan(self) -> Plan:
        start = self._start
        recipe = start.recipe
        lenders = ", ".join(f"{source} ({licence})" for source, licence in recipe.licences.items())
        minutes = count_in_words(math.ceil(recipe.seconds / 60), "minute")
        status = "The home has it." if start.was_kept else f"It is made first, in about {minutes}, and then kept."
        return Plan(
            title="the starting model",
            # It is one fit, for which every core waits.
            cost=0 if start.was_kept else recipe.seconds * self.spec.settings.cores,
            lines=[f"Borrow\ta starting model that learnt from {lenders}", f"\t{status}"],
            facts={"borrow": {"key": recipe.key, "lenders": recipe.licences, "kept": start.was_kept}},
        )

    def steps(self, sweep: RunningSweep) -> Steps:
        if not sweep.datasets.has_start:
            yield Prepare(partial(self._provide, sweep))

    @property
    def _start(self) -> StartingModel:
        assert self.spec.inputs.start
        return self.spec.inputs.start

    @property
    def _is_refitted(self) -> bool:
        return any(job.dataset.has_start for job in self.spec.settings.refit)

    def _provide(self, sweep: RunningSweep) -> None:
        """If trials of this sweep have started from the model, it is made again whatever the time."""
        folder = self._start.folder
        is_needed = self._is_refitted or any(result.job.dataset.has_start for result in sweep.choice.finished())
        if is_needed and not folder.exists():
            StartMaker(self._start, sweep.datasets, must_halt=lambda: False).make()
        elif not folder.exists() and sweep.is_first_turn and not sweep.clock.is_stopped():
            self._try_to_make(sweep)
        if folder.exists():
            sweep.datasets.add_start()

    def _try_to_make(self, sweep: RunningSweep) -> None:
        """Make the model, or say why the sweep goes on without."""
        from ray.exceptions import RayError

        start = self._start
        clock = sweep.clock
        latest = LATEST_SHARE_OF_BUDGET * self.spec.seconds_left
        cause = "the time budget is too short to make it"
        try:
            if start.recipe.fits_in(self.spec.seconds_left):
                StartMaker(start, sweep.datasets, lambda: clock.is_stopped() or clock.now > latest).make()
        except (InputError, RayError) as error:
            cause = str(error).strip().splitlines()[-1].rstrip(".")
        if start.folder.exists():
            sweep.datasets.progress.advance("starting model", start.recipe.key, self.plan().cost)
        elif not clock.is_stopped():
            log.warning("The sweep goes on without its starting model: %s.", cause)
