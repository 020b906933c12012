"""What makes two sentences of a corpus the same."""

import unicodedata

from arcsweep.annotation.sentence import Sentence


def wording(sentence: Sentence) -> tuple[str, ...]:
    """Return a sentence's words in a form that is equal for its duplicates, however their accents are stored."""
    return tuple(unicodedata.normalize("NFC", form) for form in sentence.forms)
