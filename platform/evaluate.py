"""`python -m platform.evaluate`: score a parsed file, and test it against another."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import compress, zip_longest
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import typer

from arcsweep.annotation.gold import only_gold
from arcsweep.annotation.provenance import gold_part, predicted_part
from arcsweep.annotation.sentence import Sentence
from arcsweep.conllu import read_gold, read_trees, read_whole, to_treebank
from arcsweep.corpora.duplicates import wording
from arcsweep.errors import InputError
from arcsweep.evaluation import conll18
from arcsweep.evaluation.alignment import Text
from arcsweep.evaluation.analysis import analyse
from arcsweep.evaluation.analysis.pairing import Paired
from arcsweep.evaluation.analysis.records import Errors, Example
from arcsweep.evaluation.breakdown import in_training
from arcsweep.evaluation.excerpts import excerpt
from arcsweep.evaluation.scoring import Convention, Tally, counted, tally
from arcsweep.evaluation.significance import BOOTSTRAP_SAMPLES, bootstrap
from arcsweep.files.paths import describe
from arcsweep.files.text import DEFAULT_ENCODING
from arcsweep.results.error_tables import KINDS
from arcsweep.results.tables import Table
from arcsweep.treebank import NO_HEAD
from platform.cli import DEFAULT_HOME, EncodingOption, HomeOption, JsonOption, new_app, print_table, reporting

CONTEXT = 3  # The words shown on each side of an example.

app = new_app()


@dataclass(frozen=True)
class _GoldFile:
    path: Path
    whole: list[Sentence]  # With those that are not gold.
    is_gold: list[bool]  # For each sentence of `whole`.
    sentences: list[Sentence]  # The gold ones, which are scored.

    @classmethod
    def read(cls, path: Path, encoding: str) -> Self:
        whole = read_whole(path, encoding)
        is_gold = [gold_part(sentence) is not None for sentence in whole]
        return cls(path, whole, is_gold, only_gold(whole, describe(path)))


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
    gold_file = _GoldFile.read(gold, encoding)
    sentences = gold_file.sentences
    bank = to_treebank(sentences)
    if not (words := int(counted(bank, convention).sum())):
        raise InputError(f"{gold}: no word that counts has a head. Is the gold file first?")
    tallies, results, pairings = zip(
        *(_score(path, gold_file, encoding, convention) for path in filter(None, [predicted, against])),
        strict=True,
    )
    result = results[0] | {"words": words, "sentences": len(sentences), "convention": convention}
    notes, margins = [f"{words:,} words, convention {convention}", against], [one.margins() for one in tallies]
    lines = [f"UAS {one['uas']:.2f}  LAS {one['las']:.2f}  ({note})" for one, note in zip(results, notes, strict=False)]
    widths = "; ".join(f"UAS ± {one['uas']:.2f}, LAS ± {one['las']:.2f}" for one in margins)
    passages = np.count_nonzero(tallies[0].by_passage().words)
    lines.append(f"95% intervals, from {margins[0]['sentences']:,.0f} sentences in {passages:,} passages: {widths}")
    result["margins"] = margins[0]
    if against:
        tests = {metric: bootstrap(tallies[0], tallies[1], metric=metric) for metric in ("uas", "las")}
        result |= {"against": results[1], **asdict(tests["uas"]), "las_test": asdict(tests["las"])}
        lines += [
            f"{metric.upper()} gain {test.gain:+.2f}, 95% interval {test.low:+.2f} to {test.high:+.2f}, "
            f"p = {test.p_value:.2g} (paired bootstrap over passages, {BOOTSTRAP_SAMPLES:,} samples, two-sided)"
            for metric, test in tests.items()
        ]
    found = None
    if errors:
        seen = in_training(bank, to_treebank(read_gold(train, encoding))) if train else None
        found = analyse(bank, [pair() for pair in pairings], convention, seen)
        result["errors"] = found.model_dump(mode="json")
    print(json.dumps(result) if as_json else "\n".join(lines))
    if "conll18" in result and not as_json:
        rows = [[name, *(f"{one['conll18'][name]:.2f}" for one in results)] for name in result["conll18"]]
        print_table(["Metric", "F1", "Against"][: 1 + len(results)], rows)
    if found and not as_json:
        _print_errors(found, ["", "(against)"][: len(results)], sentences)


def _print_errors(errors: Errors, systems: list[str], gold: list[Sentence]) -> None:
    def cited(example: Example) -> str:
        sentence, index = gold[example.sentence - 1], example.word - 1
        before, after = sentence.forms[max(index - CONTEXT, 0) : index], sentence.forms[index + 1 :][:CONTEXT]
        return f"line {sentence.line_of(index)}: " + " ".join([*before, f"[{sentence.forms[index]}]", *after])

    for name, rows in errors.tables.items():
        kind = KINDS[name]
        cells = [[*kind.cells(row), cited(row.examples[0]) if row.examples else None] for row in rows]
        table = Table([*kind.headings(systems), "Example in the gold file"], cells)
        print(f"\n{kind.title}. {kind.meaning}")
        table.print()
    if "vocabulary" not in errors.tables:
        print("\nFor seen and unseen words, give the training file with --train.")


def _score(
    path: Path, gold_file: _GoldFile, encoding: str, convention: Convention
) -> tuple[Tally, dict[str, Any], Callable[[], Paired]]:
    sentences = list(map(predicted_part, read_trees(path, encoding)))
    if (to_treebank(sentences).heads == NO_HEAD).all():
        raise InputError(f"{path}: no word has a head. Give the parser's output, not its input.")
    sentences = _parse_of_gold(path, sentences, gold_file, convention)
    gold = gold_file.sentences
    if convention != Convention.CONLL18:
        bank = to_treebank(sentences)
        counts = tally(to_treebank(gold), bank, convention)
        return counts, counts.scores(), partial(Paired, bank)
    if not _have_same_text(sentences, gold):
        # A parse of the gold words need not have their range lines, and then the words stand for the tokens.
        sentences, gold = ([replace(sentence, others=[]) for sentence in file] for file in (sentences, gold))
    scores = conll18.score(gold, sentences)
    return scores.tally, scores.tally.scores() | {"conll18": scores.f1}, partial(Paired.of, gold, sentences)


def _parse_of_gold(path: Path, parse: list[Sentence], gold: _GoldFile, convention: Convention) -> list[Sentence]:
    """What a parse has for the gold sentences. It may be of those alone, as a sweep's is, or of their whole file."""
    if _have_same_words(parse, gold.sentences):
        return parse
    if convention != Convention.CONLL18 or _have_same_words(parse, gold.whole):
        _check_words(path, parse, gold.whole, gold.path)
        return list(compress(parse, gold.is_gold))
    if _have_same_text(parse, gold.sentences):
        return parse
    ours, theirs = Text.of(parse), Text.of(gold.whole)
    if ours.characters != theirs.characters:
        place = _first_difference(ours.characters, theirs.characters)
        raise InputError(
            f"the texts differ: {_text_at(path, parse, ours, place)}, "
            f"but {_text_at(gold.path, gold.whole, theirs, place)}. Parse the whole text of the gold file."
        )
    return excerpt(parse, compress(theirs.sentences, gold.is_gold))


