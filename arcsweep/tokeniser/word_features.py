"""What the word classifier knows about a place between two characters, and what a simple rule guesses there.

A *run* is letters, digits, or one other character repeated. A *chunk* is what lies between spaces. A *head* goes from
the start of its run or chunk to this character, and a *tail* from this character to the end.

Saved weights are indexed by these hashes, so a change to a column or a template needs a new model format. A template's
hashes depend on its position, so new ones go last, and a stored tokeniser says whether it has them.
"""

import numpy as np

from arcsweep.tokeniser.characters import CASELESS, DIGIT, IDEOGRAPH, LOWER, PARAGRAPH, SPACE, UPPER, Characters
from arcsweep.tokeniser.classifier import BoundaryExamples
from arcsweep.tokeniser.hashing import hash_features
from arcsweep.tokeniser.labels import NOTHING, TOKEN
from arcsweep.tokeniser.lexicon import BEGINS, CAPITALS, look_up_column, look_up_tags
from arcsweep.tokeniser.sequences import Array, changes, last_where, next_values, next_where, previous_values

# `hash_features` explains the notation. The functions below define the columns.
TEMPLATES = """
    code-1 code0 code-2,code-1 code-1,code0 code0,code1 code-3,code-2,code-1 code-2,code-1,code0 code-1,code0,code1
    code0,code1,code2 code-2,code-1,code0,code1 shape-1,shape0,opens0 shape-2,shape-1,shape0,shape1
    head-1,shape0 shape-1,tail0 head-1,tail0 code-1,tail0 code-2,code-1,tail0 code-3,code-2,code-1,tail0
    head-1,tail0,after0 before-1,head-1,tail0 shape-1,tail0,after0 before-1,head-1,shape0
    chunk_head-1,shape0 shape-1,chunk_tail0 chunk_head-1,chunk_tail0 head-1,chunk_tail0
    shape_head-1,shape0 shape-1,shape_tail0 shape_head-1,shape_tail0 shape_head-1,chunk_tail0
    shape_head-1,shape_tail0,next_shape0 head-1,shape_tail0,next_shape0 chunk_tail0,next_run0,opens0
    head_tag-1,tail0,run_tag0 head_tag-1,tail_tag0,run_tag0,opens0 head_tag-1,shape_tail0,next_shape0
    length-1,shape-1,shape0,length0 chunk_known0,shape-1,shape0 guess0,opens0,kind-1,kind0
    known-2,known-1,known0,kind0 known-3,known-2,known-1,kind0 known-1,code-1 known-1,code0
"""
# These follow, in a tokeniser that knows messy text. They tell an abbreviation's stop from a sentence's.
MESS_TEMPLATES = """
    stem-1,code0,next_case0 stem-1,length-1,shape_head-1,code0,next_shape0 shape_head-1,run_tag-1,code0,after_tag0
    code-1,after_tag-1 shape_head-1,code0,cases_around0
"""
_INNER_PUNCTUATION = ".,:'-_/&@"  # The rule leaves these inside a word or a number.


class _Partition:
    """A text cut into consecutive spans, such as its runs or its chunks.

    Attributes:
        opens: (n_items,) whether each item is the first of its span.
        starts: (n_items,) where each item's span starts.
        ends: (n_items,) where each item's span ends.
        hashes: (n_items,) the hash of each item's span.
    """

    def __init__(self, text: Characters, opens: Array) -> None:
        self.opens = opens
        self.starts = last_where(opens)
        self.ends = next_where(opens)
        self.hashes = text.spans(self.starts, self.ends)


def word_examples(text: Characters, lexicon: Array, knows_mess: bool) -> BoundaryExamples:
    """Return an example for every place between two visible characters of a text.

    Args:
        text: The items of a text.
        lexicon: (n_slots, n_columns) what is known of words.
        knows_mess: Whether the weights have `MESS_TEMPLATES` too.
    """
    is_space = text.kinds <= SPACE
    is_break = text.kinds == PARAGRAPH
    is_letter = (text.kinds >= LOWER) & (text.kinds <= CASELESS)
    changes_shape = changes(np.where(is_letter, 0, text.shapes.values))  # A change of case does not count.
    runs = _Partition(text, opens=changes_shape | (text.kinds == IDEOGRAPH) | is_break)
    chunks = _Partition(text, opens=changes(is_space) | is_break)
    guesses = _guess_by_rule(text, runs)
    columns = {
        "code": text.codes,
        "kind": text.kinds,
        "shape": text.shapes.values,
        "guess": guesses,
        "known": _known_words_ahead(text, lexicon),
        **_run_columns(text, runs, lexicon),
        **_chunk_columns(text, chunks, runs, lexicon),
    }
    templates = TEMPLATES
    if knows_mess:
        columns |= _stop_columns(text, chunks, runs, columns["run_tag"], lexicon)
        templates += MESS_TEMPLATES
    places = np.flatnonzero(~is_space & ~chunks.opens)
    return BoundaryExamples(places, hash_features(columns, templates, places), guesses[places])


