"""The rows of tables, in the forms that people and programs save them."""

import csv
import datetime
import io
from decimal import Decimal
from uuid import UUID

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arcsweep.errors import InputError
from arcsweep.files.rows import RowFormat, RowReader

AN_ID = UUID("12345678-9abc-def0-1234-56789abcdef0")


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """The texts in a CSV file with this content."""
    file = tmp_path_factory.mktemp("rows") / "in.csv"

    def texts(content, **options):
        file.write_bytes(content.encode())
        return [row.text for row in RowReader(RowFormat.CSV, **options).read(file)]

    return texts


def save_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


@given(
    st.lists(st.text('ab ,;|"\n\r', min_size=1).filter(str.strip), max_size=4),
    st.sampled_from(",;\t|"),
    st.sampled_from([["text"], ["id", "text"], ["text", "price, in €; or $"], ["Our\nid", "text", "more"]]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_a_csv_writer_saves_is_read_back(read, texts, delimiter, header, quoting):
    rows = [[text if name == "text" else "1" for name in header] for text in texts]
    csv.writer(saved := io.StringIO(), delimiter=delimiter, quoting=quoting).writerows([header, *rows])
    assert read(saved.getvalue()) == texts


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('id, text\n1, "Good, but slow."\n2, Cheap\n3, "Go" he said', ["Good, but slow.", "Cheap", ' "Go" he said']),
        ('id,text\n1, "Good, but slow."\n2, Cheap', ["Good, but slow.", " Cheap"]),
        ('id\ttext\n1\t"Best pie.\n\n2\t\n3\tIt was 12"\n4\tYes', ['"Best pie.', 'It was 12"', "Yes"]),
        ('text\tid\n"Best pie.\t1\nIt was 12"\t2', ['"Best pie.', 'It was 12"']),
        ('id\ttext\n1\t"Go," he said.\n2\t"Open\n3\tYes', ['"Go," he said.', '"Open', "Yes"]),
        ('id\ttext\n1\t"Dear Al,\n\tThanks."\n2\t"a\tb"', ["Dear Al,\n\tThanks.", "a\tb"]),
        (
            'text\nNo, never\nYes; sure\n"Well, so"\n"Go," he said',
            ["No, never", "Yes; sure", "Well, so", '"Go," he said'],
        ),
        ("Reviews, May\n\nid;text\n1;a, b\n2;c, d", ["a, b", "c, d"]),
        ("sep=;\nid;text\n1;Yes", ["Yes"]),
        ("Saved,today\nid,date,stars,text\n1,2,3,Yes", ["Yes"]),
        ("kind,text\ntext,Yes\nimage,text", ["Yes", "text"]),
        ("\ttext\n0\tGreat food.\n1\tBad, slow.", ["Great food.", "Bad, slow."]),
        ("text\t\nGreat food.\ta note", ["Great food."]),
        ("Text\nid,text,stars\n1,Great food,3", ["Great food"]),
        ("Text,,\nMay,,\nid,text,stars\n1,Great food,3", ["Great food"]),
        ("text\nCall, text, or mail\nGood, cheap, fast", ["Call, text, or mail", "Good, cheap, fast"]),
        ("Export of May\ntext\na", ["a"]),
        ("Export of May,2024\nid,text,stars\n1,a,3", ["a"]),
        ('id\ttext\tstars\n1\t"Line one\twith tab\nline two"\t5', ["Line one\twith tab\nline two"]),
        ('id,text\n1,"Good\nWell, mostly"\n2,"It cost\n1,000 euros"', ["Good\nWell, mostly", "It cost\n1,000 euros"]),
        ('text\n"Best pizza\nWe had the 12"\nLast.', ["Best pizza\nWe had the 12", "Last."]),
        ('text, id\n"Hi, you" , 2\n"Say ""hi"" , Al" , "3" \n', ["Hi, you", 'Say "hi" , Al']),
    ],
    ids=[
        "spaces after commas",
        "a space before a quote",
        "stray quotes in two rows",
        "the same in the first column",
        "quotes that enclose no cell",
        "tabs in quoted cells",
        "one column",
        "a title with a comma",
        "Excel's hint",
        "notes",
        "a cell that says text",
        "pandas' index",
        "an unnamed last column",
        "a title that is the name",
        "the same with padding",
        "a list whose texts have the name",
        "a title above one column",
        "a title of two cells",
        "a quoted tab and line end",
        "commas in a quoted cell's lines",
        "a quoted cell in one column",
        "a space after a quote",
    ],
)
def test_typed_tables_give_each_whole_text(read, content, texts):
    assert read(content) == texts


