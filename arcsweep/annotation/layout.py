"""Which columns a file's lines hold, and in what order. CoNLL-U Plus names them in a `# global.columns` comment."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from arcsweep.errors import InputError
from arcsweep.files.text import check_no_nul

STANDARD_NAMES = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_DECLARATION = re.compile(r"\ufeff*#\s*global\.columns\s*=(.*)\n?")
_PADDING = re.compile(r" (?:(?![^\t])|(?<![^\t] ))")  # A space at the end or the start of a cell.


@dataclass(frozen=True)
class Layout:
    """In memory a row always has the ten standard columns, in their order, and then the file's own."""

    names: tuple[str, ...] = STANDARD_NAMES

    @classmethod
    def declared(cls, line: str, source: str, number: int) -> Self | None:
        """The layout that a line declares, if it does. Errors name `source` and the line's `number`."""
        if not (declaration := _DECLARATION.match(line)):
            return None
        names = tuple(name.upper() if name.upper() in STANDARD_NAMES else name for name in declaration[1].split())
        if "FORM" not in names or len(set(names)) < len(names):
            raise InputError(
                f"{source}, line {number}: global.columns must name FORM, and no column twice. "
                "List the file's columns, with spaces between them."
            )
        return cls(names)

    def __str__(self) -> str:
        return f"# global.columns = {' '.join(self.names)}"

    @cached_property
    def is_standard(self) -> bool:
        return self.names == STANDARD_NAMES

    @cached_property
    def _held(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(STANDARD_NAMES + self.names))

    def including(self, *names: str) -> Self:
        """With those of these standard columns that it lacks, at the end."""
        missing = tuple(name for name in names if name not in self.names)
        return replace(self, names=self.names + missing) if missing else self

    def is_comment(self, line: str) -> bool:
        """Where ID does not come first, a word's line can start with `#` too."""
        return line[0] == "#" and (self.names[0] == "ID" or not 0 < line.count("\t") == len(self.names) - 1)

    def read(self, line: str, next_id: str, source: str, number: int) -> list[str]:
        """The row in a line. With no ID column, it gets `next_id`."""
        cells = line.split("\t")
        if len(cells) != len(self.names) or "" in cells or (" " in line and _PADDING.search(line)):
            cells = self._mend(cells, f"{source}, line {number}")
        if self.is_standard:
            return cells
        found = {"ID": next_id} | dict(zip(self.names, cells, strict=True))
        return [found.get(name, "_") for name in self._held]

    def _mend(self, cells: list[str], where: str) -> list[str]:
        """Filled cells from a line with spaces for tabs, trailing tabs, or empty or padded cells."""
        check_no_nul(cells[0], where)
        width = len(self.names)
        if len(cells) == 1 and len(spaced := re.split(" +", cells[0].strip(" "))) == width and spaced[0][0].isdigit():
            return spaced
        if len(cells) < width or "".join(cells[width:]).strip():
            cause = (
                "If it is plain text, parse it with --input text. If not, put tabs between the columns."
                if len(cells) == 1
                else "Is the line cut short, or a tab astray?"
            )
            cause += "" if self.is_standard else f" global.columns names {' '.join(self.names)[:200]}."
            raise InputError(f"{where}: expected {width} columns separated by tabs, found {len(cells)}. {cause}")
        if not cells[self.names.index("FORM")]:
            raise InputError(f"{where}: the FORM column is empty. Write the word there, or _.")
        named = zip(self.names, cells, strict=False)
        return [cell.strip(" ") or (name in ("FORM", "LEMMA") and cell) or "_" for name, cell in named]

    def arrange(self, line: str) -> str:
        """A line as it is held in memory, with its columns where the file has them."""
        if line[0] == "#":
            return line
        found = dict(zip(self._held, line.split("\t"), strict=True))
        return "\t".join([found[name] for name in self.names])


STANDARD = Layout()


def split_declaration(block: str) -> tuple[str, str]:
    """The `# global.columns` line that opens a block, or nothing, and the rest."""
    end = found.end() if (found := _DECLARATION.match(block)) else 0
    return block[:end], block[end:]
