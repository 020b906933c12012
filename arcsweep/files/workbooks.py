"""Reads the sheets of a spreadsheet's workbook, with every cell as text."""

import logging
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from fsspec.utils import infer_compression

from arcsweep.errors import InputError
from arcsweep.files.headers import Record, UnknownColumn, named_cells
from arcsweep.files.kinds import WORKBOOK
from arcsweep.files.opening import open_seekable
from arcsweep.files.paths import describe

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

log = logging.getLogger(__name__)


def has_workbook_name(path: Path) -> bool:
    return path.suffix.lower() in WORKBOOK.suffixes


def is_workbook(path: Path) -> bool:
    """Return whether a file has a workbook's name, or is a zip under another name, as a download or upload may be."""
    if has_workbook_name(path):
        return True
    return path.is_file() and not infer_compression(path.name) and zipfile.is_zipfile(path)


def read_workbook(path: Path, names: Sequence[str]) -> Iterator[Record]:
    """Stream the cells of some columns, from each visible sheet that has the first of them."""
    faults: list[UnknownColumn] = []
    has_rows = False
    for sheet in _visible_sheets(path):
        try:
            for record in named_cells(_records(sheet, describe(path)), names):
                has_rows = True
                yield record
        except UnknownColumn as error:
            faults.append(error)
    if faults and not has_rows:
        raise faults[0]
    for fault in faults:
        log.warning("%s This sheet is left out.", fault)


def _visible_sheets(path: Path) -> Iterator["CalamineSheet"]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum  # It is an extra of the runtime.

    with open_seekable(path, "a workbook") as file:
        try:
            workbook = CalamineWorkbook.from_filelike(file)
            for sheet in workbook.sheets_metadata:
                if sheet.visible == SheetVisibleEnum.Visible:
                    yield workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
                else:
                    log.warning("%s: the sheet %r is hidden, so it is left out.", describe(path), sheet.name)
        except CalamineError as error:
            raise InputError(
                f"{describe(path)}: cannot be read as a workbook: {error}. Save it again as .xlsx, with no password."
            ) from None


def _records(sheet: "CalamineSheet", source: str) -> Iterator[Record]:
    for number, cells in enumerate(sheet.iter_rows(), 1):
        yield Record(f"{source}, sheet {sheet.name!r}, row {number}", [_as_text(cell) for cell in cells])


def _as_text(cell: object) -> str:
    """Spell a cell as a spreadsheet does. Every number is a float, which Python would write as `7.0` or `1e+16`."""
    if isinstance(cell, float):
        return np.format_float_positional(cell, trim="-")
    if isinstance(cell, bool):
        return str(cell).upper()
    return str(cell)
