"""`parse` on rows and on several files, and the tables that it writes."""

import csv
import gzip
import io
import json
import shutil
from contextlib import redirect_stdout
from functools import partial

import mlflow
import openpyxl
import pandas
import pyarrow
import pyarrow.parquet
import pytest
from mlflow.pyfunc.scoring_server import invocations

import arcsweep
from arcsweep.annotation.blocks import read_blocks
from arcsweep.annotation.provenance import SYNTHETIC_WARNING
from arcsweep.model import Model
from arcsweep.pipeline import batches, row_batches
from arcsweep.tokeniser import rebuild
from platform.bulk.sources import InputListing
from platform.store.home import Home
from platform.store.registry import Registry
from tests.validator import is_valid

HEADER = "id,sentence,word,form,start,end,lemma,upos,xpos,feats,head,deprel,confidence,head_form,head_lemma,head_upos"
KEYS = HEADER.split(",")
TEXTS = {
    "007": 'Zoë said "no, thanks". Then\r\n\r\nshe left 😀!',
    "blank": " \n",
    "=1+1": "=cmd @you -5 +1 '-",
    "two\nlines": "  Cafe\u0301; yes",
    "last": "It ends in a space. ",
}


@pytest.fixture
def parse(parse_here, exported):
    return partial(parse_here, "--model", exported / "compact")


@pytest.fixture(scope="module")
def model(exported):
    return arcsweep.load(exported / "compact")


def words_of(model, texts):
    """The table, from the library's parse of one text at a time."""
    rows = []
    for name, text in texts:
        for number, tree in enumerate(model.parse_text(text), 1):
            for word, offsets, feats, head in zip(tree, tree.offsets, tree.feats, tree.heads, strict=True):
                own = word.id, word.form, *offsets, word.lemma, word.upos, word.xpos, feats, head, word.deprel
                of_head = (word.head.form, word.head.lemma, word.head.upos) if word.head else "___"
                rows.append(dict(zip(KEYS, (name, number, *own, round(word.confidence, 4), *of_head), strict=True)))
    return rows


