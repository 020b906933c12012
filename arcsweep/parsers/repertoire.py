"""All that a parser may predict beside heads, and how one that learnt from several treebanks is kept to one's."""

from dataclasses import dataclass
from typing import Protocol, Self, cast

from arcsweep.family import Parser
from arcsweep.morphology import Morphology
from arcsweep.parsers.classes import Classes
from arcsweep.treebank import Treebank


class Narrowing(Protocol):
    """What a parser provides if its family has the capability `can_be_narrowed`."""

    def narrowed(self, repertoire: "Repertoire") -> Self:
        """Return the same parser, which predicts only what is in a repertoire of some of its training trees."""


@dataclass(frozen=True)
class Repertoire:
    """The labels, tags, features and lemmas of some training trees."""

    classes: Classes
    morphology: Morphology

    @classmethod
    def of(cls, bank: Treebank) -> Self:
        return cls(Classes.of(bank), Morphology.of(bank))

    def imposed_on(self, parser: Parser) -> Parser:
        """Return a `Narrowing` parser as one that predicts nothing else."""
        return cast(Parser, cast(Narrowing, parser).narrowed(self))
