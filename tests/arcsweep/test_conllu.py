import bz2
import gzip
import lzma
import zipfile
from pathlib import Path

import pytest

from arcsweep import conllu
from arcsweep.annotation import blocks
from arcsweep.columns import Tree
from arcsweep.conllu import read, read_gold, to_treebank
from arcsweep.errors import InputError
from arcsweep.files import text as text_files
from arcsweep.files.writing import replacing
from arcsweep.model.tree_writer import TreeWriter


def row(number, form, head, label="dep"):
    return f"{number}\t{form}\t_\tX\tY\t_\t{head}\t{label}\t_\t_\n"


FIRST = "# sent_id = a-1\n" + row(1, "Noël", 2) + row(2, "rang", 0, "root") + row(3, "10 000", 2)
SECOND = "# sent_id = a-2\n" + row(1, "#", 0, "root") + row(2, "_", 1)
CLEAN = f"{FIRST}\n{SECOND}\n"
EXTRAS = "1-2\tNoëlrang\t_\t_\t_\t_\t_\t_\t_\t_\n1\tNoël", "2.1\tgone\t_\t_\t_\t_\t_\t_\t2:dep\t_\n3\t10"


def saved(folder, content, name="bank.conllu"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def digest(path, *encoding):
    return to_treebank(read_gold(path, *encoding)).digest()


def test_the_words_are_as_written(tmp_path):
    bank = to_treebank(read_gold(saved(tmp_path, CLEAN)))
    assert bank.split(bank.forms.tolist()) == [["Noël", "rang", "10 000"], ["#", "_"]]
    assert bank.heads.tolist() == [2, 0, 2, 0, 1]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("windows.conllu", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("joined.conllu", f"\ufeff{FIRST}\n\ufeff{SECOND}"),
        ("blanks.conllu", f"\n\n{FIRST} \t\n\n{SECOND}\n\n"),
        ("unended.conllu", CLEAN.rstrip()),
        ("unseparated.conllu", FIRST + SECOND),
        ("spreadsheet.conllu", CLEAN.replace("\t_\t_\n", "\t\t\t\n")),
        ("spaced.conllu", FIRST + "\n" + SECOND.replace("\t", "  ")),
        ("commented.conllu", f"# alone\n\n{FIRST}\n# alone\n\n{SECOND}\n# alone\n"),
        ("range.conllu", CLEAN.replace("2\trang", "2-2\trang" + "\t_" * 8 + "\n2\trang")),
        ("Noël [*].CONLLU.GZ", gzip.compress(CLEAN.encode(), mtime=0)),
        ("x.conll", CLEAN.replace("root", "ROOT")),
        ("extras.conllu", CLEAN.replace("1\tNoël", EXTRAS[0]).replace("3\t10", EXTRAS[1])),
        ("a [1].conllu.gz", gzip.compress(CLEAN.encode(), mtime=0)),
        ("a.conllu.xz", lzma.compress(CLEAN.encode())),
        ("a.conllu.bz2", bz2.compress(CLEAN.encode())),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) and "\t" not in value else "",
)
def test_files_as_people_save_them_read_like_clean_ones(tmp_path, name, content):
    assert digest(saved(tmp_path, content, name)) == digest(saved(tmp_path, CLEAN))


def test_a_zip_must_hold_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.conllu", CLEAN)
    assert digest(tmp_path / "a.zip") == digest(saved(tmp_path, CLEAN))
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("b.conllu", CLEAN)
    with pytest.raises(InputError, match="one file"):
        digest(tmp_path / "a.zip")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_until_it_is_named(tmp_path, encoding):
    path = saved(tmp_path, CLEAN.encode(encoding), "old.conllu")
    with pytest.raises(InputError, match=r"not utf-8 text.*--encoding"):
        digest(path)
    assert digest(path, encoding) == digest(saved(tmp_path, CLEAN))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "line 1: the file holds no sentences"),
        ("Some plain text.\n", "line 1: .*--input text"),
        (FIRST + "4\tcut\t_\tX", "line 5: expected 10 columns.*found 4"),
        (FIRST + row(4, "", 2), "line 5: the FORM column is empty"),
        (FIRST + row(5, "skips", 2), "line 5: expected ID 4"),
        (FIRST + row(4, "far", 9), "line 5: HEAD '9' is out of range"),
        (FIRST + row(4, "below", -1), "line 5: HEAD '-1'"),
        (
            FIRST + row(4, "hen", 5) + row(5, "egg", 4),
            "line 5: the heads of words 4 and 5 form a cycle in sentence a-1",
        ),
    ],
    ids=lambda value: value[-20:],
)
def test_a_malformed_file_is_refused_with_its_line_and_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"bank\.conllu, {message}"):
        read_gold(saved(tmp_path, content))


def test_a_missing_or_damaged_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_gold(tmp_path / "none.conllu")
    with pytest.raises(InputError, match="cannot be read"):
        read_gold(saved(tmp_path, gzip.compress(CLEAN.encode())[:-20], "cut.conllu.gz"))


@pytest.mark.parametrize(
    ("module", "limit", "value", "message"),
    [
        (blocks, "MAX_WORDS", 2, "at most 2 words"),
        (conllu, "MAX_GOLD_BYTES", 50, "larger than the limit"),
        (text_files, "MAX_LINE_CHARACTERS", 20, "line 2: longer than 20"),
    ],
)
def test_input_past_a_limit_is_refused(tmp_path, monkeypatch, module, limit, value, message):
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(InputError, match=message):
        read_gold(saved(tmp_path, gzip.compress(CLEAN.encode()), "a.conllu.gz"))


def test_comments_ranges_and_empty_nodes_survive_a_parse(tmp_path):
    text = FIRST.replace("1\tNoël", EXTRAS[0]).replace("3\t10", EXTRAS[1]) + "\n"
    (sentence,) = read(saved(tmp_path, text.replace("\t2\tdep\t_", "\t7\told\t7:old")))
    tree = Tree(sentence.forms, ["X"] * 3, ["Y"] * 3, [2, 0, 2], ["dep", "root", "dep"], [1.0] * 3, ["trained"] * 3)
    assert str(TreeWriter().annotate(sentence, tree)) == text.replace("\n1-2", "\n# parsed = 0a9749c7\n1-2")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def write_half():
        with replacing(path) as partial:
            Path(partial).write_text("half")
            raise KeyboardInterrupt

    path = saved(tmp_path, "old")
    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(path.name, "old")]
