"""The result of an error analysis, as `evaluate` prints it and a sweep stores it."""

from pydantic import BaseModel

Figures = dict[str, int | float]  # Counts and percentages, by name. A percentage of nothing is left out.


class Example(BaseModel):
    """One word that shows what a row is about. Sentences and words count from 1."""

    sentence: int
    word: int
    values: list[str] = []  # In a row about tags, features or lemmas, the gold value and then each system's.


class ErrorRow(BaseModel):
    """One row of a table, such as that of one label or one confusion."""

    name: str
    words: int  # The number of gold words that it is about.
    systems: list[Figures]  # The figures of each system. They are empty for one that does not predict the column.
    examples: list[Example]


class ShownArcs(BaseModel):
    """One analysis of an example's sentence, with one item a word."""

    heads: list[int]  # A word has -1 if its head is not in this sentence.
    labels: list[str]


class Shown(BaseModel):
    """An example's sentence, with its gold tree and each system's."""

    words: list[str]
    scored: list[bool]  # Whether each word counts in the attachment scores.
    gold: ShownArcs
    systems: list[ShownArcs]


class Errors(BaseModel):
    """A whole error analysis."""

    tables: dict[str, list[ErrorRow]]  # The tables that have any rows, by name.
    sentences: dict[int, Shown]  # The sentences of all examples, by their numbers.
