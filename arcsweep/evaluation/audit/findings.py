"""One row of an audit."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """A value in a treebank that is likely to be wrong.

    Attributes:
        line: The word's line in its file.
        sent_id: Its sentence's id, if it has one.
        word: Its number in that sentence.
        form: The word.
        column: `HEAD`, `DEPREL`, `UPOS`, `FEATS` or `LEMMA`.
        annotated: What the file has there.
        suggested: The likeliest other value.
        score: The natural logarithm of how many times as likely that is.
        phrase: The phrase round the word, if that is annotated otherwise elsewhere.
        other_line: The word's line in such another occurrence.
    """

    line: int
    sent_id: str | None
    word: int
    form: str
    column: str
    annotated: str
    suggested: str
    score: float
    phrase: str | None = None
    other_line: int | None = None
