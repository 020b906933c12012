"""`python -m platform.parse`: parse a file or standard input to CoNLL-U."""

import gc
import logging
import select
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from threadpoolctl import threadpool_limits

import arcsweep
from arcsweep import conllu
from arcsweep.conllu import Sentence
from arcsweep.errors import InputError
from arcsweep.files import DEFAULT_ENCODING, STDIN, describe, read_lines
from arcsweep.inputs import InputFormat, read_sentences
from arcsweep.model import Model
from arcsweep.treebank import CHUNK_WORDS
from platform.cli import DEFAULT_HOME, CorpusOption, EncodingOption, HomeOption, TrackingOption, new_app, reporting
from platform.home import Home

log = logging.getLogger("platform.parse")
app = new_app()


@app.command()
@reporting
def parse(
    file: Annotated[Path, typer.Argument(help="Default: standard input.", show_default=False)] = STDIN,
    domain: Annotated[str | None, typer.Option(help="Use this domain's registered model.")] = None,
    model: Annotated[
        str | None, typer.Option(help="A model folder, models:/NAME/VERSION or models:/NAME@ALIAS.")
    ] = None,
    alias: Annotated[str, typer.Option(help="`champion`, the best of any family, or `best-mapper`.")] = "champion",
    corpus: CorpusOption = None,
    input_format: Annotated[
        InputFormat, typer.Option("--input", help="conllu also reads CoNLL-X.")
    ] = InputFormat.CONLLU,
    confidence: Annotated[
        bool, typer.Option("--confidence", help="Write each arc's confidence and each word's kind of vector to MISC.")
    ] = False,
    threads: Annotated[int, typer.Option(min=1, max=256, help="Cores to parse on.")] = 1,
    encoding: EncodingOption = DEFAULT_ENCODING,
    home: HomeOption = DEFAULT_HOME,
    tracking_uri: TrackingOption = None,
) -> None:
    """Tag and parse from the words alone, streaming CoNLL-U to stdout in UTF-8.

    UPOS, XPOS, HEAD and DEPREL are replaced, and DEPS becomes _. Everything else is kept.
    """
    if model and (domain or corpus):
        raise InputError("--model names the model itself. Leave out --domain and --corpus.")
    if model and not model.startswith("models:/"):
        loaded = arcsweep.load(model)
    else:
        from platform.registry import Registry  # MLflow loads slowly.

        registry = Registry.open(Home.at(home), tracking_uri)
        loaded = registry.load(registry.resolve(model or f"models:/{registry.find(corpus, domain).name}@{alias}"))
    if loaded.manifest.synthetic:
        log.warning("This model was trained on synthetic data, and knows no real language.")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # End quietly when the reader does, as `head` will.
    gc.disable()  # Sentences form no reference cycles, so look for some only between batches.
    sentences = read_sentences(read_lines(file, encoding), input_format, describe(file), loaded.tokeniser)
    batches = _batches(sentences, threads * CHUNK_WORDS, _stdin_is_idle if file == STDIN else bool)
    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        for batch in batches:
            size = -(-len(batch) // threads)
            for text in pool.map(
                partial(_parsed, loaded, confidence), [batch[at : at + size] for at in range(0, len(batch), size)]
            ):
                sys.stdout.buffer.write(text.encode())
            sys.stdout.flush()
            gc.collect(0)


def _parsed(model: Model, confidence: bool, sentences: list[Sentence]) -> str:
    trees = model.parse([sentence.forms for sentence in sentences])
    return "".join(str(conllu.annotate(*pair, confidence)) for pair in zip(sentences, trees, strict=True))


def _stdin_is_idle() -> bool:
    return not select.select([sys.stdin], [], [], 0)[0]


def _batches(sentences: Iterable[Sentence], lines: int, is_idle: Callable[[], bool]) -> Iterator[list[Sentence]]:
    """Batches of about so many lines, cut short when the next sentence would have to be waited for."""
    batch, size = [], 0
    for sentence in sentences:
        batch.append(sentence)
        size += len(sentence.words) + len(sentence.others)
        if size >= lines or is_idle():
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


if __name__ == "__main__":
    app()
