"""Knows the kinds of file that are often taken for text, so that each is refused as what it is."""

import re
from pathlib import Path
from typing import NamedTuple

from arcsweep.errors import InputError
from arcsweep.files.paths import describe

OPENING_BYTES = 4096  # So many of a file's first bytes show its kind.
_ZIP = b"PK\x03\x04"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_OPEN_DOCUMENT = rb".*application/vnd\.oasis\.opendocument\."


class FileKind(NamedTuple):
    """A kind of file that is not plain text.

    Attributes:
        name: What a message calls it.
        suffixes: The suffixes of its names.
        signature: A pattern that matches its first bytes. Those of a zip name the first files in it.
        remedy: How to get its text.
    """

    name: str
    suffixes: tuple[str, ...]
    signature: bytes
    remedy: str


WORKBOOK = FileKind(
    "a workbook",
    (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    _ZIP + rb"(.*xl/(workbook|worksheets|_rels)|" + _OPEN_DOCUMENT + b"spreadsheet)",
    "`parse` reads its rows with --input xlsx. For anything else, save it as text.",
)
_UNREAD_KINDS = (
    FileKind("a PDF", (".pdf",), rb"\s*%PDF-\d", "Extract its text first, as with `pdftotext FILE`."),
    FileKind(
        "a Word document",
        (".docx", ".docm", ".doc"),
        _ZIP + rb".*word/(document|_rels)",
        "Save it as plain text, or convert a .docx with `pandoc FILE -o FILE.md`.",
    ),
    FileKind(
        "an OpenDocument text",
        (".odt",),
        _ZIP + _OPEN_DOCUMENT + b"text",
        "Save it as plain text, or convert it with `pandoc FILE -o FILE.md`.",
    ),
    FileKind(
        "an RTF document",
        (".rtf",),
        rb"\{\\rtf1",
        "Save it as plain text, or convert it with `pandoc FILE -o FILE.md`.",
    ),
    FileKind("an e-book", (".epub",), _ZIP + rb".*application/epub", "Convert it with `pandoc FILE -o FILE.md`."),
    FileKind(
        "a presentation",
        (".pptx", ".ppt", ".odp"),
        _ZIP + rb"(.*ppt/(presentation|slides|_rels)|" + _OPEN_DOCUMENT + b"presentation)",
        "Export its text first.",
    ),
    FileKind(
        "an image",
        (".png", ".jpg", ".jpeg", ".gif", ".webp"),
        rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a.*\0|RIFF....WEBP",
        "Leave it out, or get its text by OCR first.",
    ),
)


def has_unread_name(path: Path) -> bool:
    """Return whether a file is named as one of the kinds that Arcsweep reads in no way."""
    return any(path.suffix.lower() in kind.suffixes for kind in _UNREAD_KINDS)


def check_kind(path: Path, opening: bytes, allow_workbook: bool = False) -> None:
    """Refuse a file whose first bytes show that it is of one of these kinds. A name alone refuses nothing.

    Args:
        path: The file. Its suffix tells apart the kinds that share a container.
        opening: Its first bytes, unpacked.
        allow_workbook: Whether the caller reads workbooks.
    """
    kinds = _UNREAD_KINDS if allow_workbook else (*_UNREAD_KINDS, WORKBOOK)
    is_container = opening.startswith((_ZIP, _OLD_OFFICE))
    for kind in kinds:
        is_named_so = is_container and path.suffix.lower() in kind.suffixes
        if is_named_so or re.match(kind.signature, opening, re.DOTALL):
            raise InputError(f"{describe(path)}: this is {kind.name}, and not a text file. {kind.remedy}")
