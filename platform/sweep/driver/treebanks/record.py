"""What a run over several treebanks stores in order to be resumed. All else is in its sweeps' journals."""

import json
import time
from typing import Any, Self

from pyarrow import ArrowException
from pydantic import BaseModel, Field

from arcsweep.corpora.names import check_name
from arcsweep.errors import InputError
from platform.store.home import Home
from platform.sweep.engine.journal import TREEBANKS
from platform.sweep.spec.request import Request
from platform.sweep.spec.resuming import CHANGEABLE, EXTENDING, SEARCHING_ON, check_changes, renewed_options
from trainables.storage import Storage

RECORD_FORMAT = 1
_ASKING_FOR_WORK = EXTENDING | {"no_test"}  # Given with --resume, each of these opens a finished sweep again.


class TreebankState(BaseModel):
    """How far one treebank's sweep is."""

    # Whether its search has run to its end. It then gets no more of the time budget.
    has_searched: bool = False
    # Whether it has done all that was asked, so that its stored result stands.
    is_finished: bool = False
    # The options that were given with --resume since it last finished.
    changed: list[str] = []


class TreebanksRecord(BaseModel):
    """The record of a run, which is written again whenever it changes."""

    format: int = RECORD_FORMAT
    # The options that were given, with the run's name. The others are left out, since a preset may set them.
    options: dict[str, Any]
    # The state of each treebank, by the name of its sweep.
    sweeps: dict[str, TreebankState]
    # The parts of `Steering` that a program gave it.
    steered_by: list[str]
    started: float = Field(default_factory=time.time)
    # The seconds that it has used of its time budget.
    spent: float = 0

    @classmethod
    def new(cls, request: Request, steered_by: list[str]) -> Self:
        """Return the record of a run that has not begun. The request must have a name."""
        sweeps = {str(own.name): TreebankState() for own in request.by_treebank()}
        return cls(options=request.model_dump(mode="json", exclude_unset=True), sweeps=sweeps, steered_by=steered_by)

    @classmethod
    def find(cls, home: Home, storage: str | None, name: str) -> Self | None:
        """Return the record of the run of this name, if there is one. `storage` is used only if the home has none."""
        in_home = cls._read(home.storage(None, check_name("sweep", name)))
        if in_home:
            storage = in_home.request.storage
        in_storage = cls._read(home.storage(storage, name)) if storage else None
        return in_storage or in_home  # The storage is written first, and another machine may have written it since.

    @classmethod
    def _read(cls, folder: str) -> Self | None:
        storage = Storage(folder)
        try:
            if not storage.holds(TREEBANKS):
                return None
            stored = json.loads(storage.read(TREEBANKS))
            if stored["format"] > RECORD_FORMAT:
                raise ValueError(f"its format is {stored['format']}, and this release reads {RECORD_FORMAT}")
            return cls.model_validate(stored)
        except (OSError, ArrowException, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{folder}/{TREEBANKS} cannot be read. Check --home and --storage: {error}") from None

    @property
    def name(self) -> str:
        return str(self.options["name"])

    @property
    def request(self) -> Request:
        """The request for all the treebanks."""
        return Request.check(self.options, "sweep")

    def save(self, home: Home) -> None:
        """Write the record to any storage, and to the home."""
        content = self.model_dump_json(indent=2).encode()
        for storage in dict.fromkeys([self.request.storage, None]):
            Storage(home.storage(storage, self.name)).publish(TREEBANKS, content)

    def amend(self, now: Request, typed: dict[str, Any]) -> None:
        """Take in the options of a command that resumes the run, as a single sweep would.

        Args:
            now: That command's request.
            typed: The options that the user typed.

        Raises:
            InputError: An option that must stay was changed.
        """
        before = self.request
        given = renewed_options(before, now) | typed
        after = Request.check(self.options | given, "sweep")
        check_changes(self.name, before, after, given)
        changed = {field for field in given if field in CHANGEABLE or getattr(after, field) != getattr(before, field)}
        self.options = after.model_dump(mode="json", include=self.options.keys() | changed)
        if changed & SEARCHING_ON:
            self.spent = 0
        for state in self.sweeps.values():
            state.changed = sorted({*state.changed, *changed})
            if changed & _ASKING_FOR_WORK:
                state.is_finished = False
            if changed & SEARCHING_ON:
                state.has_searched = False
