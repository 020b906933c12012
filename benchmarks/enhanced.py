"""The enhanced graph: its ELAS by the official scorer, who-did-what triples, validity, and what it adds to the time.

    python -m benchmarks.enhanced MODEL_FOLDER TEST.conllu

The test file must have gold graphs. The model enhances its gold trees, and its own parse of the raw text.
"""

import gc
import io
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from threadpoolctl import threadpool_limits
from udtools import Validator, udeval

import arcsweep
from arcsweep.annotation.keep import Keep
from arcsweep.annotation.sentence import DEPREL, DEPS, FORM, HEAD, UPOS, Sentence
from arcsweep.conllu import read_trees
from arcsweep.evaluation.raw_text import text_of
from arcsweep.model import Model
from arcsweep.pipeline.documents import DEFAULT, File
from arcsweep.pipeline.inputs import InputFormat
from arcsweep.pipeline.parsing import Parsing
from arcsweep.results.tables import Cell, Table
from platform.cli import new_app, reporting

REPEATS = 15
EVERY_COLUMN = Keep(tags=True, arcs=True, lemmas=True, feats=True)

app = new_app()


@app.command(help=__doc__)
@reporting
def main(model: Path, test: Path) -> None:
    loaded = arcsweep.load(model)
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        text = Path(scratch, "text.txt")
        text.write_text("".join(map(text_of, read_trees(test))), encoding="utf-8")
        rows: list[list[Cell]] = []
        for source, path, keep in (("Gold trees", test, EVERY_COLUMN), ("Raw text", text, Keep())):
            for enhanced in (False, True):
                layout = InputFormat.TEXT if path == text else InputFormat.CONLLU
                parsed = Path(scratch, "parsed.conllu")
                parsed.write_bytes(parse(loaded, path, Parsing(layout, keep=keep, enhanced=enhanced)))
                rows.append([source, "Enhanced" if enhanced else "Basic", *scores(test, parsed)])
        Table(["From", "Graph", "ELAS", "Triples: precision", "Recall", "Errors at level 2"], rows).print()
        gc.disable()  # As the command does.
        ratios = [seconds(loaded, text, enhanced=True) / seconds(loaded, text, enhanced=False) for _ in range(REPEATS)]
    print(f"With --enhanced, parsing raw text takes {statistics.median(ratios):.3f} times as long.")


def parse(model: Model, path: Path, parsing: Parsing) -> bytes:
    out = io.BytesIO()
    parsing.write({DEFAULT: model}, [File(path)], out)
    return out.getvalue()


def seconds(model: Model, text: Path, enhanced: bool) -> float:
    started = time.process_time()
    parse(model, text, Parsing(InputFormat.TEXT, enhanced=enhanced))
    return time.process_time() - started


def scores(gold: Path, parsed: Path) -> list[Cell]:
    """Return a row's figures. A parse that has no graph is given its basic tree as one."""
    state = Validator(lang="ud", level=2, output=None).validate_files([str(parsed)])
    errors = sum(incident.is_error() for incident in state.error_tracker)
    sentences = read_trees(parsed)
    for word in (word for sentence in sentences for word in sentence.words if word[DEPS] == "_"):
        word[DEPS] = f"{word[HEAD]}:{word[DEPREL]}"
    parsed.write_text("".join(map(str, sentences)), encoding="utf-8")
    elas = udeval.evaluate(udeval.load_conllu_file(str(gold)), udeval.load_conllu_file(str(parsed)))["ELAS"].f1
    wanted, found = triples(read_trees(gold)), triples(sentences)
    right = (wanted & found).total()
    return [100 * elas, 100 * right / found.total(), 100 * right / wanted.total(), errors]


def triples(sentences: list[Sentence]) -> Counter[tuple[int, int, int]]:
    """Return each verb's `nsubj` and `obj` in DEPS, with any subtype. A word goes by its place in the text."""
    found = Counter[tuple[int, int, int]]()
    letters = 0
    for sentence in sentences:
        starts = {}
        dependents = defaultdict(list)
        for word_id, word in enumerate(sentence.words, 1):
            starts[str(word_id)] = letters
            for arc in word[DEPS].split("|"):
                head, relation, *_ = arc.split(":")
                dependents[head, relation].append(letters)
            letters += len("".join(word[FORM].split()))
        for (verb, start), word in zip(starts.items(), sentence.words, strict=True):
            if word[UPOS] == "VERB":
                found.update(
                    (subject, start, obj) for subject in dependents[verb, "nsubj"] for obj in dependents[verb, "obj"]
                )
    return found


if __name__ == "__main__":
    app()