@pytest.mark.parametrize(
    "content",
    [
        "kind,body\nimage,Nice\ntext,Good\ntext,Bad",
        ",kind,body\n0,text,Good\n1,image,Nice",
        "Title\nkind,body\ntext,Good\nimage,Nice",
        "body\nGood\ntext\nBad",
        "body\nCall, text, or write\nGood\nBad",
        "kind,body,,\ntext,hello there,a,b\nimage,a cat,c,d",
        "kind,body\n1,text,Good\n2,image,Nice",
    ],
    ids=range(7),
)
def test_a_row_of_data_is_not_taken_for_the_header(read, content):
    with pytest.raises(InputError, match=r"unknown column 'text'.*body.*--text-column"):
        read(content)


@pytest.mark.parametrize("title", ["", "Reviews\n"])
@pytest.mark.parametrize("delimiter", ";\t|")
def test_commas_in_a_text_do_not_make_it_the_header(read, title, delimiter):
    content = "id;body\n1;Send me a call, text, or mail\n2;Good, cheap, fast\n3;Bad, slow, dear"
    with pytest.raises(InputError, match=r"unknown column 'text'.*Choose from: (id, body|body, id)\."):
        read(title + content.replace(";", delimiter))


@pytest.mark.parametrize("content", ['id;text\n1;"Best pizza\n2;Nice\n3;the 12"', 'text;id\n"Best;A7\nthe 12";A9'])
@pytest.mark.parametrize("delimiter", ",;|")
def test_stray_quotes_that_would_join_rows_are_refused(read, content, delimiter):
    with pytest.raises(InputError, match=r"line 2: .* would take in \d more of the rows"):
        read(content.replace(";", delimiter))


def test_a_delimiter_that_is_given_is_used(read):
    assert read("id:text\n1:a,text", delimiter=":") == ["a,text"]


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (pyarrow.array([101.0, 12345678901234.0, float("nan"), None]), ["101", "12345678901234", "", ""]),
        (pyarrow.array([0.1, 1e-7], pyarrow.float32()), ["0.1", "0.0000001"]),
        (pyarrow.array([2**63 - 1, None]), [str(2**63 - 1), ""]),
        (pyarrow.array([Decimal("0.00000010"), Decimal("1.5")]), ["0.00000010", "1.50000000"]),
        (pyarrow.array([AN_ID.bytes, None], pyarrow.uuid()), [str(AN_ID), ""]),
        (pyarrow.array([AN_ID.bytes], pyarrow.binary(16)), [str(AN_ID)]),
        (pyarrow.array(["007", "007"]).dictionary_encode(), ["007", "007"]),
    ],
    ids=["floats", "small floats", "integers", "decimals", "UUIDs", "unmarked UUIDs", "categories"],
)
def test_parquet_ids_keep_their_digits(tmp_path, ids, expected):
    pyarrow.parquet.write_table(pyarrow.table({"id": ids, "text": ["Yes"] * len(ids)}), tmp_path / "in")
    assert [row.id for row in RowReader(RowFormat.PARQUET, id="id").read(tmp_path / "in")] == expected


def test_a_workbooks_ids_keep_their_digits(tmp_path):
    ids = {7: "7", 12345678901234: "12345678901234", 1e16: "1" + "0" * 16, 1.5: "1.5", "007": "007", None: ""}
    ids[datetime.date(2024, 5, 1)] = "2024-05-01"
    file = save_workbook(tmp_path / "in.xlsx", May=[["id", "text"], *([cell, "Yes"] for cell in ids)])
    assert [row.id for row in RowReader(RowFormat.CSV, id="id").read(file)] == list(ids.values())


def test_a_workbook_gives_each_sheet_that_has_the_column_and_names_the_others(tmp_path, caplog):
    file = save_workbook(
        tmp_path / "in.XLSX",
        Notes=[["Ask Al"]],
        May=[[], [None, "Reviews"], [None, "id", "text"], [None, 1, "Yes"]],
        hidden=[["text"], ["Old"]],
        June=[["Text"], ["No, never"]],
    )
    rows = [(row.where.removeprefix(f"{file}, "), row.number, row.text) for row in RowReader(RowFormat.CSV).read(file)]
    assert rows == [("sheet 'May', row 4", 1, "Yes"), ("sheet 'June', row 2", 2, "No, never")]
    assert "sheet 'Notes', row 1: unknown column" in caplog.text
    assert "'hidden' is hidden" in caplog.text
    with pytest.raises(InputError, match="unknown column 'body'"):
        list(RowReader(RowFormat.CSV, text="body").read(file))


def test_a_workbook_is_known_under_any_name(tmp_path):
    file = save_workbook(tmp_path / "download", May=[["text"], ["Yes"]])
    assert [row.text for row in RowReader(RowFormat.CSV).read(file)] == ["Yes"]


def test_a_damaged_workbook_is_refused(tmp_path):
    file = save_workbook(tmp_path / "in.xlsx", May=[["text"], ["Yes"]])
    file.write_bytes(file.read_bytes()[:1000])
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        list(RowReader(RowFormat.CSV).read(file))
