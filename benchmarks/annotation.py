"""A model's words, tags, features and lemmas from raw text, beside those of UDPipe 1, and what they cost in speed.

    pip install -e '.[peers]'
    python -m benchmarks.annotation French-Sequoia MODEL_FOLDER --udpipe fr.udpipe

If the UDPipe file is missing, it is trained on the same treebank, which takes half an hour. The scorer is the official.
"""

import io
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits
from udtools import udeval

import arcsweep
from arcsweep.corpora import Corpus
from arcsweep.corpora.ud import DOMAIN, read_treebank
from arcsweep.evaluation.raw_text import score_raw_text, text_of
from arcsweep.results.tables import Table
from benchmarks.limits import least_seconds
from benchmarks.peer_training import train_udpipe_tagger
from platform.cli import DEFAULT_HOME, DataOption, HomeOption, new_app, reporting
from platform.store.home import Home

METRICS = ("Words", "UPOS", "UFeats", "Lemmas")

app = new_app()


def _udpipe_parse(path: Path, corpus: Corpus) -> str:
    """The scorer demands a tree, so each word is given the one before it as its head."""
    from ufal.udpipe import Model, Pipeline

    if not path.exists():
        train_udpipe_tagger(path, corpus.train, corpus.dev[DOMAIN])
    model, text = Model.load(str(path)), "".join(map(text_of, corpus.test[DOMAIN]))
    tagged = Pipeline(model, "tokenize", Pipeline.DEFAULT, Pipeline.NONE, "conllu").process(text)
    rows = [line.split("\t") for line in tagged.split("\n")]
    for row in rows:
        if row[0].isdecimal():
            row[6] = str(int(row[0]) - 1)
    return "\n".join(map("\t".join, rows))


@app.command()
@reporting
def main(
    treebank: str, model: Path, udpipe: Path | None = None, data: DataOption = None, home: HomeOption = DEFAULT_HOME
) -> None:
    corpus, loaded = read_treebank(treebank, Home.at(home).store(data)), arcsweep.load(model)
    gold = corpus.test[DOMAIN]
    parses = {"Arcsweep": score_raw_text(loaded, gold)[0]}
    if udpipe:
        parses["UDPipe 1"] = _udpipe_parse(udpipe, corpus)
    rows = []
    for name, parsed in parses.items():
        files = (udeval.load_conllu(io.StringIO(text), name, {}) for text in ("".join(map(str, gold)), parsed))
        scores = udeval.evaluate(*files)
        rows.append([name, *(f"{100 * scores[metric].f1:.2f}" for metric in METRICS)])
    Table(["Test F1", *METRICS], rows).print()
    words = [sentence.forms for sentence in gold]
    bare_model = loaded.without_morphology()
    with threadpool_limits(1):
        whole, bare = least_seconds(15, partial(loaded.parse, words), partial(bare_model.parse, words))
    rate = sum(map(len, words)) / whole
    print(f"{rate:,.0f} words a second. Lemmas and features cost {1 - bare / whole:.0%} of the speed without them.")


if __name__ == "__main__":
    app()
