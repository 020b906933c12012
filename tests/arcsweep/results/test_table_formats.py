"""The one table type: each format shows the same cells, and shows users' text as text."""

from xml.etree import ElementTree

from arcsweep.results.tables import Markdown, Table

HOSTILE = ["<b>x</b>", "[bold]x[/bold]", ":smile:", "a|b", "*x*"]


def test_a_terminal_gets_whole_cells_and_no_markup(capsys):
    long = "word " * 100
    Table([*HOSTILE, "Long"], [[*HOSTILE, long]]).print()
    headings, row = capsys.readouterr().out.splitlines()
    assert headings.split() == [*HOSTILE, "Long"]
    assert row.split() == [*HOSTILE, *long.split()]


def test_markdown_escapes_every_cell_but_those_that_are_markdown_already():
    table = Table(["a|b", "Link"], [["*x*\ny", Markdown("[x](y)")]])
    assert table.markdown() == "| a\\|b | Link |\n| --- | --- |\n| \\*x\\* y | [x](y) |"
    assert table.markdown(escape=str.upper, padding="~").splitlines()[0] == "| A|B~ | LINK |"


def test_html_has_no_element_but_the_tables_own():
    table = ElementTree.fromstring(Table(HOSTILE, [HOSTILE], name='"><i>').html())
    assert table.get("id") == '"><i>'
    assert [[cell.text for cell in row] for row in table] == [HOSTILE, HOSTILE]


def test_a_short_row_ends_in_empty_cells():
    table = Table(["Name", "Score", "Count"], [["a", 1.0, 2], ["b"]])
    assert table.csv().splitlines() == ["Name,Score,Count", "a,1.00,2", "b,,"]


def test_empty_columns_go_and_a_change_with_no_start_becomes_a_value():
    table = Table(["Name", "Empty", ("UAS", "before", "after")], [["a", None, (None, 1.0)]]).without_empty_columns()
    assert (table.headings, table.rows) == (["Name", "UAS"], [("a", 1.0)])
