"""An ensemble as a parser. Importing it imports no family, and so no torch."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self, cast

from pydantic import Field, model_validator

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
    capabilities,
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


class Roster(Stored, frozen=True):
    """The content of `ENSEMBLE_FILE`."""

    format: int = 2
    families: list[str] = Field(min_length=1)  # The family of each member.

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, content: dict[str, Any]) -> dict[str, Any]:
        """Format 1 has one family for all the members, and their number."""
        if content.get("format") == 1:
            return {"families": [content["family"]] * content["members"]}
        return content


@dataclass(frozen=True)
class EnsembleParser:
    """Graph parsers that average their log probabilities for heads, labels and tags. `of` makes one.

    Attributes:
        families: The family of each member.
        members: The first also gives the decoder, the lemmas and features, and the sources of the words' vectors.
    """

    config_type: ClassVar[type[Config]] = Config
    # Whether it has an encoder or can use a GPU depends on its members, so callers ask of `Model.network_family`.
    capabilities: ClassVar[Capabilities] = Capabilities(needs_tags=False, keeps_arcs=True, can_teach=True)

    families: tuple[str, ...]
    members: tuple[Voter, ...]

    @staticmethod
    def of(parsers: Sequence[Parser]) -> "EnsembleParser":
        """Make an ensemble of these parsers, the best first.

        Raises:
            InputError: If there are none, or one is of a family that cannot vote, or they differ in their tags,
                labels or word vectors.
        """
        if not parsers:
            raise InputError("an ensemble needs at least one parser.")
        return _assemble([_voting_family(parser) for parser in parsers], parsers)

    @classmethod
    def fit(cls, config: Config, training: Training) -> Iterator[Fit[Self]]:
        """Refuse, since an ensemble has no weights of its own."""
        raise InputError("an ensemble is not trained. Train its members, and give them to `EnsembleParser.of`.")

    def only(self, indices: Sequence[int]) -> "EnsembleParser":
        """Return the ensemble of the members with these indices."""
        return _assemble([self.families[index] for index in indices], [self.members[index] for index in indices])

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
        roster = Roster(families=list(self.families))
        (folder / ENSEMBLE_FILE).write_text(roster.model_dump_json(), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, vectors: Vectors, device: str = "cpu") -> "EnsembleParser":
        """Read what `save` wrote. Members that cannot parse on a GPU ignore `device`."""
        roster = Roster.read(json.loads((folder / ENSEMBLE_FILE).read_bytes()), ENSEMBLE_FILE)
        members = [
            load_parser(family, member_folder(folder, number), vectors, device)
            for number, family in enumerate(roster.families, 1)
        ]
        return _assemble(roster.families, members)

    @staticmethod
    def precompile() -> None:
        """Compile the loop that only ensembles use."""
        shortlist = Shortlist.empty(Treebank.of_words([["One"]]))
        shortlist.heads.fill(0)
        shortlist.log_probabilities.fill(0)
        mean_shortlist([shortlist])


class WordMappingEnsemble(EnsembleParser):
    """An ensemble whose first member is `WordMapping`. It shows that member's trained vectors."""

    def unmapped(self) -> Self:
        """Return the same ensemble, in which no member has a mapper."""
        members = (member.unmapped() if isinstance(member, WordMapping) else member for member in self.members)
        return replace(self, members=cast(tuple[Voter, ...], tuple(members)))

    def embed(self, forms: list[str]) -> tuple[Floats, Column]:
        return self._first.embed(forms)

    def vocabulary(self) -> list[str]:
        return self._first.vocabulary()

    @property
    def _first(self) -> WordMapping:
        return cast(WordMapping, self.members[0])


def _voting_family(parser: Parser) -> str:
    """Return the name of a parser's family, which must be able to vote."""
    for name in families_with("can_vote"):
        if type(parser) is find_family(name):
            return name
    raise InputError(
        f"a {type(parser).__name__} cannot be in an ensemble. A {any_of_families_with('can_vote')} parser can."
    )


def _assemble(families: Sequence[str], parsers: Sequence[Parser]) -> EnsembleParser:
    """Make an ensemble of parsers of these families, once they are seen to have the same classes and vectors."""
    members = cast(tuple[Voter, ...], tuple(parsers))
    first, *others = members
    for number, member in enumerate(others, 2):
        if member.classes != first.classes:
            raise InputError(
                f"parsers 1 and {number} of an ensemble have different tags or labels, so their scores cannot be "
                "averaged. Use parsers that were trained on the same trees."
            )
    pairs = zip(families, members, strict=True)
    tables = [member.vectors for family, member in pairs if not capabilities(family).has_encoder]
    if any(table is not tables[0] and table.digest != tables[0].digest for table in tables):
        raise InputError(
            "the parsers of an ensemble have different word vectors, and a model holds one table. "
            "Use parsers that were trained with the same vectors."
        )
    ensemble_class = WordMappingEnsemble if isinstance(first, WordMapping) else EnsembleParser
    return ensemble_class(tuple(families), members)


def member_folder(folder: Path, number: int) -> Path:
    """Return where a saved ensemble has one of its members, which count from 1."""
    return folder / f"member-{number}"
