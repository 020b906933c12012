"""Files that are taken for text, and are something else."""

import gzip
import io
import zipfile

import pytest

from arcsweep.errors import InputError
from arcsweep.files.paths import STDIN
from arcsweep.files.rows import RowFormat, RowReader
from arcsweep.files.text import read_lines

PDF = b"%PDF-1.4\n1 0 obj\n"


def zipped(*names):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in names:
            archive.writestr(name, "")
    return content.getvalue()


DOCX = zipped("[Content_Types].xml", "word/document.xml")


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.pdf", PDF, "a PDF"),
        ("a.txt", PDF + b"\xe2\xe3", "a PDF"),
        ("a.gz", gzip.compress(PDF), "a PDF"),
        ("a.DOCX", zipped("docProps/thumbnail.jpeg"), "a Word document"),
        ("download", DOCX, "a Word document"),
        ("a.doc", b"\xd0\xcf\x11\xe0\xa1\xb1", "a Word document"),
        ("a.doc", rb"{\rtf1\ansi Yes}", "an RTF document"),
        ("a", zipped("xl/workbook.xml"), "a workbook"),
        ("a.png", b"\x89PNG\r\n\x1a\n", "an image"),
    ],
    ids=range(9),
)
@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_a_file_is_refused_as_what_it_is(tmp_path, name, content, kind, encoding):
    (path := tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: this is {kind}, and not a text file") as refusal:
        next(read_lines(path, encoding))
    assert "encoding" not in str(refusal.value)


@pytest.mark.parametrize("row_format", RowFormat)
def test_a_word_document_is_not_taken_for_a_table(tmp_path, row_format):
    (path := tmp_path / "a.docx").write_bytes(DOCX)
    with pytest.raises(InputError, match="this is a Word document"):
        next(RowReader(row_format).read(path))


def test_standard_input_is_looked_at_and_loses_nothing(monkeypatch):
    def lines_of(content):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content))))
        return list(read_lines(STDIN))

    assert lines_of(b"Yes\n") == ["Yes\n"]
    with pytest.raises(InputError, match="standard input: this is a PDF"):
        lines_of(PDF)


def test_text_is_read_whatever_its_name_or_subject(tmp_path):
    (path := tmp_path / "a.pdf").write_text("GIF89a and %PDF-1.4 are signatures.")
    assert len(list(read_lines(path))) == 1
