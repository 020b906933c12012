"""`python -m platform.evaluate`: score a parsed file, and test it against another."""

import json
from dataclasses import asdict
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any

import typer

from arcsweep.conllu import Sentence, read_gold, to_treebank
from arcsweep.corpora import wording
from arcsweep.errors import InputError
from arcsweep.files import DEFAULT_ENCODING
from arcsweep.scoring import BOOTSTRAP_SAMPLES, Convention, bootstrap, tally
from arcsweep.treebank import NO_HEAD, Treebank
from platform.cli import DEFAULT_HOME, EncodingOption, HomeOption, JsonOption, new_app, reporting

app = new_app()


@app.command()
@reporting
def evaluate(
    gold: Annotated[Path, typer.Argument(help="The annotated file.")],
    predicted: Annotated[Path, typer.Argument(help="A parse of the same words.")],
    against: Annotated[Path | None, typer.Option(help="Another parse, for the paired bootstrap.")] = None,
    convention: Annotated[Convention, typer.Option(help="conll18 counts punctuation too.")] = Convention.NO_PUNCT,
    encoding: EncodingOption = DEFAULT_ENCODING,
    as_json: JsonOption = False,
    home: HomeOption = DEFAULT_HOME,
) -> None:
    """Print UAS and LAS. Label subtypes are dropped, and words with no gold head are left out."""
    sentences = read_gold(gold, encoding)
    bank = to_treebank(sentences)
    system = tally(bank, _read_aligned(predicted, sentences, gold, encoding), convention)
    if not (words := int(system.words.sum())):
        raise InputError(f"{gold}: no word that counts has a head. Is the gold file first?")
    result: dict[str, Any] = system.scores() | {"words": words, "sentences": len(bank), "convention": convention}
    lines = [f"UAS {result['uas']:.2f}  LAS {result['las']:.2f}  ({words:,} words, convention {convention})"]
    if against:
        other = tally(bank, _read_aligned(against, sentences, gold, encoding), convention)
        scores, test = other.scores(), bootstrap(system, other)
        result |= {"against": scores, **asdict(test)}
        lines.append(f"UAS {scores['uas']:.2f}  LAS {scores['las']:.2f}  ({against})")
        lines.append(
            f"UAS gain {test.gain:+.2f}, 95% interval {test.low:+.2f} to {test.high:+.2f}, p = {test.p_value:.2g} "
            f"(paired bootstrap over sentences, {BOOTSTRAP_SAMPLES:,} samples, two-sided)"
        )
    print(json.dumps(result) if as_json else "\n".join(lines))


def _read_aligned(path: Path, gold: list[Sentence], gold_path: Path, encoding: str) -> Treebank:
    sentences = read_gold(path, encoding)
    for ours, theirs in zip(sentences, gold, strict=False):
        if wording(ours) != wording(theirs):
            pairs = enumerate(zip_longest(wording(ours), wording(theirs)))
            first = next(index for index, (found, expected) in pairs if found != expected)
            raise InputError(
                f"the words differ, first at word {first + 1} of a sentence: {_word_at(path, ours, first)}, "
                f"but {_word_at(gold_path, theirs, first)}. Parse the gold file itself."
            )
    if len(sentences) != len(gold):
        raise InputError(
            f"{path} has {len(sentences):,} sentences, but {gold_path} has {len(gold):,}. Parse the whole gold file."
        )
    bank = to_treebank(sentences)
    if (bank.heads == NO_HEAD).all():
        raise InputError(f"{path}: no word has a head. Give the parser's output, not its input.")
    return bank


def _word_at(path: Path, sentence: Sentence, index: int) -> str:
    found = repr(sentence.forms[index][:100]) if index < len(sentence.words) else "the end of the sentence"
    return f"{path}, line {sentence.line_of(index)} has {found}"


if __name__ == "__main__":
    app()
