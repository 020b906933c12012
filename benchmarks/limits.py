"""How far the decoder and the mapper's optimiser are from what one core of this machine can do.

    python -m benchmarks.limits MODEL_FOLDER TREEBANK.conllu

The model is a transition parser with vectors. Each time is the least of several, taken in turn with its limit's.
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, cast
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

import arcsweep
from arcsweep.conllu import read_gold, to_treebank
from arcsweep.mapper import Mapper
from arcsweep.mapper.config import MapperConfig
from arcsweep.parsers.transition.decoder import decode
from arcsweep.parsers.transition.parser import TransitionParser
from arcsweep.parsers.transition.system import LABELLED_NODES, NODES, oracle
from arcsweep.results.tables import Table
from arcsweep.treebank import Floats, Treebank
from platform.cli import new_app, reporting

SIDE = 768  # The side of the square matrices whose product gives the arithmetic limit.

app = new_app()


def least_seconds(repeats: int, *calls: Callable[[], object]) -> list[float]:
    """Make the calls in turn, so many times over, and return the shortest time of each."""
    times = np.empty((repeats, len(calls)))
    for repeat, number in np.ndindex(times.shape):
        started = time.perf_counter()
        calls[number]()
        times[repeat, number] = time.perf_counter() - started
    return cast(list[float], times.min(0).tolist())


def _rows_read(starts: Any, inputs: Any, tables: Any, layers: Any, cube: bool) -> tuple[int, int, int, int]:
    """In greedy decoding: the decisions, the table rows added, how many of them differ, and the active hidden units."""
    (words, tags, word_slots), (word_tables, tag_table, label_table) = inputs, tables
    heads, labels, _ = decode(starts, inputs, tables, layers, cube, 1)
    nodes, node_labels, _ = oracle(starts, heads, labels, len(label_table))
    hidden, word_table, rows, distinct = np.tile(layers[0], (len(nodes), 1)), np.concatenate(word_tables), 0, 0
    for slot in range(NODES):
        filled, labelled = np.flatnonzero(nodes[:, slot] < len(words)), slot - (NODES - LABELLED_NODES)
        parts = [(tag_table, tags[nodes[filled, slot]], slot)]
        if word_slots[slot] >= 0:
            parts.append((word_table, words[nodes[filled, slot]], word_slots[slot]))
        if labelled >= 0:
            parts.append((label_table, node_labels[filled, labelled], labelled))
        for table, places, column in parts:
            hidden[filled] += table[places, column]
            rows, distinct = rows + len(places), distinct + len(set(places))
    return len(nodes), rows, distinct, int((cube | (hidden > 0)).sum())


def _decoder(parser: TransitionParser, bank: Treebank) -> None:
    with patch("arcsweep.parsers.transition.parser.decode", wraps=decode) as spy:
        parser.parse(bank)
    *given, beam = spy.call_args.args
    (decisions, rows, distinct, active), (hidden, moves) = _rows_read(*given), given[3][1].shape
    square, touched = np.ones((SIDE, SIDE), np.float32), np.ones(distinct * hidden, np.float32)
    decoders = (partial(cast(Any, decode), *given, width) for width in (beam, 1))
    own, greedy, product, stream = least_seconds(20, *decoders, lambda: square @ square, lambda: touched @ touched)
    flops, read = rows * hidden + 2 * active * moves, 4 * rows * hidden
    flop_rate, byte_rate = 2 * SIDE**3 / product, touched.nbytes / stream
    times = {
        f"The model's beam of {beam}": own,
        "Greedy": greedy,
        f"Its {flops // decisions:,} operations at {flop_rate / 1e9:.0f} GFLOP/s": flops / flop_rate,
        f"Its {read // decisions:,} bytes of table rows at {byte_rate / 1e9:.0f} GB/s": read / byte_rate,
    }
    table = [[name, f"{1e9 * seconds / decisions:.0f}", f"{seconds / greedy:.0%}"] for name, seconds in times.items()]
    Table(["A decision", "ns", "Of greedy"], table).print()


def _optimiser(initial: Floats, trained: Floats) -> None:
    configs = [MapperConfig.model_validate({"l1": l1}) for l1 in (0, 1e-3)]
    dim, units, iterations = initial.shape[1], configs[0].hidden, configs[0].iterations
    first, second, hidden = (
        np.ones(shape, np.float32) for shape in ((dim, units), (units, dim), (len(initial), units))
    )

    def products() -> None:
        for _ in range(iterations):
            initial @ first, hidden @ second, hidden.T @ trained, trained @ second.T, initial.T @ hidden

    bare, *fits = least_seconds(3, products, *(partial(Mapper.fit, config, initial, trained) for config in configs))
    times = {"Its five matrix products": bare} | {
        f"λ1 = {config.l1}": fit for config, fit in zip(configs, fits, strict=True)
    }
    table = [[name, f"{1000 * seconds / iterations:.1f}", f"{seconds / bare:.2f}"] for name, seconds in times.items()]
    Table([f"An L-BFGS iteration on {len(initial):,} words", "ms", "Ratio"], table).print()


@app.command()
@reporting
def main(model: Path, treebank: Path) -> None:
    loaded = arcsweep.load(model)
    parser, bank = cast(TransitionParser, loaded.parser), next(to_treebank(read_gold(treebank)).chunks())
    words = [word for word in parser.vocabulary() if word in loaded.vectors]
    assert loaded.tagger, "a transition parser has a tagger"
    with threadpool_limits(1):
        _decoder(parser, loaded.tagger.tag(bank, loaded.vectors))
        _optimiser(parser.initial_vectors(words), parser.unmapped().embed(words)[0])


if __name__ == "__main__":
    app()
