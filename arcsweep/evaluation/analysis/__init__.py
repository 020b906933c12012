"""Error analysis: what some parses of the same sentences get wrong, counted in several ways, with examples."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from arcsweep.evaluation.analysis.pairing import UNPAIRED, Paired
from arcsweep.evaluation.conll18 import UNIVERSAL_FEATURES
from arcsweep.evaluation.scoring import Convention, counted
from arcsweep.treebank import Column, Treebank

COMMONEST = 12  # The rows of a table of confusions.
EXAMPLES, BEST_LENGTH, LONGEST = 2, 7, 200  # For each row; and their words, ideally and at most.
ARC_LENGTHS = {"root": 0, "1": 1, "2": 2, "3": 3, "4–6": 4, "7–10": 7, "11+": 11}  # Each with its least.
SENTENCE_LENGTHS = {"1–5": 1, "6–10": 6, "11–20": 11, "21–30": 21, "31–40": 31, "41+": 41}
COLUMNS = {"forms": "Words", "upos": "UPOS", "xpos": "XPOS", "feats": "UFeats", "lemmas": "Lemmas"}

Flags = NDArray[np.bool_]
Figures = dict[str, int | float]  # Counts, and percentages. A percentage of nothing is left out.


class Example(BaseModel):
    """Sentences and words count from 1."""

    sentence: int
    word: int
    values: list[str] = []  # In a row about tags, features or lemmas: the gold value, then each system's.


class Row(BaseModel):
    name: str
    words: int  # The gold words that it is about.
    systems: list[Figures]  # Empty for a system that does not predict the column.
    examples: list[Example]


class Arcs(BaseModel):
    heads: list[int]  # -1 is no head in this sentence.
    labels: list[str]


class Shown(BaseModel):
    """An example's sentence."""

    words: list[str]
    scored: list[bool]
    gold: Arcs
    systems: list[Arcs]


class Errors(BaseModel):
    tables: dict[str, list[Row]]  # Those that have rows.
    sentences: dict[int, Shown]


def analyse(
    gold: Treebank, parses: Sequence[Paired], convention: Convention = Convention.NO_PUNCT, seen: Flags | None = None
) -> Errors:
    """`seen` says of each word whether training had it, as `in_training` does. Confusions rank by the first parse.

    The tables of arcs cover the words that the convention counts. Those of tags, features and lemmas cover all.
    """
    counter = _Counter(gold, parses, counted(gold, convention))
    places = np.arange(len(gold.heads)) - np.repeat(gold.starts[:-1], gold.lengths) + 1
    tags = "upos" if _is_filled(gold.upos) else "xpos"
    tables = {
        "labels": counter.labels(),
        "confusions": counter.confusions("labels", counter.scored, lambda label: {"": relation(label)}),
        "arc_length": counter.attachment(_binned(np.abs(gold.heads - places) * (gold.heads > 0), ARC_LENGTHS)),
        "sentence_length": counter.attachment(_binned(np.repeat(gold.lengths, gold.lengths), SENTENCE_LENGTHS)),
        "vocabulary": counter.attachment({} if seen is None else {"seen": seen, "unseen": ~seen}),
        "columns": counter.columns(),
        "tags": counter.confusions(tags, _annotated(gold, tags), lambda tag: {"": tag}),
        "features": counter.confusions("feats", np.ones_like(counter.scored), _features),
        "lemmas": counter.confusions("lemmas", _annotated(gold, "lemmas"), lambda lemma: {"": lemma}),
    }
    numbers = sorted({one.sentence for rows in tables.values() for row in rows for one in row.examples})
    return Errors(
        tables={name: rows for name, rows in tables.items() if rows},
        sentences={number: counter.shown(number - 1) for number in numbers},
    )


def in_training(bank: Treebank, training: Treebank) -> Flags:
    """For each word, whether the training sentences have its form, whatever its capitals."""

    def folded(form: str) -> str:
        return unicodedata.normalize("NFC", form).lower()

    known = set(map(folded, training.forms.values))
    return bank.forms.map(lambda form: folded(form) in known, np.bool_)


