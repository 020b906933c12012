"""The recipes give the results that their comments state, with a parser that has learnt their sentences by heart."""

import ast
import re
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import arcsweep
from arcsweep.conllu import to_treebank
from arcsweep.family import Training, find_family
from arcsweep.grammar import NO_GRAMMAR
from arcsweep.vectors import Vectors
from tests.sketches import sketched

DOCS = Path(__file__).parents[2] / "docs/use"
TREES = [
    "Maria/PROPN/2/nsubj bought=buy/VERB/0/root the/DET/4/det firm/NOUN/2/obj and/CCONJ/6/cc sold=sell/VERB/2/conj "
    "its/PRON/8/nmod:poss assets=asset/NOUN/6/obj ./PUNCT/2/punct",
    "Ali/PROPN/4/nsubj did=do/AUX/4/aux not/PART/4/advmod acquire/VERB/0/root the/DET/6/det bank/NOUN/4/obj "
    "./PUNCT/4/punct",
    "The=the/DET/2/det bank/NOUN/4/nsubj:pass was=be/AUX/4/aux:pass bought=buy/VERB/0/root by/ADP/6/case "
    "investors=investor/NOUN/4/obl:agent ./PUNCT/4/punct",
    "Lena/PROPN/8/nsubj ,/PUNCT/4/punct who/PRON/4/nsubj/PronType=Rel founded=found/VERB/1/acl:relcl the/DET/6/det "
    "firm/NOUN/4/obj ,/PUNCT/4/punct tried=try/VERB/0/root to/PART/10/mark buy/VERB/8/xcomp the/DET/12/det "
    "bank/NOUN/10/obj ./PUNCT/8/punct",
    "Omar/PROPN/2/nsubj bought=buy/VERB/0/root and/CCONJ/4/cc sold=sell/VERB/2/conj shares=share/NOUN/2/obj "
    "./PUNCT/2/punct",
    "Omar/PROPN/4/nsubj did=do/AUX/4/aux not/PART/4/advmod try/VERB/0/root to/PART/6/mark buy/VERB/4/xcomp "
    "land/NOUN/6/obj and/CCONJ/10/cc was=be/AUX/10/aux:pass sued=sue/VERB/4/conj by/ADP/12/case "
    "Ali/PROPN/10/obl:agent ./PUNCT/4/punct",
]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def run_checking_comments(code, names):
    """Return how many expressions had their value in a comment."""
    checked = 0
    for statement in ast.parse(code).body:
        if isinstance(statement, ast.Expr) and "  # " in (line := code.splitlines()[statement.end_lineno - 1]):
            expression, _, expected = line.partition("  # ")
            assert eval(expression, names) == ast.literal_eval(expected), line
            checked += 1
        else:
            exec(ast.unparse(statement), names)
    return checked


def test_the_recipes_count_what_they_say(exported, tmp_path):
    family = find_family("compact")
    config = family.config_type(word_dim=32, lstm=32, layers=1, arc_dim=32, label_dim=32, epochs=60, dropout=0)
    *_, fit = family.fit(config, Training(to_treebank([sketched(tree) for tree in TREES] * 8), Vectors.none()))
    stored = arcsweep.load(exported / "compact")
    replace(stored, parser=fit.parser, vectors=Vectors.none(), grammar=NO_GRAMMAR).save(tmp_path / "news-model")
    (tmp_path / "news").mkdir()
    for number, text in enumerate(blocks("recipes.md", "text")[0].splitlines()):
        (tmp_path / f"news/{number}.txt").write_text(text)

    *first, last = blocks("recipes.md", "python")
    (who_did_what,) = (block for block in blocks("spacy.md", "python") if "DependencyMatcher" in block)
    names = {}
    with chdir(tmp_path):
        checked = sum(run_checking_comments(block, names) for block in first)
        exec(who_did_what, names := names | {"doc": names["docs"][0]})
        checked += run_checking_comments(last, names)
    assert checked == 11
    assert sorted(names["counts"]) == sorted(names["rows"])
    of_omar = {("Omar", "sell", "share", False), ("Omar", "buy", "land", True), ("Ali", "sue", "Omar", False)}
    assert of_omar < set(names["rows"])
