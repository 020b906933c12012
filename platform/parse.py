"""`python -m platform.parse`: parse a file or standard input to CoNLL-U."""

import gc
import logging
import select
import signal
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer
from threadpoolctl import threadpool_limits

import arcsweep
from arcsweep.batches import map_on_cores, read_batches
from arcsweep.columns import COLUMNS, MORPHOLOGY
from arcsweep.completion import Completed, Keep, complete, least_sure
from arcsweep.conllu import Sentence
from arcsweep.errors import InputError
from arcsweep.family import keeps_arcs
from arcsweep.files import DEFAULT_ENCODING, STDIN, describe, read_lines
from arcsweep.inputs import InputFormat
from platform.cli import (
    DEFAULT_HOME,
    AliasOption,
    CorpusOption,
    EncodingOption,
    HomeOption,
    TrackingOption,
    new_app,
    reporting,
)
from platform.store.home import Home

log = logging.getLogger("platform.parse")
app = new_app()

_TRAIN_ONE = "A compact or lowrank model can: train one with `python -m platform.sweep --task compact`."
# What the user is told once, by the field of `Completed` that calls for it.
_NOTES = {
    "lost_graph": "the enhanced graph (DEPS and empty nodes) is left out, as it belongs to the old trees. "
    "Use --keep deps to keep it.",
    "kept_morphology": "its own lemmas and features are kept. Use --overwrite to predict them all.",
}


@app.command()
@reporting
def parse(
    file: Annotated[Path, typer.Argument(help="Default: standard input.", show_default=False)] = STDIN,
    domain: Annotated[str | None, typer.Option(help="Use this domain's registered model.")] = None,
    model: Annotated[
        str | None, typer.Option(help="A model folder, models:/NAME/VERSION or models:/NAME@ALIAS.")
    ] = None,
    alias: AliasOption = "champion",
    corpus: CorpusOption = None,
    input_format: Annotated[
        InputFormat, typer.Option("--input", help="conllu also reads CoNLL-U Plus and CoNLL-X.")
    ] = InputFormat.CONLLU,
    confidence: Annotated[
        bool, typer.Option("--confidence", help="Write each arc's confidence and each word's kind of vector to MISC.")
    ] = False,
    keep: Annotated[
        str, typer.Option(help="What to keep of the input: any of `tags`, `arcs` and `deps`, with commas between.")
    ] = "",
    least_confident: Annotated[
        int | None, typer.Option(min=1, help="Write only this many sentences: the ones to correct next, worst first.")
    ] = None,
    threads: Annotated[int, typer.Option(min=1, max=256, help="Cores to parse on.")] = 1,
    encoding: EncodingOption = DEFAULT_ENCODING,
    home: HomeOption = DEFAULT_HOME,
    tracking_uri: TrackingOption = None,
    device: Annotated[str, typer.Option(help="Where a biaffine model parses: cpu, cuda, or such as cuda:1.")] = "cpu",
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Predict all lemmas and features, even where the input has its own.")
    ] = False,
    no_morphology: Annotated[bool, typer.Option("--no-morphology", help="Predict no lemmas or features.")] = False,
) -> None:
    """Tag and parse from the words alone, streaming CoNLL-U to stdout in UTF-8.

    Unless --keep says otherwise, UPOS, XPOS, HEAD and DEPREL are replaced, and the enhanced graph (DEPS and empty
    nodes) is left out. LEMMA and FEATS are filled in where a sentence has none. Everything else is kept.
    """
    if model and (domain or corpus):
        raise InputError("--model names the model itself. Leave out --domain and --corpus.")
    if threads > 1 and device != "cpu":
        raise InputError("--threads is for the CPU. Leave it out, or --device.")
    if overwrite and no_morphology:
        raise InputError("give either --overwrite or --no-morphology.")
    kept = Keep.named(keep)
    if kept != Keep() and input_format != InputFormat.CONLLU:
        raise InputError(f"--keep needs CoNLL-U input: {input_format} input has no tags or arcs.")
    if model and not model.startswith("models:/"):
        loaded, remedy = arcsweep.load(model, device), _TRAIN_ONE
    else:
        from platform.store.registry import KEEPS_ARCS, Registry, uri_of  # MLflow loads slowly.

        registry = Registry.open(Home.at(home), tracking_uri)
        version = registry.resolve(model or f"models:/{registry.find(corpus, domain).name}@{alias}")
        loaded, other = registry.load(version, device), registry.holder(version.name, KEEPS_ARCS)
        remedy = f"{uri_of(other)} can: use --alias {KEEPS_ARCS}." if other else _TRAIN_ONE
    if kept.arcs and not keeps_arcs(loaded.manifest.family):
        raise InputError(f"this {loaded.manifest.family} model cannot keep arcs. {remedy}")
    if overwrite and (
        lacking := [COLUMNS[name].heading for name in MORPHOLOGY if name not in loaded.morphology_columns]
    ):
        log.warning("This model predicts no %s, so --overwrite writes _ there.", " or ".join(lacking))
    loaded = loaded.without_morphology() if no_morphology else loaded
    if loaded.manifest.synthetic:
        log.warning("This model was trained on synthetic data, and knows no real language.")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # End quietly when the reader does, as `head` will.
    gc.disable()  # Sentences form no reference cycles, so look for some only between batches.
    source, is_idle = describe(file), _stdin_is_idle if file == STDIN else bool

    def work(batch: Iterable[Sentence]) -> list[Completed]:
        gc.collect(0)
        return complete(loaded, list(batch), kept, confidence, source, overwrite)

    with threadpool_limits(1):
        batches = read_batches(read_lines(file, encoding), input_format, source, loaded.tokeniser, is_idle)
        results = _with_notes(map_on_cores(work, batches, threads, is_idle), source)
        try:
            for result in [least_sure(chain.from_iterable(results), least_confident)] if least_confident else results:
                sys.stdout.buffer.write("".join(parsed.text for parsed in result).encode())
                sys.stdout.flush()
        except BrokenExecutor:
            sys.exit("error: a worker was killed, perhaps for want of memory. Try fewer --threads.")


def _with_notes(results: Iterable[list[Completed]], source: str) -> Iterator[list[Completed]]:
    unsaid = dict(_NOTES)
    for result in results:
        for field in [field for field in unsaid if any(getattr(parsed, field) for parsed in result)]:
            log.warning("%s: %s", source, unsaid.pop(field))
        yield result


def _stdin_is_idle() -> bool:
    return not select.select([sys.stdin], [], [], 0)[0]


if __name__ == "__main__":
    app()
