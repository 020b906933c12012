"""The suite's table, from a home whose sweeps are only read."""

from types import SimpleNamespace

from typer.testing import CliRunner

from benchmarks import suite


def result_of(treebank, las):
    return SimpleNamespace(corpus=treebank, domains={"general": SimpleNamespace(conll18={"LAS": las})})


def test_the_mean_lead_is_of_the_five_alone_and_says_which_it_lacks():
    results = [result_of("Wolof-WTB", 80.02), result_of("Thai-TUD", 55.87), result_of("French-Sequoia", 0)]
    line = suite.mean_lead_in_words(results)
    assert "on Wolof-WTB, Thai-TUD is +3.50. It lacks Afrikaans-AfriBooms, Vietnamese-VTB, Marathi-UFAL." in line


def test_an_unfinished_treebank_has_a_row_and_fails_the_command(tmp_path, monkeypatch):
    monkeypatch.setattr("platform.cli._set_up_output", lambda: None)
    done = CliRunner().invoke(suite.app, [str(tmp_path), "--treebanks", "Thai-TUD@2.17", "--only-read", "--markdown"])
    (row,) = (line for line in done.stdout.splitlines() if line.startswith("| Thai"))
    assert (done.exit_code, "50.87" in row, "not finished" in row) == (1, True, True)
