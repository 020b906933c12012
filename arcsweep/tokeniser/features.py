"""What the two classifiers know about a place in the text, and what a simple rule guesses there.

Saved weights are indexed by these hashes, so a change to a column or a template needs a new model format.
"""

from typing import NamedTuple

import numpy as np

from arcsweep.tokeniser.characters import (
    BASE,
    CASELESS,
    DIGIT,
    GAP,
    IDEOGRAPH,
    LOWER,
    NOTHING,
    PARAGRAPH,
    PUNCTUATION,
    SPACE,
    TOKEN,
    WIDE,
    Array,
    Characters,
    changes,
    last_where,
    next_where,
    rolled,
)
from arcsweep.tokeniser.characters import Spans as Spans
from arcsweep.tokeniser.classifier import hash_features

# A run is letters, digits, or one other character repeated. A chunk is what lies between spaces.
# A head goes from the start of its run or chunk to this character, and a tail from this character to the end.
WORD_TEMPLATES = """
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
# First, last, behind and ahead describe the sentence that the rule would make around a word.
SENTENCE_TEMPLATES = """
    word-2 word-1 word0 word1 word-2,word-1 word-1,word0 word0,word1 word0,shape0 word-1,shape0 shape-1,word0,shape0
    shape-1,shape0,spaced0 shape-2,shape-1,shape0,spaced0 shape-1,shape0,shape1,spaced0,spaced1
    shape-2,shape-1,shape0,shape1 word-2,word-1,shape0 word-1,spaced-1,spaced0 ending-1,shape0
    fine-3 fine-2 fine-1 fine0 fine1 fine2 fine-1,fine0,shape0 tag-2,tag-1,tag0,shape0 tag-1,tag0,tag1,shape0
    fine0,fine1,shape0 fine-2,fine-1,shape0 fine-1,word0,shape0 word-1,fine0,shape0 tag0,tag1,tag2,shape0
    case-1,case0 case-1,case0,case1 case-2,case-1,case0 case0,fine-1 case0,word-1 case0,fine0,case1
    guess0,spaced0 guess0,behind0,ahead0 first-1,shape-1,case0 first-1,behind0 first_shape-1,behind0,shape-1,case0
    last0,ahead0,case0 verbs_behind-1,shape-1,case0 verbs_ahead0,shape-1,case0 opened-1,word0,spaced0,spaced1
    opened-1,word-1,case0