def relation(label: str) -> str:
    """A label as it is scored, without its subtype."""
    return label.partition(":")[0]


def _binned(values: NDArray[np.integer], bins: dict[str, int]) -> dict[str, Flags]:
    numbers = np.digitize(values, list(bins.values()))
    return {name: numbers == number for number, name in enumerate(bins, 1)}


def _column(bank: Treebank, name: str) -> Column:
    column: Column = getattr(bank, name, None) or bank.column(name)
    return column


def _is_filled(column: Column) -> bool:
    return bool(column.map(lambda value: value not in ("_", UNPAIRED), np.bool_).any())


def _annotated(bank: Treebank, name: str) -> Flags:
    return _column(bank, name).map("_".__ne__, np.bool_)


def _features(feats: str) -> dict[str, str]:
    return {pair.partition("=")[0]: pair for pair in feats.split("|") if pair != "_"}


def _universal(feats: str) -> str:
    return "|".join(sorted(pair for name, pair in _features(feats).items() if name in UNIVERSAL_FEATURES))


def _percentages(**shares: tuple[int, int]) -> Figures:
    return {name: 100 * part / whole for name, (part, whole) in shares.items() if whole}


@dataclass
class _Counter:
    gold: Treebank
    parses: Sequence[Paired]
    scored: Flags
    _relations: list[NDArray[np.int32]] = field(init=False)  # The gold ones, then each parse's,
    _names: dict[str, int] = field(default_factory=dict)  # by these numbers.

    def __post_init__(self) -> None:
        self._banks = [self.gold, *(one.bank for one in self.parses)]
        self._relations = [bank.labels.map(self._number) for bank in self._banks]
        self._spare = [[self._number(label) for label in one.spare] for one in self.parses]
        self._attached = [self.scored & (one.bank.heads == self.gold.heads) for one in self.parses]
        pairs = zip(self._attached, self._relations[1:], strict=True)
        self._labelled = [attached & (own == self._relations[0]) for attached, own in pairs]
        self._owners = np.repeat(np.arange(len(self.gold)), self.gold.lengths)

    def _number(self, label: str) -> int:
        return self._names.setdefault(relation(label), len(self._names))

    def labels(self) -> list[Row]:
        """A word is right if it has both the label and the gold head, as in LAS."""
        rows = []
        for name, number in self._names.items():
            wanted, *given = (self.scored & (own == number) for own in self._relations)
            words, systems, wrong = int(wanted.sum()), [], []
            for own, labelled, spare in zip(given, self._labelled, self._spare, strict=True):
                predicted, right = int(own.sum()) + spare.count(number), int((own & labelled).sum())
                shares = _percentages(precision=(right, predicted), recall=(right, words))
                shares |= _percentages(f1=(2 * right, predicted + words))
                systems.append({"predicted": predicted, "right": right} | shares)
                wrong.append((wanted | own) & ~labelled)
            if name != UNPAIRED and (words or any(one["predicted"] for one in systems)):
                rows.append(Row(name=name, words=words, systems=systems, examples=self._examples([*wrong, wanted])))
        return sorted(rows, key=lambda row: (-row.words, row.name))

    def attachment(self, classes: dict[str, Flags]) -> list[Row]:
        rows = []
        for name, members in classes.items():
            if words := int((members := members & self.scored).sum()):
                systems = []
                for flags in zip(self._attached, self._labelled, strict=True):
                    attached, labelled = (int((members & one).sum()) for one in flags)
                    shares = _percentages(uas=(attached, words), las=(labelled, words))
                    systems.append({"attached": attached, "labelled": labelled} | shares)
                wrong = [members & ~one for one in (*self._attached, *self._labelled)]
                rows.append(Row(name=name, words=words, systems=systems, examples=self._examples([*wrong, members])))
        return rows

    def columns(self) -> list[Row]:
        """As in the CoNLL 2018 scorer, only universal features count, and any lemma is right where gold has none."""
        paired, rows = [one.bank.forms.map(UNPAIRED.__ne__, np.bool_) for one in self.parses], []
        for column, name in COLUMNS.items():
            members = _annotated(self.gold, column) | (column not in ("upos", "xpos"))
            words, systems, wrong = int(members.sum()), [dict[str, int | float]() for _ in self.parses], []
            for number in self._predicting(column):
                both = Column.join([_column(self._banks[side], column) for side in (0, 1 + number)])
                codes = Column.of(map(_universal if column == "feats" else str, both.values)).codes[both.codes]
                right = np.equal(*np.split(codes, 2)) | (~_annotated(self.gold, column) & (column == "lemmas"))
                count = int((right := members & paired[number] & right).sum())
                systems[number] = {"right": count} | _percentages(accuracy=(count, words))
                wrong.append(members & ~right)
            if wrong and (column != "forms" or not np.all(paired)):
                examples = self._examples([*wrong, members], column)
                rows.append(Row(name=name, words=words, systems=systems, examples=examples))
        return rows

    def confusions(self, column: str, members: Flags, parts: Callable[[str], dict[str, str]]) -> list[Row]:
        """The commonest changes from a gold value. Each of a value's `parts` is compared with that of its name."""
        numbers, wanted = self._predicting(column), _column(self.gold, column).tolist()
        mistakes = defaultdict[tuple[str, str, str], list[list[int]]](lambda: [[] for _ in self.parses])
        for number in numbers:
            given = _column(self.parses[number].bank, column).tolist()
            for word in np.flatnonzero(members).tolist():
                if given[word] not in (wanted[word], UNPAIRED):
                    ours, theirs = parts(wanted[word]), parts(given[word])
                    for part in ours | theirs:
                        if ours.get(part) != theirs.get(part):
                            mistakes[part, ours.get(part, "none"), theirs.get(part, "none")][number].append(word)
        rows, gold = [], _column(self.gold, column)
        for key in sorted(mistakes, key=lambda key: ([-len(words) for words in mistakes[key]], key))[:COMMONEST]:
            (part, right, wrong), found = key, mistakes[key]
            having = np.array([parts(value).get(part, "none") == right for value in gold.values])[gold.codes]
            flags = [np.isin(np.arange(len(wanted)), words) for words in found]
            rows.append(
                Row(
                    name=f"{right} → {wrong}",
                    words=int((having & members).sum()),
                    systems=[{"count": len(words)} if n in numbers else {} for n, words in enumerate(found)],
                    examples=self._examples(flags, column if column in COLUMNS else None),
                )
            )
        return rows

    def _predicting(self, column: str) -> list[int]:
        """The numbers of the parses that can be scored on a column."""
        in_gold, *filled = (_is_filled(_column(bank, column)) for bank in self._banks)
        return [number for number, has in enumerate(filled) if has and in_gold]

    def _examples(self, choices: Iterable[Flags], column: str | None = None) -> list[Example]:
        """From sentences that are quick to read, and that differ. Earlier `choices` of words are used up first."""
        gold, found, lengths = self.gold, dict[bytes, Example](), self.gold.lengths[self._owners]
        columns = [_column(bank, column) for bank in self._banks] if column else []
        for flags in choices:
            words = np.flatnonzero(flags & (lengths <= LONGEST))
            for word in words[np.argsort(np.abs(lengths[words] - BEST_LENGTH), kind="stable")]:
                start, end = gold.starts[(sentence := self._owners[word]) : sentence + 2]
                values = [one.values[one.codes[word]] for one in columns]
                example = Example(sentence=int(sentence) + 1, word=int(word - start) + 1, values=values)
                found.setdefault(gold.forms.codes[start:end].tobytes(), example)
                if len(found) == EXAMPLES:
                    return list(found.values())
        return list(found.values())

    def shown(self, sentence: int) -> Shown:
        span = slice(*self.gold.starts[sentence : sentence + 2])

        def texts(column: Column) -> list[str]:
            return [column.values[code] for code in column.codes[span]]

        gold, *systems = (Arcs(heads=bank.heads[span].tolist(), labels=texts(bank.labels)) for bank in self._banks)
        return Shown(words=texts(self.gold.forms), scored=self.scored[span].tolist(), gold=gold, systems=systems)
