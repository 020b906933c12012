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
    """The names of a file's columns, in the file's order.

    In memory a row always has the ten standard columns, in their order, and then the file's own.
    """

    names: tuple[str, ...] = STANDARD_NAMES

    @classmethod
    def declared(cls, line: str, source: str, number: int) -> Self | None:
        """Return the layout that a line declares, or None. Errors name `source` and the line's `number`."""
        declaration = _DECLARATION.match(line)
        if not declaration:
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
    def _names_in_memory(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(STANDARD_NAMES + self.names))

    def including(self, *names: str) -> Self:
        """Return the layout with those of these standard columns that it lacks added at the end."""
        missing = tuple(name for name in names if name not in self.names)
        return replace(self, names=self.names + missing) if missing else self

    def is_comment(self, line: str) -> bool:
        """Return whether a line is a comment. Where ID does not come first, a word's line can start with `#` too."""
        if line[0] != "#":
            return False
        if self.names[0] == "ID":
            return True
        tabs = line.count("\t")
        is_row = tabs > 0 and tabs == len(self.names) - 1
        return not is_row

    def read(self, line: str, next_id: str, source: str, number: int) -> list[str]:
        """Return the cells of a line that is no comment, in the order that they have in memory.

        Args:
            line: The line, without its line end.
            next_id: The ID that it gets if the file has no such column.
            source: The file's name, for messages.
            number: The line's number, for messages.
        """
        cells = line.split("\t")
        if len(cells) != len(self.names) or "" in cells or (" " in line and _PADDING.search(line)):
            cells = self._mend(cells, f"{source}, line {number}")
        if self.is_standard:
            return cells
        by_name = {"ID": next_id} | dict(zip(self.names, cells, strict=True))
        return [by_name.get(name, "_") for name in self._names_in_memory]

    def _mend(self, cells: list[str], where: str) -> list[str]:
        """Return good cells from a line with spaces for tabs, trailing tabs, or empty or padded cells."""
        check_no_nul(cells[0], where)
        width = len(self.names)
        if len(cells) == 1:
            spaced = re.split(" +", cells[0].strip(" "))
            if len(spaced) == width and spaced[0][0].isdigit():
                return spaced
        if len(cells) < width or "".join(cells[width:]).strip():
            advice = self._advice_on_width(len(cells))
            raise InputError(f"{where}: expected {width} columns separated by tabs, found {len(cells)}. {advice}")
        if not cells[self.names.index("FORM")]:
            raise InputError(f"{where}: the FORM column is empty. Write the word there, or _.")
        return [_tidy_cell(name, cell) for name, cell in zip(self.names, cells, strict=False)]

    def _advice_on_width(self, n_cells: int) -> str:
        if n_cells == 1:
            advice = "If it is plain text, parse it with --input text. If not, put tabs between the columns."
        else:
            advice = "Is the line cut short, or a tab astray?"
        if not self.is_standard:
            advice += f" global.columns names {' '.join(self.names)[:200]}."
        return advice

    def arrange(self, line: str) -> str:
        """Given a line as it is held in memory, return it with its columns where the file has them."""
        if line[0] == "#":
            return line
        by_name = dict(zip(self._names_in_memory, line.split("\t"), strict=True))
        return "\t".join([by_name[name] for name in self.names])


STANDARD = Layout()


def _tidy_cell(column: str, cell: str) -> str:
    """Return a cell without its padding, or `_` if it is empty. A form or a lemma may be nothing but spaces."""
    if stripped := cell.strip(" "):
        return stripped
    return cell if cell and column in ("FORM", "LEMMA") else "_"


def split_declaration(block: str) -> tuple[str, str]:
    """Return the `# global.columns` line that opens a block, or "" if none does, and then the rest of the block."""
    declaration = _DECLARATION.match(block)
    end = declaration.end() if declaration else 0
    return block[:end], block[end:]