"""
TAG, FINE_TAG, CAPITALS = range(3)  # The columns of a lexicon. All are 0 for an unknown word.
VERB_TAGS = ("VERB", "AUX")  # They have the first numbers in a lexicon.
_LATIN_STOPS = ".!?…․‼‽⁇⁈⁉"  # They are also found inside numbers, names and addresses.


class Examples(NamedTuple):
    places: Array  # The characters before which there may be a boundary.
    features: Array
    guesses: Array


def slots(hashes: Array, size: int) -> Array:
    """The rows of a lexicon that hold the words with these hashes."""
    rows: Array = ((hashes * BASE) >> 32) & (size - 1)
    return rows


def look_up(lexicon: Array, hashes: Array) -> Array:
    """(columns, len(hashes)): what the lexicon holds of these words."""
    return lexicon[slots(hashes, len(lexicon))].T.astype(np.int64)


def word_spans(labels: Array) -> tuple[Array, Array]:
    """The start and end of each word. A run of spaces is never one."""
    starts = np.flatnonzero((labels != NOTHING) & (labels != GAP))
    return starts, next_where(labels != NOTHING)[starts]


def word_examples(text: Characters, lexicon: Array) -> Examples:
    """Every place between two visible characters."""
    kind, here, spans = text.kinds, np.arange(len(text.kinds)), text.spans
    shape, rank, shape_spans = text.shapes
    space, plain = kind <= SPACE, (kind >= LOWER) & (kind <= DIGIT)
    opens, edges = changes(np.where((kind >= LOWER) & (kind <= CASELESS), 0, shape)), changes(space)
    opens |= (kind == IDEOGRAPH) | (kind == PARAGRAPH)
    edges |= kind == PARAGRAPH
    start, end, chunk_start, chunk_end = last_where(opens), next_where(opens), last_where(edges), next_where(edges)
    head, tail, run = spans(start, here + 1), spans(here, end), spans(start, end)

    # The rule splits off symbols, and punctuation that is not inside a word or number.
    inner = text.among(".,:'-_/&@") & rolled(plain, 1) & rolled(plain, -1)
    apart = ~plain & ~inner
    guess = np.where(opens & (apart | rolled(apart, 1)), TOKEN, NOTHING)

    def tag(hashes: Array) -> Array:
        tags: Array = lexicon[slots(hashes, len(lexicon)), TAG]
        return tags

    following = chunk_end[chunk_end]
    columns = {
        "code": text.codes, "kind": kind, "shape": shape, "opens": opens, "guess": guess, "head": head, "tail": tail,
        "before": run[start - 1], "after": run[end], "length": np.minimum(end - start, 6),
        "chunk_head": spans(chunk_start, here + 1), "chunk_tail": spans(here, chunk_end),
        "shape_head": shape_spans(rank[chunk_start], rank + 1), "shape_tail": shape_spans(rank, rank[chunk_end]),
        "next_shape": np.where(kind[chunk_end] == PARAGRAPH, 0, kind[following]), "next_run": run[following],
        "head_tag": tag(head), "tail_tag": tag(tail), "run_tag": tag(run),
        "chunk_known": tag(spans(chunk_start, chunk_end)) > 0,
        "known": sum((tag(spans(here, here + size)) > 0) << size for size in (2, 3, 4)),
    }  # fmt: skip
    places = np.flatnonzero(~space & ~edges)
    return Examples(places, hash_features(columns, WORD_TEMPLATES, places), guess[places])


def sentence_examples(text: Characters, labels: Array, lexicon: Array) -> Examples:
    """Every token but the first of a paragraph."""
    is_break = text.kinds == PARAGRAPH
    starts, ends = word_spans(np.where(is_break, TOKEN, labels))  # A break counts as a word, so features see it.
    kind, here, is_break = text.kinds[starts], np.arange(len(starts)), is_break[starts]
    spans, (_, rank, shape_spans) = text.spans, text.shapes
    word, shape = spans(starts, ends), shape_spans(rank[starts], rank[ends - 1] + 1)
    tag, fine, capitals = look_up(lexicon, word)
    spaced = text.kinds[starts - 1] <= SPACE

    # The rule ends a sentence after a full stop or the like, and the punctuation that clings to it.
    clings = (kind >= PUNCTUATION) & ~spaced
    stop = (kind >= PUNCTUATION) & text.stops[starts]
    stopped = rolled(last_where(stop) >= last_where(~clings), 1)
    needs_no_space = (kind == WIDE) | (stop & ~text.among(_LATIN_STOPS)[starts])
    guess = stopped & ~clings & (kind != LOWER) & (spaced | rolled(needs_no_space, 1))

    edges = guess | is_break | rolled(is_break, 1)
    first, after = last_where(edges), next_where(edges)
    verbs = np.concatenate([[0], (tag > 0) & (tag <= len(VERB_TAGS))]).cumsum()
    quotes = text.among('"“”')[starts].cumsum()
    depth = (text.among("([（")[starts].astype(int) - text.among(")]）")[starts]).cumsum()
    paragraph = last_where(is_break)
    columns = {
        "word": word, "shape": shape, "ending": spans.last(starts, ends, 3), "spaced": spaced,
        "tag": np.where(kind >= PUNCTUATION, shape, tag), "fine": np.where(fine > 0, fine, shape),
        "case": kind * 8 + capitals, "guess": guess,
        "first": word[first], "first_shape": shape[first], "last": word[after - 1],
        "behind": np.frexp(here - rolled(first, 1))[1], "ahead": np.frexp(after - here)[1],
        "verbs_behind": np.minimum(verbs[1:] - verbs[first], 2),
        "verbs_ahead": np.minimum(verbs[after] - verbs[:-1], 2),
        "opened": (quotes - quotes[paragraph]) % 2 + 2 * (depth > depth[paragraph]),
    }  # fmt: skip
    places = np.flatnonzero((labels[starts] >= TOKEN) & ~is_break & ~rolled(is_break, 1))
    return Examples(starts[places], hash_features(columns, SENTENCE_TEMPLATES, places), guess[places].astype(np.int64))
