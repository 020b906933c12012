"""What a lexicon of one half of a treebank gains a default compact parser that learnt from the other half.

    python -m benchmarks.lexicon TRAIN.conllu TEST.conllu [--seeds N]

The parser learns from the first half of the training sentences. The lexicon has every analysis of every word of the
second half. Scores are from gold tokens, with punctuation, and are the means over the seeds.
"""

import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from arcsweep.annotation.sentence import FEATS, FORM, Sentence
from arcsweep.conllu import read_gold, to_treebank
from arcsweep.corpora.lexicons import listed_sentences
from arcsweep.evaluation.scoring import Convention, tally
from arcsweep.family import Parser, Training, find_family
from arcsweep.grammar import Grammar
from arcsweep.grammar.rules import TreeRules
from arcsweep.lexicon import Lexicon
from arcsweep.model.arcs import Annotator
from arcsweep.results.tables import Cell, Table
from arcsweep.treebank import Treebank, concatenate
from arcsweep.vectors import Vectors
from platform.cli import new_app, reporting

METRICS = ["upos", "feats", "lemmas", "las"]

app = new_app()


@app.command()
@reporting
def main(train: Path, test: Path, seeds: int = 1) -> None:
    sentences = read_gold(train)
    middle = len(sentences) // 2
    trees = to_treebank(sentences[:middle])
    lexicon = _lexicon_of(sentences[middle:])
    rules = TreeRules.of(trees)
    gold = to_treebank(read_gold(test))

    scores = defaultdict(list)
    for seed in range(seeds):
        plain = _fit(trees, seed)
        taught = _fit(concatenate([trees, listed_sentences(lexicon, trees, seed)]), seed)
        annotators = {
            "None": Annotator(plain, Grammar(rules)),
            "Given to parse": Annotator(plain, Grammar(rules, lexicon)),
            "Given to sweep": Annotator(taught, Grammar(rules, lexicon)),
        }
        for name, annotator in annotators.items():
            scores[name].append(_scores(gold, annotator.annotate(gold)[0]))

    print(f"{middle:,} training sentences, and a lexicon of {len(lexicon.entries):,} forms.")
    rows: list[list[Cell]] = [[name, *map(fmean, zip(*by_seed, strict=True))] for name, by_seed in scores.items()]
    Table(["Lexicon", "UPOS", "Features", "Lemmas", "LAS"], rows).print()


def _lexicon_of(sentences: list[Sentence]) -> Lexicon:
    lines = ("\t".join(word[FORM : FEATS + 1]) + "\n" for sentence in sentences for word in sentence.words)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "lexicon.tsv")
        path.write_text("".join(lines), encoding="utf-8")
        return Lexicon.read(path)


def _fit(bank: Treebank, seed: int) -> Parser:
    family = find_family("compact")
    *_, last = family.fit(family.config_type(), Training(bank, Vectors.none(), seed))
    return last.parser


def _scores(gold: Treebank, parsed: Treebank) -> list[float]:
    scores = tally(gold, parsed, Convention.CONLL18).scores(*METRICS)
    return [scores[metric] for metric in METRICS]


if __name__ == "__main__":
    app()
