"""`python -m platform.evaluate`: score a parsed file, and test it against another."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from arcsweep.annotation.sentence import Sentence
from arcsweep.conllu import read_gold, to_treebank
from arcsweep.errors import InputError
from arcsweep.evaluation.analysis import analyse
from arcsweep.evaluation.analysis.records import Errors, Example
from arcsweep.evaluation.breakdown import in_training
from arcsweep.evaluation.scoring import Convention, counted
from arcsweep.evaluation.significance import BOOTSTRAP_SAMPLES, Comparison, bootstrap
from arcsweep.files.text import DEFAULT_ENCODING
from arcsweep.results.error_tables import KINDS
from arcsweep.results.tables import Table, format_gain, format_interval
from platform.cli import DEFAULT_HOME, EncodingOption, HomeOption, JsonOption, new_app, reporting
from platform.scored_files import GoldFile, ScoredFile

CONTEXT_WORDS = 3  # How many words are shown on each side of an example.

app = new_app()


@app.command()
@reporting
def evaluate(
    gold: Annotated[Path, typer.Argument(help="The annotated file.")],
    predicted: Annotated[Path, typer.Argument(help="A parse of the same words, or with conll18 of the same text.")],
    against: Annotated[Path | None, typer.Option(help="Another parse, for the paired bootstrap.")] = None,
    convention: Annotated[
        Convention, typer.Option(help="conll18 counts punctuation, and the words may differ.")
    ] = Convention.NO_PUNCT,
    errors: Annotated[
        bool, typer.Option("--errors", help="Also count the errors by label, length, tag, feature and lemma.")
    ] = False,
    train: Annotated[
        Path | None, typer.Option(help="The training file, for --errors to tell seen words from unseen ones.")
    ] = None,
    encoding: EncodingOption = DEFAULT_ENCODING,
    as_json: JsonOption = False,
    home: HomeOption = DEFAULT_HOME,
) -> None:
    """Print UAS and LAS, and with conll18 all of that shared task's scores. Words with no gold head are left out."""
    if train and not errors:
        raise InputError("--train serves only the error analysis. Add --errors.")
    gold_file = GoldFile.read(gold, encoding)
    words = int(counted(gold_file.bank, convention).sum())
    if not words:
        raise InputError(f"{gold}: no word that counts has a head. Is the gold file first?")
    paths = [predicted, against] if against else [predicted]
    parses = [ScoredFile.read(path, gold_file, encoding, convention) for path in paths]
    evaluation = _Evaluation(
        gold=gold_file,
        convention=convention,
        words=words,
        parses=parses,
        gains=_test_gains(*parses) if against else {},
        errors=_analyse_errors(gold_file, parses, convention, train, encoding) if errors else None,
    )
    if as_json:
        print(json.dumps(evaluation.as_json()))
    else:
        evaluation.print()


def _test_gains(parse: ScoredFile, rival: ScoredFile) -> dict[str, Comparison]:
    """Test one parse's gains in UAS and LAS over another's, with the paired bootstrap."""
    return {metric: bootstrap(parse.tally, rival.tally, metric=metric) for metric in ("uas", "las")}


def _analyse_errors(
    gold: GoldFile, parses: list[ScoredFile], convention: Convention, train: Path | None, encoding: str
) -> Errors:
    is_seen = None
    if train:
        is_seen = in_training(gold.bank, to_treebank(read_gold(train, encoding)))
    return analyse(gold.bank, [parse.pair_words() for parse in parses], convention, is_seen)


@dataclass(frozen=True)
class _Evaluation:
    """All that the command reports.

    Attributes:
        words: The number of gold words that count under the convention.
        parses: The predicted file, and then that of `--against` if there is one.
        gains: The test of the first parse's gain over the second, by metric. It is empty without `--against`.
        errors: The error analysis, if `--errors` asked for it.
    """

    gold: GoldFile
    convention: Convention
    words: int
    parses: list[ScoredFile]
    gains: dict[str, Comparison]
    errors: Errors | None

    def as_json(self) -> dict[str, Any]:
        parse = self.parses[0]
        result = parse.scores | {
            "words": self.words,
            "sentences": len(self.gold.sentences),
            "convention": self.convention,
            "margins": parse.tally.margins(),
        }
        if self.gains:
            result["against"] = self.parses[1].scores
            result |= asdict(self.gains["uas"])
            result["las_test"] = asdict(self.gains["las"])
        if self.errors:
            result["errors"] = self.errors.model_dump(mode="json")
        return result

    def print(self) -> None:
        self._print_scores()
        self._print_intervals()
        self._print_gains()
        if self.convention == Convention.CONLL18:
            self._print_conll18()
        if self.errors:
            self._print_errors(self.errors)

    def _print_scores(self) -> None:
        for index, parse in enumerate(self.parses):
            note = f"{self.words:,} words, convention {self.convention}" if index == 0 else parse.path
            print(f"UAS {parse.scores['uas']:.2f}  LAS {parse.scores['las']:.2f}  ({note})")

    def _print_intervals(self) -> None:
        margins = [parse.tally.margins() for parse in self.parses]
        widths = "; ".join(f"UAS ± {margin['uas']:.2f}, LAS ± {margin['las']:.2f}" for margin in margins)
        sentences = margins[0]["sentences"]
        passages = np.count_nonzero(self.parses[0].tally.by_passage().words)
        print(f"95% intervals, from {sentences:,.0f} sentences in {passages:,} passages: {widths}")

    def _print_gains(self) -> None:
        for metric, test in self.gains.items():
            print(
                f"{metric.upper()} gain {format_gain(test.gain)}, 95% interval {format_interval(test.low, test.high)}, "
                f"p = {test.p_value:.2g} (paired bootstrap over passages, {BOOTSTRAP_SAMPLES:,} samples, two-sided)"
            )

    def _print_conll18(self) -> None:
        columns = [parse.scores["conll18"] for parse in self.parses]
        headings = ["Metric", "F1", "Against"] if self.gains else ["Metric", "F1"]
        rows = [[metric, *(f"{column[metric]:.2f}" for column in columns)] for metric in columns[0]]
        Table(headings, rows).print()

    def _print_errors(self, errors: Errors) -> None:
        systems = ["", "(against)"] if self.gains else [""]
        for name, rows in errors.tables.items():
            kind = KINDS[name]
            cells = []
            for row in rows:
                example = _cite(row.examples[0], self.gold.sentences) if row.examples else None
                cells.append([*kind.cells(row), example])
            print(f"\n{kind.title}. {kind.meaning}")
            Table([*kind.headings(systems), "Example in the gold file"], cells).print()
        if "vocabulary" not in errors.tables:
            print("\nFor seen and unseen words, give the training file with --train.")


def _cite(example: Example, gold: list[Sentence]) -> str:
    """Return an example's line in the gold file, and its word in brackets among its neighbours."""
    sentence = gold[example.sentence - 1]
    index = example.word - 1
    before = sentence.forms[max(index - CONTEXT_WORDS, 0) : index]
    after = sentence.forms[index + 1 : index + 1 + CONTEXT_WORDS]
    context = " ".join([*before, f"[{sentence.forms[index]}]", *after])
    return f"line {sentence.line_of(index)}: {context}"


if __name__ == "__main__":
    app()
