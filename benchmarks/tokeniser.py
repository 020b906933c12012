"""A tokeniser that is trained on one file, on the raw text of another, by the official scorer.

    python -m benchmarks.tokeniser TRAIN.conllu TEST.conllu [--encoder NAME [--dev DEV.conllu]]

`--encoder` adds a row in which the lowest eight layers of that encoder, frozen, advise the tokeniser. As in a sweep,
only the advice that clearly helps on dev is kept. With no `--dev`, the last fifth of TRAIN is held out for that.

A multiword token is right if the same characters make a token with the same words, in any case.
"""

import io
import time
from collections import Counter
from pathlib import Path

from udtools import udeval

from arcsweep.annotation.sentence import DEPREL, FORM, HEAD, Sentence, surface_tokens
from arcsweep.conllu import read_gold
from arcsweep.evaluation.advice import learn_advice
from arcsweep.evaluation.raw_text import text_of
from arcsweep.nn.scripts import scripts_in
from arcsweep.nn.stored_encoders import StoredEncoder
from arcsweep.nn.torch_encoder import TorchEncoder
from arcsweep.results.tables import Table
from arcsweep.tokeniser import Tokeniser
from arcsweep.tokeniser.advice import MOST_TRAINING_WORDS, Adviser
from arcsweep.tokeniser.as_written import spell_as_written
from arcsweep.tokeniser.training import fit_tokeniser
from platform.cli import new_app, reporting

REPEATS = 5
WORST = 5
ENCODER_LAYERS = 8

app = new_app()


@app.command()
@reporting
def main(train: Path, test: Path, encoder: str | None = None, dev: Path | None = None) -> None:
    sentences = read_gold(train)
    gold = read_gold(test)
    start = time.process_time()
    tokeniser = fit_tokeniser(sentences)
    rows = [_figures(tokeniser, gold, time.process_time() - start, REPEATS)]
    if encoder:
        frozen = _frozen_encoder(encoder, sentences)
        start = time.process_time()
        heads = learn_advice(tokeniser, frozen, sentences, read_gold(dev) if dev else [], MOST_TRAINING_WORDS)
        advised = tokeniser.advised_by(Adviser(heads, frozen) if heads else None)
        rows.append(_figures(advised, gold, time.process_time() - start, repeats=1))
    Table(list(rows[0]), [list(row.values()) for row in rows]).print()
    _print_worst(_tokens(gold), _tokens(list(tokeniser.segment(map(text_of, gold)))))


def _frozen_encoder(name: str, sentences: list[Sentence]) -> StoredEncoder:
    """Return an encoder as a biaffine parser ships it, if that parser does not fine-tune it."""
    scripts = scripts_in(form for sentence in sentences for form in sentence.forms)
    return TorchEncoder.open(name, ENCODER_LAYERS).packed_if_possible(scripts)


def _figures(tokeniser: Tokeniser, gold: list[Sentence], training_seconds: float, repeats: int) -> dict[str, str]:
    """Cut the text of gold sentences some times, and return the row of the table."""
    text = "".join(map(text_of, gold))
    times = []
    for _ in range(repeats):
        start = time.process_time()
        cut = list(tokeniser.segment([text]))
        times.append(time.process_time() - start)
    spell_as_written(cut, text)
    for sentence in cut:
        for index, word in enumerate(sentence.words):
            word[HEAD] = str(index)
            word[DEPREL] = "dep"
    scores = udeval.evaluate(
        *(udeval.load_conllu(io.StringIO("".join(map(str, sentences))), "", {}) for sentences in (gold, cut))
    )
    expected = _tokens(gold)
    found = _tokens(cut)
    right = sum(len(token) > 2 and expected.get(span) == token for span, token in found.items())
    figures = {"Encoder advises on": ", ".join(tokeniser.adviser.heads.shares) if tokeniser.adviser else "nothing"}
    figures |= {name: f"{100 * scores[name].f1:.2f}" for name in ("Tokens", "Words", "Sentences")}
    figures["Multiword tokens right"] = f"{right} of {sum(len(token) > 2 for token in expected.values())}"
    figures["Made"] = str(sum(len(token) > 2 for token in found.values()))
    figures["Training, CPU s"] = f"{training_seconds:.1f}"
    figures["Words/s"] = f"{sum(len(sentence.words) for sentence in cut) / min(times):,.0f}"
    return figures


def _print_worst(expected: dict[tuple[int, int], list[str]], found: dict[tuple[int, int], list[str]]) -> None:
    seen = Counter(token[0] for token in expected.values())
    wrong = Counter(token[0] for span, token in expected.items() if found.get(span) != token)
    Table(["Most often wrong", "Times", "Of"], [[form, n, seen[form]] for form, n in wrong.most_common(WORST)]).print()


def _tokens(sentences: list[Sentence]) -> dict[tuple[int, int], list[str]]:
    """Each token's form and then its words, by its place among the visible characters."""
    tokens, end = {}, 0
    for sentence in sentences:
        for token, words in surface_tokens(sentence):
            start, end = end, end + len("".join(token[FORM].split()))
            tokens[start, end] = [columns[FORM].lower() for columns in (token, *words)]
    return tokens


if __name__ == "__main__":
    app()