def save(path, rows, header=("id", "text"), encoding="utf-8-sig", **dialect):
    records = [dict(zip(header, row, strict=True)) for row in rows]
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), path)
    elif path.suffix == ".xlsx":
        workbook = openpyxl.Workbook()
        for row in [header, *rows]:
            workbook.active.append(row)
            for cell in workbook.active[workbook.active.max_row]:
                cell.data_type = "s"  # Or a text that starts with = would be a formula.
        workbook.save(path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
    else:
        with path.open("w", encoding=encoding, newline="") as file:
            csv.writer(file, **dialect).writerows([header, *rows])
    return path


def records(done):
    return [json.loads(line) for line in done.stdout_bytes.splitlines()]


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("words", [5, 10_000])
def test_rows_give_the_words_of_each_text_alone(parse, model, tmp_path, monkeypatch, kind, words):
    monkeypatch.setattr(batches, "CHUNK_WORDS", words)
    done = parse(
        save(tmp_path / f"in.{kind}", TEXTS.items()), "--input", kind, "--id-column", "id", "--output", "jsonl"
    )
    assert records(done) == words_of(model, TEXTS.items())
    assert [list(row) for row in records(done)[:1]] == [KEYS]
    cut = [TEXTS[row["id"]][row["start"] : row["end"]].replace("e\u0301", "é") for row in records(done)]
    assert cut == [row["form"] for row in records(done)]
    assert done.stderr.count("has no text") == 1


def test_parquet_and_csv_hold_the_same_table_and_no_cell_is_a_formula(parse, model, tmp_path):
    options = save(tmp_path / "in.csv", TEXTS.items()), "--input", "csv", "--id-column", "id", "--output"
    expected = words_of(model, TEXTS.items())
    assert pyarrow.parquet.read_table(io.BytesIO(parse(*options, "parquet").stdout_bytes)).to_pylist() == expected
    rows = list(csv.DictReader(io.StringIO(parse(*options, "csv").stdout_bytes.decode("utf-8-sig"), newline="")))
    assert not [cell for row in rows for cell in row.values() if cell.startswith(tuple("=+-@"))]
    restored = pandas.DataFrame(rows).replace(r"^'(?=['\s]*[-+=@])", "", regex=True)
    assert restored.to_dict("records") == [{key: str(value) for key, value in row.items()} for row in expected]


@pytest.mark.parametrize(("kind", "read"), [("csv", pandas.read_csv), ("parquet", pandas.read_parquet)])
def test_a_table_of_no_words_has_its_columns(parse, tmp_path, kind, read):
    done = parse(save(tmp_path / "in.csv", []), "--input", "csv", "--output", kind)
    assert list(read(io.BytesIO(done.stdout_bytes))) == KEYS


def test_in_conllu_each_row_is_a_document_and_repeated_ids_are_valid(parse, tmp_path):
    rows = [*TEXTS.items(), ("", "It has no id"), ("cafe\u0301", "Yes"), ("007", "Again.")]
    text = parse(save(tmp_path / "in.csv", rows), "--input", "csv", "--id-column", "ID").stdout
    opened = [line for line in text.splitlines() if line.startswith("# newdoc")]
    assert opened == [f"# newdoc id = {name}" for name in ("007", "=1+1", "two lines", "last", "6", "café", "007")]
    sentences = list(read_blocks(text.split("\n"), "output"))
    names = [sentence.comment("sent_id") for sentence in sentences]
    assert (names[:2], names[-1], len(set(names))) == (["1-1", "1-2"], "8-1", len(names))
    assert rebuild(sentences) == "".join(text for _, text in rows if text.strip())
    assert is_valid(text)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (b"id;text\r\n1.50;Caf\xe9, yes\r\n;\r\n", ["--delimiter", ";", "--encoding", "cp1252"]),
        ("id\ttext\n1.50\tCafé, yes\n".encode("utf-16"), ["--delimiter", "tab", "--encoding", "utf-16"]),
        ('Reviews of May,,\n\n ID , Text ,\n\n1.50,"Café, yes",,\n'.encode(), []),
        ('\ufeff{"id": "x"}\n\n{"id": 1.50, "text": "Café, yes"}\r\n{"text": null}'.encode(), ["--input", "jsonl"]),
    ],
    ids=["semicolons", "tabs", "title and padding", "numbers and gaps in JSON"],
)
def test_rows_as_people_save_them(parse, model, tmp_path, content, options):
    (file := tmp_path / "in").write_bytes(content)
    options = options if "--input" in options else [*options, "--input", "csv"]
    assert records(parse(file, "--id-column", "id", "--output", "jsonl", *options)) == words_of(
        model, [("1.50", "Café, yes")]
    )


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("id;text\n1;Yes", "--input csv --delimiter ,", "line 1: unknown column 'text'"),
        ("id;texts\n1;a, b", "--input csv", "line 1: unknown column 'text'. Did you mean 'texts'?"),
        ("text,text\na,b", "--input csv", "2 columns are named 'text'"),
        ("id,text\n1,Yes\n2,No, never", "--input csv", "line 3: the row has 3 cells, and the header 2"),
        ('id,text\n1,"a\nb"\n2,"Open\nNext', "--input csv", "line 4: this row is not CSV"),
        ('[{"text": "Yes"}]', "--input jsonl", "line 1: this is not a JSON object"),
        ('{"text": ["Yes"]}', "--input jsonl", "line 1: 'text' holds [\"Yes\"]"),
        ('{"body": "Yes"}\n' * 200, "--input jsonl", "unknown key 'text'. Choose from: body"),
        ("text\nYes", "--input parquet", "cannot be read: Parquet"),
        ("", "--text-column a", "--text-column needs --input csv"),
        ("", "--input csv --delimiter ;;", "give one character"),
        ("", "--input csv --domain-column d", "Leave out --model"),
        ("", "--address auto", "--address needs --out"),
        ("", "--output csv --least-confident 1", "writes CoNLL-U"),
    ],
    ids=range(14),
)
def test_bad_rows_and_options_are_refused_with_their_cause(parse, tmp_path, content, options, message):
    (file := tmp_path / "in").write_text(content)
    assert message in parse(file, *options.split(), status=2).stderr


