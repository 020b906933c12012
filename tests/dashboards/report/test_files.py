"""The files that a report leaves in its folder."""

import re
import shutil
import subprocess

import pytest
from matplotlib import font_manager

from arcsweep.errors import InputError
from arcsweep.results.latex import to_latex
from arcsweep.results.tables import Table
from dashboards.report import fonts
from dashboards.report.folder import LIST_FILE, replace_report

WORDS = ["<b>", "$a_b$", r"\input{x}%&", "[1]*", "a--b``", "#^~|", "Zoë’s", "почта", "עברית", "漢字", "\x01", "λ→α"]
# The ACL template's text block and type size.
PAGE = r"""\documentclass[11pt]{article}\usepackage{booktabs,graphicx}\setlength{\textwidth}{16cm}
\begin{document}\noindent\input{table}\end{document}"""


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def test_a_report_replaces_the_one_before_and_keeps_the_users_files(tmp_path, caplog):
    replace_report({"index.html": b"1", "old.csv": b"1", "edited.tex": b"1"}, tmp_path)
    for name in ("edited.tex", "mine.csv"):
        (tmp_path / name).write_bytes(b"mine")
    replace_report({"index.html": b"2", "new.csv": b"2"}, tmp_path)
    kept = {"index.html": b"2", "new.csv": b"2", "edited.tex": b"mine", "mine.csv": b"mine"}
    assert (contents(tmp_path), "edited.tex" in caplog.text) == (kept, True)
    with pytest.raises(InputError, match=r"mine\.csv is not as a report left it"):
        replace_report({"index.html": b"3", "mine.csv": b"3"}, tmp_path)
    assert contents(tmp_path) == kept


def test_files_in_subfolders_replace_a_flat_reports_and_no_listed_name_leads_outside(tmp_path):
    folder = tmp_path / "report"
    (tmp_path / "mine.csv").write_bytes(b"1")
    replace_report({"main.csv": b"1", "tables/old.csv": b"1"}, folder)
    listed = (folder / LIST_FILE).read_text()
    (folder / LIST_FILE).write_text(listed + listed.replace("main.csv", "../mine.csv"))
    replace_report({"tables/main.csv": b"2"}, folder)
    left = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.csv")}
    assert left == {"mine.csv", "report/tables/main.csv"}


def test_a_page_that_no_list_names_is_not_overwritten(tmp_path):
    (tmp_path / "index.html").write_text("<!doctype html>\n<title>Arcsweep: gum-ewt")
    with pytest.raises(InputError, match=r"index\.html is not as a report left it"):
        replace_report({"index.html": b"new"}, tmp_path)


def test_too_many_columns_are_set_as_panels_that_repeat_the_rows_names():
    rows = [[key, value, *[80.25] * 16] for key in ("beam", "hidden") for value in ("small", "large")]
    text = to_latex(Table(["Key", "Value", *["Test LAS"] * 16], rows, name="name"), fonts.font_for)
    assert (text.count(r"\toprule"), text.count("beam & large"), text.count("80.25")) == (3, 3, 64)


def test_a_font_that_was_uninstalled_is_passed_over(monkeypatch, tmp_path):
    gone = font_manager.FontEntry(str(tmp_path / "gone.ttf"), "Noto Gone", weight=400)
    monkeypatch.setattr(font_manager.fontManager, "ttflist", [gone, *font_manager.fontManager.ttflist])
    monkeypatch.setattr(fonts, "_installed", fonts._installed.__wrapped__)
    assert fonts.font_for.__wrapped__("\U00013000\U00012000") != gone.name  # No one font has both, so all are tried.


@pytest.mark.parametrize("program", ["pdflatex", "lualatex"])
def test_a_wide_table_of_any_words_compiles_and_fits_an_acl_page(program, tmp_path):
    if not (shutil.which(program) and shutil.which("pdftotext")):
        pytest.skip(f"no {program} or no pdftotext on PATH")
    headings = ["Word", *[("Unseen types %", "before", "after")] * 8, "Neighbours"]
    rows = [[word, *[(-1.0, "+0.50")] * 8, "a long text " * 9] for word in WORDS]
    (tmp_path / "table.tex").write_text(
        to_latex(Table(headings, rows, name="name", caption="A\ncaption"), fonts.font_for), encoding="utf-8"
    )
    (tmp_path / "page.tex").write_text(PAGE)
    options = {"cwd": tmp_path, "capture_output": True, "errors": "replace", "check": True}
    log = subprocess.run([program, "-halt-on-error", "-interaction=nonstopmode", "page"], **options).stdout
    assert not re.search(r"Overfull \\hbox", log)
    text = subprocess.run(["pdftotext", "page.pdf", "-"], **options).stdout
    assert all(word in text for word in ["<b>", r"\input{x}%&", "[1]*", *["почта"] * (program == "lualatex")])
