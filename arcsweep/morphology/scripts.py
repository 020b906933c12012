"""Edit scripts, which turn a form into its lemma."""

from collections.abc import Callable
from difflib import SequenceMatcher
from typing import NamedTuple, Self

from arcsweep.annotation.plain import lower

# Aligning takes quadratic time, so a form or a lemma with more letters than this gets no script.
_MAX_LETTERS = 100
# An edit applies to a new word only if so many training forms had its seam. Fewer suffice if it gives a known lemma.
LEAST_FORMS = 3
LEAST_FORMS_FOR_KNOWN = 2


def _title(form: str) -> str:
    """Return the form with a capital. One in mixed case, such as `McDonald`, keeps its other capitals."""
    rest = form[1:]
    return form[:1].upper() + (lower(rest) if rest.isupper() else rest)


# The ways in which a script may set the case. Of two that serve equally well, the earlier is preferred.
CASES: dict[str, Callable[[str], str]] = {
    "lower": lower,
    "title": _title,
    "kept": str,
}


class Script(NamedTuple):
    """A rule that sets a form's case, cuts so many letters from each end, and adds others.

    It does not say which letters are cut. So one script serves `walked` and `walker`, and a language with long chains
    of suffixes needs only a few hundred.

    Attributes:
        case: A key of `CASES`.
        front: The number of letters to cut from the start.
        prefix: The letters to add there.
        back: The number of letters to cut from the end.
        suffix: The letters to add there.
    """

    case: str
    front: int
    prefix: str
    back: int
    suffix: str

    @classmethod
    def between(cls, form: str, lemma: str) -> Self | None:
        """Return the script that makes the lemma by adding the fewest letters, or None if either is too long."""
        if max(len(form), len(lemma)) > _MAX_LETTERS:
            return None
        scripts: dict[str, Self] = {}
        for case, set_case in CASES.items():
            cased = set_case(form)
            if cased not in scripts:
                scripts[cased] = cls._aligning(case, cased, lemma)
        return min(scripts.values(), key=lambda script: len(script.prefix + script.suffix))

    @classmethod
    def _aligning(cls, case: str, cased: str, lemma: str) -> Self:
        """Return the script that keeps the longest run of letters that the cased form and the lemma share."""
        if cased.startswith(lemma):
            return cls(case, 0, "", len(cased) - len(lemma), "")
        in_form, in_lemma, length = SequenceMatcher(None, cased, lemma, autojunk=False).find_longest_match()
        return cls(case, in_form, lemma[:in_lemma], len(cased) - in_form - length, lemma[in_lemma + length :])

    def apply(self, form: str) -> tuple[str, str]:
        """Return the lemma, which is empty if the form is too short, and the letters that were cut."""
        return self.edit(CASES[self.case](form))

    def edit(self, cased: str) -> tuple[str, str]:
        """Return what `apply` does, for a form that is in the script's case already."""
        _, front, prefix, back, suffix = self
        end = len(cased) - back
        if end < front:
            return "", ""
        return f"{prefix}{cased[front:end]}{suffix}".strip(), f"{cased[:front]} {cased[end:]}"


def seam_of(script: Script, cut: str) -> str:
    """Name what an edit does next to the stem: the two nearest letters that it cuts at each end, and what it adds.

    So *carried* and *tries* both have the seam of `ie` → `y`. It is empty if the edit changes only the case.

    Args:
        script: The edit.
        cut: The letters that it cut, as `Script.edit` returns them.
    """
    _, front, prefix, back, suffix = script
    if not (front or back or prefix or suffix):
        return ""
    return f"{cut[:front][-2:]}>{prefix} {cut[front + 1 : front + 3]}>{suffix}".lower()