@pytest.mark.parametrize("form", ["semicolons", "tabs", "workbook"])
def test_any_table_gives_what_commas_give(parse, tmp_path, form):
    rows = [(name, text.replace("\r", "")) for name, text in TEXTS.items()]
    options = "--id-column", "id", "--input", "csv"
    expected = parse(save(tmp_path / "in.csv", rows), *options).stdout
    if form == "workbook":
        file = save(tmp_path / "in.xlsx", rows)
    else:
        file = save(tmp_path / "in.txt", rows, delimiter=";" if form == "semicolons" else "\t")
    assert parse(file, *options).stdout == expected


@pytest.mark.parametrize("name", ["in.CSV", "in.tsv", "in.xlsx", "in.jsonl", "in.parquet"])
def test_a_tables_name_says_its_format(parse, tmp_path, name):
    assert "# text = Yes\n" in parse(save(tmp_path / name, [("a", "Yes")])).stdout


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
def test_the_names_in_a_folder_say_its_format(parse, tmp_path, kind):
    save(tmp_path / f"1.{kind}", [("a", "Yes")])
    (tmp_path / "_SUCCESS").touch()
    assert "# text = Yes\n" in parse(tmp_path).stdout
    (tmp_path / "notes.txt").write_text("No")
    assert f"several formats: 1.{kind} as {kind}, and notes.txt as conllu" in parse(tmp_path, status=2).stderr


def test_a_suffix_of_compression_is_passed_over_and_no_other(parse, tmp_path):
    (tmp_path / "in.csv.gz").write_bytes(gzip.compress(b"text\nYes"))
    (tmp_path / "in.csv.conllu").write_text(parse(tmp_path / "in.csv.gz").stdout)
    assert "# text = Yes\n" in parse(tmp_path / "in.csv.conllu").stdout


@pytest.mark.parametrize("output", ["conllu", "jsonl"])
def test_a_long_cell_is_parsed_a_batch_at_a_time(parse, tmp_path, monkeypatch, output):
    file = save(tmp_path / "in.csv", [(1, "Short."), (2, "We like it.\n\n" * 300 + "End"), (3, "Short.")])
    expected = parse(file, "--input", "csv", "--output", output).stdout
    sizes, analyse = [], Model.analyse

    def counting(model, bank, *options):
        sizes.append(len(bank.heads))
        return analyse(model, bank, *options)

    monkeypatch.setattr(Model, "analyse", counting)
    for module in (batches, row_batches):
        monkeypatch.setattr(module, "CHUNK_WORDS", 100, raising=False)
    assert parse(file, "--input", "csv", "--output", output).stdout == expected
    assert max(sizes) < 110 < sum(sizes)


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
def test_a_synthetic_models_table_says_so(parse_here, exported, tmp_path, kind):
    model = shutil.copytree(exported / "compact", tmp_path / "model")
    manifest = json.loads((model / "manifest.json").read_text())
    (model / "manifest.json").write_text(json.dumps(manifest | {"synthetic": True}))
    done = parse_here("--model", model, save(tmp_path / "in.csv", TEXTS.items()), "--input", "csv", "--output", kind)
    read = {"csv": pandas.read_csv, "jsonl": partial(pandas.read_json, lines=True), "parquet": pandas.read_parquet}
    table = read[kind](io.BytesIO(done.stdout_bytes))
    assert list(table) == [*KEYS, "warning"]
    assert set(table["warning"]) == {SYNTHETIC_WARNING}


def test_a_nul_in_a_text_is_a_space(parse, model, tmp_path):
    done = parse(save(tmp_path / "in.jsonl", [("a", "Yes\0no")]), "--input", "jsonl", "--output", "jsonl")
    assert records(done) == words_of(model, [("1", "Yes no")])


