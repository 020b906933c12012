"""An ensemble as a parser. Importing it imports no family, and so no torch."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Self, cast

from pydantic import PositiveInt

from arcsweep.config import Config
from arcsweep.errors import InputError
from arcsweep.family import (
    Arcs,
    Capabilities,
    Fit,
    Parser,
    Training,
    WordMapping,
    any_of_families_with,
    families_with,
    find_family,
    load_parser,
)
from arcsweep.files.stored import Stored
from arcsweep.morphology import Morphology
from arcsweep.parsers.classes import Classes
from arcsweep.parsers.ensemble.averaging import mean_shortlist
from arcsweep.parsers.ensemble.ballot import Ballot, MeanOfBallots
from arcsweep.parsers.graph.prediction import best_parse
from arcsweep.parsers.graph.shortlist import Shortlist
from arcsweep.parsers.graph.voting import Voter
from arcsweep.treebank import Column, Floats, Ints, Treebank
from arcsweep.vectors import Vectors

ENSEMBLE_FILE = "ensemble.json"


class _Roster(Stored, frozen=True):
    """The content of `ENSEMBLE_FILE`."""

    family: str
    members: PositiveInt


@dataclass(frozen=True)
class EnsembleParser:
    """Graph parsers that average their log probabilities for heads, labels and tags. `of` makes one.

    Attributes:
        family: The name of the members' family.
        members: The first also gives the decoder, the lemmas and features, and the sources of the words' vectors.
    """

    config_type: ClassVar[type[Config]] = Config
    # Whether it has an encoder or can use a GPU depends on its members, so callers ask of `Model.network_family`.
    capabilities: ClassVar[Capabilities] = Capabilities(needs_tags=False, keeps_arcs=True, can_teach=True)

    family: str
    members: tuple[Voter, ...]

    @staticmethod
    def of(parsers: Sequence[Parser]) -> "EnsembleParser":
        """Make an ensemble of these parsers, the best first.

        Raises:
            InputError: If there are none, or they are not of one family that can vote, or differ in their tags, labels
                or word vectors.
        """
        if not parsers:
            raise InputError("an ensemble needs at least one parser.")
        family = _voting_family(parsers[0])
        for number, parser in enumerate(parsers, 1):
            if type(parser) is not type(parsers[0]):
                raise InputError(
                    f"an ensemble's members must be of one family, but parser 1 is a {type(parsers[0]).__name__} "
                    f"and parser {number} is a {type(parser).__name__}. Make an ensemble of each family."
                )
        return _assemble(family, parsers)

    @classmethod
    def fit(cls, config: Config, training: Training) -> Iterator[Fit[Self]]:
        """Refuse, since an ensemble has no weights of its own."""
        raise InputError("an ensemble is not trained. Train its members, and give them to `EnsembleParser.of`.")

    def only(self, indices: Sequence[int]) -> Self:
        """Return the ensemble of the members with these indices."""
        return replace(self, members=tuple(self.members[index] for index in indices))

    @property
    def classes(self) -> Classes:
        return self.members[0].classes

    @property
    def morphology(self) -> Morphology:
        return self.members[0].morphology

    @property
    def morphology_columns(self) -> list[str]:
        return self.morphology.columns

    def without_morphology(self) -> Self:
        return replace(self, members=tuple(member.without_morphology() for member in self.members))

    def parse(self, bank: Treebank) -> Arcs:
        """Tag and parse sentences. Words that have heads in `bank` keep them, and their labels unless those are `_`."""
        return self.vote(bank, [Ballot(member, bank) for member in self.members])

    def vote(self, bank: Treebank, ballots: Sequence[Ballot]) -> Arcs:
        """Return what `parse` does, given each member's ballot for these sentences."""
        return best_parse(self.members[0], bank, MeanOfBallots(ballots), ballots[0].sources)

    def trees(self, ballots: Sequence[Ballot]) -> tuple[Ints, Floats]:
        """Return the (n_words,) heads of the best trees under the members' mean scores, and their probabilities."""
        return mean_shortlist([ballot.shortlist for ballot in ballots]).trees(self.members[0].decoder)

    def save(self, folder: Path) -> None:
        for number, member in enumerate(self.members, 1):
            member_folder(folder, number).mkdir(exist_ok=True)
            member.save(member_folder(folder, number))
        roster = _Roster(family=self.family, members=len(self.members))
        (folder / ENSEMBLE_FILE).write_text(roster.model_dump_json(), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, vectors: Vectors, device: str = "cpu") -> "EnsembleParser":
        """Read what `save` wrote. Members that cannot parse on a GPU ignore `device`."""
        roster = _Roster.read(json.loads((folder / ENSEMBLE_FILE).read_bytes()), ENSEMBLE_FILE)
        folders = (member_folder(folder, number) for number in range(1, roster.members + 1))
        return _assemble(roster.family, [load_parser(roster.family, member, vectors, device) for member in folders])

    @staticmethod
    def precompile() -> None:
        """Compile the loop that only ensembles use."""
        shortlist = Shortlist.empty(Treebank.of_words([["One"]]))
        shortlist.heads.fill(0)
        shortlist.log_probabilities.fill(0)
        mean_shortlist([shortlist])


class WordMappingEnsemble(EnsembleParser):
    """An ensemble whose members are `WordMapping`. Each has vectors of its own, and it shows the first one's."""

    def unmapped(self) -> Self:
        """Return the same ensemble, in which no member has a mapper."""
        return replace(self, members=tuple(cast(Voter, member.unmapped()) for member in self._mapping_members))

    def embed(self, forms: list[str]) -> tuple[Floats, Column]:
        return self._mapping_members[0].embed(forms)

    def vocabulary(self) -> list[str]:
        return self._mapping_members[0].vocabulary()

    @property
    def _mapping_members(self) -> tuple[WordMapping, ...]:
        return cast(tuple[WordMapping, ...], self.members)


def _voting_family(parser: Parser) -> str:
    """Return the name of a parser's family, which must be able to vote."""
    for name in families_with("can_vote"):
        if type(parser) is find_family(name):
            return name
    raise InputError(
        f"a {type(parser).__name__} cannot be in an ensemble. A {any_of_families_with('can_vote')} parser can."
    )


def _assemble(family: str, parsers: Sequence[Parser]) -> EnsembleParser:
    """Make an ensemble of parsers of one family, once they are seen to have the same classes and vectors."""
    members = cast(tuple[Voter, ...], tuple(parsers))
    first, *others = members
    for number, member in enumerate(others, 2):
        if member.classes != first.classes:
            raise InputError(
                f"parsers 1 and {number} of an ensemble have different tags or labels, so their scores cannot be "
                "averaged. Use parsers that were trained on the same trees."
            )
        if member.vectors is not first.vectors and member.vectors.digest != first.vectors.digest:
            raise InputError(
                f"parsers 1 and {number} of an ensemble have different word vectors, and a model holds one table. "
                "Use parsers that were trained with the same vectors."
            )
    ensemble_class = WordMappingEnsemble if isinstance(first, WordMapping) else EnsembleParser
    return ensemble_class(family, members)


def member_folder(folder: Path, number: int) -> Path:
    """Return where a saved ensemble has one of its members, which count from 1."""
    return folder / f"member-{number}"
