"""Finds a font on this machine for words in any script. A browser does that itself, but PDF and LaTeX do not."""

import logging
from functools import cache
from pathlib import Path

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

DEFAULT_FONT = "DejaVu Sans"  # It comes with Matplotlib.
REGULAR_WEIGHT = 400

log = logging.getLogger("platform.report")


def font_families(text: str) -> list[str]:
    """Return the fonts for a text in a figure. Matplotlib draws each character in the first of them that has it."""
    fonts = [font_for(character) for character in text if not character.isascii()]
    others = dict.fromkeys(font for font in fonts if font and font != DEFAULT_FONT)
    return ["sans-serif", *others]


@cache
def font_for(word: str) -> str | None:
    """Return the name of an upright font that has all of a word's printable characters, or warn that there is none."""
    wanted = {ord(character) for character in word if character.isprintable()}
    for name, path in _installed():
        if wanted <= _code_points(path):
            return name
    _warn_once()
    return None


@cache
def _warn_once() -> None:
    log.warning(
        "No installed font has some of the corpus's characters, so PDF figures and LaTeX tables will lack them. "
        "Install one, such as Noto Sans for that script, and delete Matplotlib's fontlist file."
    )


@cache
def _installed() -> list[tuple[str, str]]:
    """Return each upright font's name and path, the most widespread first, since a table may be compiled elsewhere."""
    paths = {}
    for font in font_manager.fontManager.ttflist:
        is_upright = font.style == "normal" and font.weight == REGULAR_WEIGHT
        draws_only_boxes = "Last Resort" in font.name
        # Matplotlib keeps its list between runs, so the list may name fonts that are gone.
        if is_upright and not draws_only_boxes and Path(font.fname).is_file():
            paths[font.name] = font.fname
    names = sorted(paths, key=lambda name: (name != DEFAULT_FONT, not name.startswith("Noto"), name))
    return [(name, paths[name]) for name in names]


@cache
def _code_points(path: str) -> set[int]:
    return set(FT2Font(path).get_charmap())
