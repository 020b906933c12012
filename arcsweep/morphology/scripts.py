"""Edit scripts, which turn a form into its lemma."""

from collections.abc import Callable
from difflib import SequenceMatcher
from typing import NamedTuple, Self

_LONGEST = 100  # Aligning takes quadratic time, so a longer form gets no script.


def lower(form: str) -> str:
    return form.replace("İ", "i").lower()  # Python would keep the dot, as a second character.


CASES: dict[str, Callable[[str], str]] = {
    "lower": lower,
    "title": lambda form: form[:1].upper() + lower(form[1:]),
    "kept": str,
}


class Script(NamedTuple):
    """Set the case, cut so many letters from each end, and add others. It does not say which letters are cut.

    So one script serves `walked` and `walker`, and a language with long chains of suffixes needs only a few hundred.
    """

    case: str
    front: int
    prefix: str
    back: int
    suffix: str

    @classmethod
    def between(cls, form: str, lemma: str) -> Self | None:
        """The one that changes the fewest letters."""
        if max(len(form), len(lemma)) > _LONGEST:
            return None
        cased = {change(form): case for case, change in reversed(CASES.items())}
        scripts = [cls._edit(case, cased_form, lemma) for cased_form, case in cased.items()]
        return min(scripts, key=lambda one: (len(one.prefix + one.suffix), list(CASES).index(one.case)))

    @classmethod
    def _edit(cls, case: str, form: str, lemma: str) -> Self:
        if form.startswith(lemma):
            return cls(case, 0, "", len(form) - len(lemma), "")
        start, other, size = SequenceMatcher(None, form, lemma, autojunk=False).find_longest_match()
        return cls(case, start, lemma[:other], len(form) - start - size, lemma[other + size :])

    def apply(self, form: str) -> tuple[str, str]:
        """The lemma, which is empty if the form is too short, and the letters that were cut."""
        return self.edit(CASES[self.case](form))

    def edit(self, cased: str) -> tuple[str, str]:
        """The same, for a form that is in the script's case already."""
        _, front, prefix, back, suffix = self
        if (end := len(cased) - back) < front:
            return "", ""
        return f"{prefix}{cased[front:end]}{suffix}".strip(), f"{cased[:front]} {cased[end:]}"
