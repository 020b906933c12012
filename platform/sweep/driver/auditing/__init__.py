"""Gets the doubts of an audit from the cluster: `jury` finds parsers in the home, and `training` makes new ones."""

import time
from contextlib import ExitStack
from pathlib import Path

from threadpoolctl import threadpool_limits

from arcsweep.evaluation.audit.doubts import Doubt
from arcsweep.family import capabilities, families_with
from arcsweep.files.hashes import digest
from arcsweep.treebank import Treebank
from platform.cluster import connection
from platform.store.home import Home
from platform.sweep.driver.auditing.jury import jury_from_sweeps
from platform.sweep.driver.launch import explaining_how_to_resume, taking_over
from platform.sweep.spec.request import Request
from platform.sweep.spec.resolve import new_spec
from platform.sweep.summary import command_line


class _AuditHome(Home):
    """The home as an audit uses it. Its journals lie apart, so that no command takes them for sweeps'."""

    def sweep(self, name: str) -> Path:
        return self.root / "audits" / name


def judging_family() -> str:
    """Return the family that an audit trains: the one that scores every arc, and needs no encoder."""
    return next(name for name in families_with("can_vote") if not capabilities(name).has_encoder)


def held_out_doubts(home: Home, request: Request, bank: Treebank, reuses: bool) -> tuple[list[Doubt], str]:
    """Return the doubts that parsers have of the sentences which they did not learn from.

    Args:
        home: The home folder.
        request: The cross-validated sweep of the treebank, as it would be run if the home had no folds.
        bank: The treebank's gold sentences.
        reuses: Whether to use any folds that the home has.

    Returns:
        The doubts, and the command that serves the page with a model of the treebank.

    Raises:
        InputError: An option or the file is wrong.
        SweepInterrupted: The audit was interrupted, or the cluster or a fit failed.
    """
    asked_at = time.time()
    spec = new_spec(home, request)
    name = f"audit-{digest(spec.settings.data, spec.request.folds)}"
    spec = spec.with_settings(name=name, resumed=asked_at)
    jury = jury_from_sweeps(home, spec) if reuses else None
    with ExitStack() as held, explaining_how_to_resume("run the same command again"):
        held.enter_context(threadpool_limits(1))
        held.enter_context(connection.connect(request.address))
        # These import Ray, which must not happen before it is connected.
        from platform.sweep.driver.auditing.training import trained_jury
        from platform.sweep.engine.capacity import Capacity

        capacity = Capacity.survey(request, (jury.spec if jury else spec).uses_gpu)
        if not jury:
            own_home = _AuditHome(home.root)
            held.enter_context(taking_over(own_home, request.storage, name))
            jury = trained_jury(own_home, spec, capacity, reuses)
        return jury.doubts(bank, capacity), command_line(home, None, "serve", *jury.serving)
