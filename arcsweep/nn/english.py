"""Whether a corpus is in English, and whether an encoder knows that language and no other."""

from typing import Any

import numpy as np

from arcsweep.treebank import Column

# They make up a tenth or more of English text, and hardly any of another language's.
_COMMONEST = {"the", "and", "that", "with", "this", "you", "have", "from", "which", "it", "are", "not", "they"}
_LEAST_SHARE = 0.03
_LONG_WORDS = "although because through should government important different"
_MOST_PIECES = 70_000  # English vocabularies have 30,000 to 50,000, and multilingual ones over 100,000.


def is_english(forms: Column) -> bool:
    return bool(forms.map(lambda form: form.lower() in _COMMONEST, np.bool_).mean() >= _LEAST_SHARE)


def knows_only_english(tokenizer: Any) -> bool:
    """Whether a Hugging Face tokenizer has a small vocabulary, in which long English words are single pieces."""
    pieces = tokenizer(f" {_LONG_WORDS}", add_special_tokens=False)["input_ids"]
    is_whole = len(set(pieces) - {tokenizer.unk_token_id}) == len(pieces) == len(_LONG_WORDS.split())
    return is_whole and len(tokenizer) < _MOST_PIECES
