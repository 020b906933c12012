"""Finds a font on this machine for words in any script. A browser does that itself, but PDF and LaTeX do not."""

import logging
from functools import cache
from pathlib import Path

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

DEFAULT = "DejaVu Sans"  # It comes with Matplotlib.

log = logging.getLogger("platform.report")


def families(text: str) -> list[str]:
    """For Matplotlib, which draws each character in the first of them that has it."""
    found = (font_for(character) for character in text if not character.isascii())
    return ["sans-serif", *dict.fromkeys(name for name in found if name and name != DEFAULT)]


@cache
def font_for(word: str) -> str | None:
    """The name of an upright font that has all of a word's printable characters."""
    wanted = {ord(character) for character in word if character.isprintable()}
    if found := next((name for name, path in _installed() if wanted <= _characters(path)), None):
        return found
    _warn()
    return None


@cache
def _warn() -> None:
    log.warning(
        "No installed font has some of the corpus's characters, so PDF figures and LaTeX tables will lack them. "
        "Install one, such as Noto Sans for that script, and delete Matplotlib's fontlist file."
    )


@cache
def _installed() -> list[tuple[str, str]]:
    """The most widespread come first, since a table may be compiled elsewhere.

    Last Resort draws only boxes. Matplotlib keeps its list between runs, so that may name fonts which are gone.
    """
    upright = (one for one in font_manager.fontManager.ttflist if (one.style, one.weight) == ("normal", 400))
    fonts = {one.name: one.fname for one in upright if "Last Resort" not in one.name and Path(one.fname).is_file()}
    return sorted(fonts.items(), key=lambda font: (font[0] != DEFAULT, not font[0].startswith("Noto"), font))


@cache
def _characters(path: str) -> set[int]:
    return set(FT2Font(path).get_charmap())