def _guess_by_rule(text: Characters, runs: _Partition) -> Array:
    """Return (n_items,) labels that split off symbols, and punctuation that is not inside a word or number."""
    is_alphanumeric = (text.kinds >= LOWER) & (text.kinds <= DIGIT)
    is_inner = text.among(_INNER_PUNCTUATION) & previous_values(is_alphanumeric) & next_values(is_alphanumeric)
    stands_apart = ~is_alphanumeric & ~is_inner
    opens_token = runs.opens & (stands_apart | previous_values(stands_apart))
    return np.where(opens_token, TOKEN, NOTHING)


def _known_words_ahead(text: Characters, lexicon: Array) -> Array:
    """Return (n_items,) numbers in which bit 2, 3 or 4 says that a known word of that length starts at the item."""
    items = np.arange(len(text.kinds))
    bits = np.zeros(len(items), np.int64)
    for length in (2, 3, 4):
        is_known = look_up_tags(lexicon, text.spans(items, items + length)) > 0
        bits += is_known << length
    return bits


def _run_columns(text: Characters, runs: _Partition, lexicon: Array) -> dict[str, Array]:
    """Return the (n_items,) columns that describe each item's run, and the runs before and after that."""
    items = np.arange(len(text.kinds))
    heads = text.spans(runs.starts, items + 1)
    tails = text.spans(items, runs.ends)
    return {
        "opens": runs.opens,
        "head": heads,
        "tail": tails,
        "before": runs.hashes[runs.starts - 1],
        "after": runs.hashes[runs.ends],
        "length": np.minimum(runs.ends - runs.starts, 6),
        "head_tag": look_up_tags(lexicon, heads),
        "tail_tag": look_up_tags(lexicon, tails),
        "run_tag": look_up_tags(lexicon, runs.hashes),
    }


def _chunk_columns(text: Characters, chunks: _Partition, runs: _Partition, lexicon: Array) -> dict[str, Array]:
    """Return the (n_items,) columns that describe each item's chunk, and how the next chunk begins."""
    items = np.arange(len(text.kinds))
    shape_runs = text.shapes.run_numbers
    next_chunk_starts = chunks.ends[chunks.ends]  # Each chunk is followed by a gap, and that by the next chunk.
    ends_paragraph = text.kinds[chunks.ends] == PARAGRAPH
    return {
        "chunk_head": text.spans(chunks.starts, items + 1),
        "chunk_tail": text.spans(items, chunks.ends),
        "shape_head": text.shapes.runs(shape_runs[chunks.starts], shape_runs + 1),
        "shape_tail": text.shapes.runs(shape_runs, shape_runs[chunks.ends]),
        "next_shape": np.where(ends_paragraph, 0, text.kinds[next_chunk_starts]),
        "next_run": runs.hashes[next_chunk_starts],
        "chunk_known": look_up_tags(lexicon, chunks.hashes) > 0,
    }


def _stop_columns(
    text: Characters, chunks: _Partition, runs: _Partition, run_tags: Array, lexicon: Array
) -> dict[str, Array]:
    """Return (n_items,) columns that describe the runs around each stop, given the tag of each item's run.

    They are 0 but at a stop. `stem` is at the item before it.
    """
    stops = np.flatnonzero(text.stops)
    gaps = chunks.ends[stops]
    next_chunks = np.where(text.kinds[gaps] == PARAGRAPH, gaps, gaps + 1)
    stem, next_case, cases_around, after_tag = np.zeros((4, len(text.kinds)), np.int64)
    stem[stops - 1] = 1 + 2 * look_up_column(lexicon, runs.hashes[stops - 1], BEGINS) + (run_tags[stops - 1] > 0)
    next_case[stops] = 1 + 8 * text.kinds[next_chunks] + look_up_column(lexicon, runs.hashes[next_chunks], CAPITALS)
    previous_chunks = chunks.starts[chunks.starts[stops] - 2]
    cases_around[stops] = 2 * next_case[stops] + (text.kinds[previous_chunks] == UPPER)
    after_tag[stops] = 1 + 2 * text.kinds[stops + 1] + (run_tags[stops + 1] > 0)
    return {"stem": stem, "next_case": next_case, "cases_around": cases_around, "after_tag": after_tag}
