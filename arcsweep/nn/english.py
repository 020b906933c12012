"""Tells whether a corpus is in English, and whether an encoder knows that language and no other."""

from typing import Any

import numpy as np

from arcsweep.treebank import Column

# These words make up a tenth or more of English text, and hardly any of another language's.
_COMMONEST = {"the", "and", "that", "with", "this", "you", "have", "from", "which", "it", "are", "not", "they"}
_LEAST_SHARE = 0.03  # A corpus is English if at least this share of its words is among the commonest.
_LONG_WORDS = ("although", "because", "through", "should", "government", "important", "different")
_MOST_PIECES = 70_000  # English vocabularies have 30,000 to 50,000 pieces, and multilingual ones over 100,000.


def is_english(forms: Column) -> bool:
    """Return whether a corpus with these words is in English."""
    is_common = forms.map(lambda form: form.lower() in _COMMONEST, np.bool_)
    return bool(is_common.mean() >= _LEAST_SHARE)


def knows_only_english(tokenizer: Any) -> bool:
    """Return whether a Hugging Face tokenizer has a small vocabulary, in which long English words are single pieces."""
    pieces = tokenizer(" " + " ".join(_LONG_WORDS), add_special_tokens=False)["input_ids"]
    distinct_known_pieces = set(pieces) - {tokenizer.unk_token_id}
    keeps_words_whole = len(distinct_known_pieces) == len(pieces) == len(_LONG_WORDS)
    return keeps_words_whole and len(tokenizer) < _MOST_PIECES
