"""What the sentence classifier knows about a place between two tokens, and what a simple rule guesses there.

Saved weights are indexed by these hashes, so a change to a column or a template needs a new model format. A template's
hashes depend on its position, so new ones go last, and a stored tokeniser says whether it has them.
"""

import numpy as np

from arcsweep.tokeniser.characters import LOWER, PARAGRAPH, PUNCTUATION, SPACE, UPPER, WIDE, Characters
from arcsweep.tokeniser.classifier import BoundaryExamples
from arcsweep.tokeniser.hashing import hash_features
from arcsweep.tokeniser.labels import TOKEN
from arcsweep.tokeniser.lexicon import VERB_TAGS, look_up
from arcsweep.tokeniser.lines import EARLY, WRAPPED, TextLines
from arcsweep.tokeniser.sequences import Array, bit_lengths, last_where, next_where, previous_values
from arcsweep.tokeniser.tokens import word_spans

# `hash_features` explains the notation. The methods of `_TextWords` define the columns.
TEMPLATES = """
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
# These follow, in a tokeniser that knows messy text. They see line ends, and stretches that lack stops.
MESS_TEMPLATES = """
    line0,lines_near0 line0,lines_near0,shape0 line0,case0,shape-1 line0,tag-1 line0,tag0,shape0
    extent0,case0,shape-1 extent0,case0,tag-1 extent0,shape0,fine0
"""
LONG_SENTENCE = 100  # A stretch of more words with no stop has probably lost some.
_EMOJI = 1  # This stands for the form and the shape of every emoji.
_LATIN_STOPS = ".!?…․‼‽⁇⁈⁉"  # These are also found inside numbers, names and addresses.


def sentence_examples(
    text: Characters, labels: Array, lexicon: Array, lines: TextLines | None
) -> tuple[BoundaryExamples, Array]:
    """Return an example for every token but the first of a paragraph.

    Args:
        text: The items of a text.
        labels: (n_items,) labels that mark its tokens and words.
        lexicon: (n_slots, n_columns) what is known of words.
        lines: The lines of the text, if the weights have `MESS_TEMPLATES` too.

    Returns:
        The examples, and (n_examples,) flags for those that are untidy. Without `lines`, none is.
    """
    words = _MessyWords(text, labels, lexicon, lines) if lines else _TextWords(text, labels, lexicon)
    guesses = words.guess_by_rule()
    columns = {
        "guess": guesses,
        "opened": words.open_quotes_and_brackets(),
        **words.own_columns(),
        **words.sentence_columns(guesses),
    }
    chosen = np.flatnonzero((labels[words.starts] >= TOKEN) & ~words.is_break & ~words.follows_break)
    features = hash_features(columns, words.templates, chosen)
    examples = BoundaryExamples(words.starts[chosen], features, guesses[chosen].astype(np.int64))
    return examples, words.find_untidy(guesses)[chosen]


class _TextWords:
    """The words of a text. A paragraph break counts as one, so that features see it. All arrays are (n_words,)."""

    templates = TEMPLATES

    def __init__(self, text: Characters, labels: Array, lexicon: Array) -> None:
        self.text = text
        self.starts, self.ends = word_spans(np.where(text.kinds == PARAGRAPH, TOKEN, labels))
        self.kinds = text.kinds[self.starts]  # A word's kind is that of its first character.
        self.is_break = self.kinds == PARAGRAPH
        self.follows_break = previous_values(self.is_break)
        self.follows_space = text.kinds[self.starts - 1] <= SPACE
        self.is_punctuation = self.kinds >= PUNCTUATION
        self.forms = text.spans(self.starts, self.ends)
        self.shapes = text.shapes.of_spans(self.starts, self.ends)
        self.tags, self.fine_tags, self.capitals = look_up(lexicon, self.forms)

    def guess_by_rule(self) -> Array:
        """Flag the words that come after a full stop or the like, and after the punctuation that clings to it."""
        clings = self.is_punctuation & ~self.follows_space
        is_stop = self.is_punctuation & self.text.stops[self.starts]
        follows_stop = previous_values(last_where(is_stop) >= last_where(~clings))
        needs_no_space = (self.kinds == WIDE) | (is_stop & ~self._open_with(_LATIN_STOPS))
        is_set_apart = self.follows_space | previous_values(needs_no_space)
        opens_sentence: Array = follows_stop & ~clings & (self.kinds != LOWER) & is_set_apart
        return opens_sentence

    def own_columns(self) -> dict[str, Array]:
        """Return the columns that describe each word alone."""
        return {
            "word": self.forms,
            "shape": self.shapes,
            "ending": self.text.spans.last(self.starts, self.ends, 3),
            "spaced": self.follows_space,
            "tag": np.where(self.is_punctuation, self.shapes, self.tags),
            "fine": np.where(self.fine_tags > 0, self.fine_tags, self.shapes),
            "case": self.kinds * 8 + self.capitals,
        }

    def sentence_columns(self, guesses: Array) -> dict[str, Array]:
        """Return the columns that describe the sentence which the rule's `guesses` would make around each word."""
        opens_sentence = guesses | self.is_break | self.follows_break
        sentence_starts = last_where(opens_sentence)
        sentence_ends = next_where(opens_sentence)
        words = np.arange(len(self.starts))
        is_verb = (self.tags > 0) & (self.tags <= len(VERB_TAGS))
        verbs_before = np.concatenate([[0], is_verb]).cumsum()
        return {
            "first": self.forms[sentence_starts],
            "first_shape": self.shapes[sentence_starts],
            "last": self.forms[sentence_ends - 1],
            "behind": bit_lengths(words - previous_values(sentence_starts)),
            "ahead": bit_lengths(sentence_ends - words),
            "verbs_behind": np.minimum(verbs_before[1:] - verbs_before[sentence_starts], 2),
            "verbs_ahead": np.minimum(verbs_before[sentence_ends] - verbs_before[:-1], 2),
        }

    def find_untidy(self, guesses: Array) -> Array:
        """Flag the words before which the usual signs of a sentence's end cannot be trusted."""
        return np.zeros(len(guesses), bool)

    def open_quotes_and_brackets(self) -> Array:
        """Return 1 where a quotation is open in the paragraph, 2 where a bracket is, and 3 where both are."""
        paragraph_starts = last_where(self.is_break)
        quote_marks = self._open_with('"“”').cumsum()
        depth = (self._open_with("([（").astype(int) - self._open_with(")]）")).cumsum()
        in_quotes = (quote_marks - quote_marks[paragraph_starts]) % 2
        in_brackets = depth > depth[paragraph_starts]
        opened: Array = in_quotes + 2 * in_brackets
        return opened

    def _open_with(self, characters: str) -> Array:
        """Flag the words whose first character is one of these."""
        flags: Array = self.text.among(characters)[self.starts]
        return flags


