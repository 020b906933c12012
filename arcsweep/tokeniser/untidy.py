"""What a tokeniser learnt from messy text, beyond the added templates of its classifiers."""

from dataclasses import dataclass
from typing import Any, Self

from arcsweep.files.arrays import Arrays
from arcsweep.tokeniser.sequences import Array


@dataclass(frozen=True)
class UntidyModel:
    """A tokeniser that has one knows messy text: it has the `MESS_TEMPLATES`, and sees lines, case and bare addresses.

    Attributes:
        sentence_weights: (n_rows, 2). They replace the sentence classifier's own at each place that is untidy. Those
            can then be fitted to tidy text, which so loses nothing.
        splits_list_numbers: Whether the treebank has the "1." of a list as two tokens.
    """

    sentence_weights: Array
    splits_list_numbers: bool

    def stored(self) -> tuple[Arrays, dict[str, Any]]:
        """Return the arrays and the JSON facts that a tokeniser's file holds of it."""
        return {"untidy_weights": self.sentence_weights}, {"splits_list_numbers": self.splits_list_numbers}

    @classmethod
    def from_stored(cls, arrays: Arrays, facts: dict[str, Any]) -> Self | None:
        """Return the model among the arrays and facts of a tokeniser's file, or None if it has none."""
        if "untidy_weights" not in arrays:
            return None
        return cls(arrays["untidy_weights"], facts["splits_list_numbers"])