def test_a_text_in_place_of_a_files_name_is_refused(parse):
    assert "cannot be read: File name too long" in parse("word " * 100, status=2).stderr


@pytest.fixture
def folder(tmp_path):
    texts = {"a b.txt": "One thing\nAnd another. Or not", "empty.txt": "", "more/a b.txt": "Last."}
    for name, text in (texts | {".DS_Store": "\0"}).items():
        (tmp_path / "in" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "in" / name).write_text(text)
    return tmp_path / "in", texts


def test_each_file_is_a_document(parse, model, folder):
    path, texts = folder
    assert records(parse(path, "--input", "text", "--output", "jsonl")) == words_of(model, texts.items())
    text = parse(path / "a b.txt", path / "more/a b.txt", "--input", "lines").stdout
    found = [
        (one.comment("newdoc id"), one.comment("sent_id"), one.comment("text"))
        for one in read_blocks(text.split("\n"), "")
    ]
    assert found == [
        ("a b.txt", "a_b.txt-1", "One thing"),
        (None, "a_b.txt-2", "And another. Or not"),
        ("more/a b.txt", "more_a_b.txt-1", "Last."),
    ]
    assert is_valid(text)
    assert "newdoc" not in parse(path / "a b.txt", "--input", "text").stdout


def test_files_whose_names_differ_only_in_a_space_have_their_own_sentence_ids(parse, tmp_path):
    for name in ("a b.txt", "a_b.txt", "cafe\u0301.txt"):
        (tmp_path / name).write_text("Yes")
    assert is_valid(parse(tmp_path, "--input", "text").stdout)


def test_treebanks_that_number_their_sentences_alike_are_valid_when_joined(parse, tmp_path):
    for name, ids in {"a": ["1", "b-1"], "b": ["1", "2"], "c": ["2"]}.items():
        blocks = (f"# sent_id = {sent_id}\n# text = Yes\n1\tYes" + "\t_" * 8 + "\n\n" for sent_id in ids)
        (tmp_path / name).write_text("".join(blocks))
    text = parse(tmp_path).stdout
    names = [sentence.comment("sent_id") for sentence in read_blocks(text.split("\n"), "output")]
    assert names == ["1", "b-1", "b-b-1", "2", "c-2"]
    assert is_valid(text)


def test_a_treebank_that_ends_with_no_space_does_not_join_the_next(parse, tmp_path):
    blank = "\t_" * 7
    word = f"1\tab{blank}\tSpaceAfter=No\n"
    token = f"1-2\tab{blank}\tSpaceAfter=No\n1\ta{blank}\t_\n2\tb{blank}\t_\n"
    for name, lines in enumerate([word, token, word]):
        (tmp_path / str(name)).write_text(f"# sent_id = {name}\n# text = ab\n{lines}\n")
    text = parse(tmp_path).stdout
    assert is_valid(text)
    assert rebuild(read_blocks(text.split("\n"), "output")) == "ababab"


def test_treebanks_keep_their_columns_documents_and_annotation_when_joined(parse, tmp_path):
    (tmp_path / "1").write_text("# global.columns = FORM LEMMA\nYes\tyea\n\nNo\tnay\n\n")
    (tmp_path / "2").write_text("# newdoc id = own\n1\tWell\tgood\t_\t_\t_\t_\t_\t_\t_\n\n")
    joined = read_blocks(parse(tmp_path, "--keep", "lemmas").stdout.split("\n"), "output")
    assert [(one.comment("newdoc id"), one.words[0][2]) for one in joined] == [
        ("1", "yea"),
        (None, "nay"),
        ("own", "good"),
    ]
    rows = records(parse(tmp_path / "1", "--keep", "lemmas", "--output", "jsonl"))
    assert [[row[key] for key in ("id", "sentence", "start", "lemma")] for row in rows] == [
        ["1", 1, None, "yea"],
        ["1", 2, None, "nay"],
    ]