def _have_same_words(ours: list[Sentence], theirs: list[Sentence]) -> bool:
    return list(map(wording, ours)) == list(map(wording, theirs))


def _have_same_text(ours: list[Sentence], theirs: list[Sentence]) -> bool:
    return Text.of(ours).characters == Text.of(theirs).characters


def _check_words(path: Path, sentences: list[Sentence], gold: list[Sentence], gold_path: Path) -> None:
    for ours, theirs in zip(sentences, gold, strict=False):
        if wording(ours) != wording(theirs):
            first = _first_difference(wording(ours), wording(theirs))
            raise InputError(
                f"the words differ, first at word {first + 1} of a sentence: {_word_at(path, ours, first)}, "
                f"but {_word_at(gold_path, theirs, first)}. Parse the gold file itself, or score a parse of its raw "
                "text with --convention conll18."
            )
    if len(sentences) != len(gold):
        raise InputError(
            f"{path} has {len(sentences):,} sentences, but {gold_path} has {len(gold):,}. Parse the whole gold file."
        )


def _first_difference(ours: Sequence[str], theirs: Sequence[str]) -> int:
    return next(index for index, (found, expected) in enumerate(zip_longest(ours, theirs)) if found != expected)


def _text_at(path: Path, sentences: list[Sentence], text: Text, place: int) -> str:
    words = ((sentence, index) for sentence in sentences for index in range(len(sentence.words)))
    later = (word for word, placed in zip(words, text.words, strict=True) if placed.end > place)
    return _word_at(path, *word) if (word := next(later, None)) else f"{path} has ended"


def _word_at(path: Path, sentence: Sentence, index: int) -> str:
    found = repr(sentence.forms[index][:100]) if index < len(sentence.words) else "the end of the sentence"
    return f"{path}, line {sentence.line_of(index)} has {found}"


if __name__ == "__main__":
    app()
