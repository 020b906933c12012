"""A tokeniser that is trained on one file, on the raw text of another, by the official scorer.

    python -m benchmarks.tokeniser TRAIN.conllu TEST.conllu

A multiword token is right if the same characters make a token with the same words, in any case.
"""

import io
import time
from collections import Counter
from pathlib import Path

from udtools import udeval

from arcsweep.annotation.sentence import DEPREL, FORM, HEAD, Sentence, surface_tokens
from arcsweep.conllu import read_gold
from arcsweep.evaluation.raw_text import text_of
from arcsweep.results.tables import Table
from arcsweep.tokeniser.as_written import spell_as_written
from arcsweep.tokeniser.training import fit_tokeniser
from platform.cli import new_app, reporting

REPEATS, WORST = 5, 5

app = new_app()


@app.command()
@reporting
def main(train: Path, test: Path) -> None:
    sentences, gold = read_gold(train), read_gold(test)
    start = time.process_time()
    tokeniser = fit_tokeniser(sentences)
    training, text, times = time.process_time() - start, "".join(map(text_of, gold)), []
    for _ in range(REPEATS):
        start = time.process_time()
        cut = list(tokeniser.segment([text]))
        times.append(time.process_time() - start)
    spell_as_written(cut, text)
    for sentence in cut:
        for index, word in enumerate(sentence.words):
            word[HEAD], word[DEPREL] = str(index), "dep"
    scores = udeval.evaluate(
        *(udeval.load_conllu(io.StringIO("".join(map(str, sentences))), "", {}) for sentences in (gold, cut))
    )
    expected, found = _tokens(gold), _tokens(cut)
    right = sum(len(token) > 2 and expected.get(span) == token for span, token in found.items())
    figures = {name: f"{100 * scores[name].f1:.2f}" for name in ("Tokens", "Words", "Sentences")}
    figures["Multiword tokens right"] = f"{right} of {sum(len(token) > 2 for token in expected.values())}"
    figures["Made"] = str(sum(len(token) > 2 for token in found.values()))
    figures["Training, CPU s"] = f"{training:.1f}"
    figures["Words/s"] = f"{sum(len(sentence.words) for sentence in cut) / min(times):,.0f}"
    Table(list(figures), [list(figures.values())]).print()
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