class _MessyWords(_TextWords):
    """The words of a text, as a tokeniser that knows messy text sees them."""

    templates = TEMPLATES + MESS_TEMPLATES

    def __init__(self, text: Characters, labels: Array, lexicon: Array, lines: TextLines) -> None:
        super().__init__(text, labels, lexicon)
        self.line_endings = lines.endings[self.starts - 1]
        self.lines_near = lines.surroundings[self.starts - 1]
        self.is_case_hidden = self.kinds != lines.text.kinds[self.starts]
        self.is_emoji = text.emoji[self.starts]
        self.forms[self.is_emoji] = _EMOJI
        self.shapes[self.is_emoji] = _EMOJI
        self.fine_tags[self.is_emoji] = 0
        self.capitals[self.is_emoji] = 0

    def guess_by_rule(self) -> Array:
        """Also flag a capital after an emoji or a stop, and all but lower case after a line that ends early.

        An emoji goes with the sentence before it.
        """
        is_stop = self.is_punctuation & self.text.stops[self.starts]
        is_capital_after_end = previous_values(self.is_emoji | is_stop) & (self.kinds == UPPER)
        follows_early_line = (self.line_endings >= EARLY) & (self.kinds != LOWER)
        opens_sentence: Array = (super().guess_by_rule() & ~self.is_emoji) | is_capital_after_end | follows_early_line
        return opens_sentence

    def own_columns(self) -> dict[str, Array]:
        """Also describe the line end before each word."""
        columns = super().own_columns()
        columns["ending"][self.is_emoji] = _EMOJI
        return columns | {"line": self.line_endings, "lines_near": self.lines_near}

    def sentence_columns(self, guesses: Array) -> dict[str, Array]:
        """Also grade the length of the rule's sentence, with whether it ends in punctuation."""
        lengths, is_closed = self._measure_sentences(guesses)
        return super().sentence_columns(guesses) | {"extent": 2 * bit_lengths(lengths // 8) + is_closed}

    def find_untidy(self, guesses: Array) -> Array:
        """Flag the words with hidden case, those after a line that may not be wrapped, and capitals far from stops."""
        lengths, is_closed = self._measure_sentences(guesses)
        lacks_stops = ~is_closed | (lengths > LONG_SENTENCE)
        is_untidy: Array = self.is_case_hidden | (self.line_endings != WRAPPED) | (lacks_stops & (self.kinds == UPPER))
        return is_untidy

    def _measure_sentences(self, guesses: Array) -> tuple[Array, Array]:
        """Return the number of words in the rule's sentence around each word, and whether it ends in punctuation."""
        opens_sentence = guesses | self.is_break | self.follows_break
        sentence_ends = next_where(opens_sentence)
        return sentence_ends - last_where(opens_sentence), self.is_punctuation[sentence_ends - 1]