def test_several_cores_write_the_same_table_to_a_pipe(parse, command, exported, tmp_path):
    options = save(tmp_path / "in.csv", list(TEXTS.items()) * 500), "--input", "csv", "--output", "jsonl"
    with options[0].open(newline="") as file:
        piped = command("parse", "--model", exported / "compact", *options[1:], "--threads", 2, stdin=file.read())
    assert piped.stdout == parse(*options).stdout


@pytest.mark.parametrize(("kind", "empty"), [("csv", "2.csv"), ("parquet", "_SUCCESS")])
def test_a_folder_of_rows_may_be_as_spark_leaves_it(parse, tmp_path, kind, empty):
    save(tmp_path / f"1.{kind}", [("a", "Yes")])
    (tmp_path / empty).touch()
    assert [row["form"] for row in records(parse(tmp_path, "--input", kind, "--output", "jsonl"))] == ["Yes"]


def test_a_folder_does_not_give_the_file_that_stdout_goes_to(folder):
    with (folder[0] / "z.conllu").open("w") as file, redirect_stdout(file):
        assert [file.name for file in InputListing([str(folder[0])], None).files()] == list(folder[1])


def test_each_row_gets_its_domains_model(parse_here, swept, sample, tmp_path):
    registry, domains = Registry.open(Home.at(swept.home), None), ["email", "Review", "", "email"]
    texts = [" ".join(sentence.forms) for sentence in sample.corpus.dev["email"][:4]]
    file = save(tmp_path / "in.csv", [*zip(domains, texts, strict=True)], ("from", "text"))
    options = file, "--input", "csv", "--domain-column", "from", "--corpus", "sample", "--home", swept.home
    expected = [
        row | {"warning": SYNTHETIC_WARNING}
        for number, (domain, text) in enumerate(zip(["email", "reviews", "answers", "email"], texts, strict=True), 1)
        for row in words_of(registry.load(registry.holder(f"sample.{domain}", "best-mapper")), [(str(number), text)])
    ]
    assert (
        records(parse_here(*options, "--domain", "answers", "--alias", "best-mapper", "--output", "jsonl")) == expected
    )
    assert "line 4: the row has no domain" in parse_here(*options, status=2).stderr
    save(file, [("emial", "Yes")], ("from", "text"))
    assert "line 2: unknown domain 'emial'. Did you mean 'email'?" in parse_here(*options, status=2).stderr


def test_the_pyfunc_takes_raw_strings_and_data_frames(swept):
    registry, uri = Registry.open(Home.at(swept.home), None), "models:/sample.email@champion"
    wrapped, model = mlflow.pyfunc.load_model(uri), registry.load(registry.resolve(uri))

    def shown(texts):
        return [[(tree.words, tree.heads, tree.offsets) for tree in trees] for trees in texts]

    expected = shown(model.parse_texts([TEXTS["007"], "", "Yes"]))
    frame = pandas.DataFrame({"id": ["a", "b", "c"], "text": [TEXTS["007"], None, "Yes"]})
    for given in (frame, frame[["text"]].rename(columns=str.upper), frame["text"], [TEXTS["007"], "", "Yes"]):
        assert shown(wrapped.predict(given)) == expected
    assert shown(wrapped.predict(frame.to_dict("list"))) == expected
    (tree,) = wrapped.predict(pandas.DataFrame({"words": [["Yes", "."]]}))
    assert tree.heads == model.parse([["Yes", "."]])[0].heads
    body = json.dumps({"inputs": ["Yes", ["Yes", "."]]})
    reply = invocations(body, "application/json", wrapped, wrapped.metadata.get_input_schema())
    (from_text,), from_words = json.loads(reply.response)["predictions"]
    assert (from_text["offsets"], from_words["heads"]) == ([[0, 3]], tree.heads)
    with pytest.raises(ValueError, match="needs a column `text`"):
        wrapped.predict(frame.rename(columns=str.upper))
