import os
from itertools import chain, count, islice

import pytest

from arcsweep.annotation.blocks import read_blocks
from arcsweep.errors import InputError
from arcsweep.pipeline import batches
from arcsweep.pipeline.batches import read_batches
from arcsweep.pipeline.cores import map_on_cores
from arcsweep.pipeline.inputs import InputFormat


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    for name, size in {"BATCH_CHARACTERS": 2_000, "_LONGEST_BATCH": 20_000, "CHUNK_WORDS": 50}.items():
        monkeypatch.setattr(batches, name, size)


def batched(lines):
    return read_batches(iter(lines), InputFormat.CONLLU, "file", None, bool)


@pytest.mark.parametrize("separator", ["\n\n", "\r\n \r\n\r\n", "\n"])
def test_batches_hold_the_sentences_of_the_whole_file_with_their_line_numbers(sample, separator):
    lines = "".join(map(str, sample.corpus.train)).replace("\n\n", separator).splitlines(keepends=True)
    found = list(batched(lines))
    assert len(found) > 20
    assert list(chain.from_iterable(found)) == list(read_blocks(lines, "file"))


def test_endless_input_that_is_not_conllu_is_refused():
    with pytest.raises(InputError, match="line 1:"):
        list(next(batched(f"Line {number} of plain text.\n" for number in count())))


def test_other_processes_work_in_order_and_read_little_ahead():
    items = count()
    results = list(islice(map_on_cores(lambda item: (item, os.getpid()), items, 2, bool), 50))
    assert [item for item, _ in results] == list(range(50))
    assert os.getpid() not in {process for _, process in results}
    assert next(items) < 60


def test_nothing_is_held_back_while_input_is_idle():
    items = count()
    assert next(map_on_cores(str, items, 2, lambda: True)) == "0"
    assert next(items) == 1


@pytest.mark.parametrize("cores", [1, 2])
def test_all_that_came_before_an_error_in_reading_is_given(cores):
    def items():
        yield from range(20)
        raise InputError("cut short")

    results = map_on_cores(abs, items(), cores, bool)
    assert list(islice(results, 20)) == list(range(20))
    with pytest.raises(InputError, match="cut short"):
        next(results)


def test_an_error_on_another_core_names_its_line(sample):
    lines = "".join(map(str, sample.corpus.train)).splitlines(keepends=True)
    lines[500] = "astray\n"
    with pytest.raises(InputError, match="file, line 501:"):
        list(map_on_cores(list, batched(lines), 2, bool))
