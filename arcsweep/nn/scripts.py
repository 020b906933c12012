"""Tells which scripts a text is written in, so that a model can drop an encoder's pieces for all the others.

A script is named by the first word of its letters' Unicode names, such as `LATIN`, `DEVANAGARI` or `CJK`.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Set
from functools import cache

# Names, addresses and units are written in this script in every language, so it always counts as used.
EVERYWHERE = "LATIN"
# A script with a smaller share of a corpus's letters, and with fewer letters than this, is only quoted there.
LEAST_SHARE = 0.002
ENOUGH_LETTERS = 500


def scripts_in(forms: Iterable[str]) -> frozenset[str]:
    """Return the scripts that these words use."""
    letters = Counter[str]()
    for character, count in Counter("".join(forms)).items():
        if script := _script_of(character):
            letters[script] += count
    least = min(LEAST_SHARE * letters.total(), ENOUGH_LETTERS)
    return frozenset({EVERYWHERE, *(script for script, count in letters.items() if count >= least)})


def is_written_in(text: str, scripts: Set[str]) -> bool:
    """Return whether each letter of a text is in one of these scripts. Digits, signs and marks belong to all."""
    return all(script in scripts for script in map(_script_of, text) if script)


@cache
def _script_of(character: str) -> str | None:
    """Return the script of a letter. A variant, such as a full-width one, has that of its plain form."""
    plain = unicodedata.normalize("NFKC", character)[0]
    if unicodedata.category(plain) not in ("Lu", "Ll", "Lt", "Lo"):
        return None
    return unicodedata.name(plain, "UNNAMED").split()[0]
