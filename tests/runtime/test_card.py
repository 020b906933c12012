"""The model card in an exported folder."""

import json
import re
import shlex
import tarfile
from contextlib import chdir
from pathlib import Path
from textwrap import dedent

import pytest
from markdown_it import MarkdownIt

from arcsweep.corpora.licences import terms_of, verdict
from arcsweep.model.manifest import Manifest
from platform.card import CARD_FILE, model_card
from platform.store.home import Home
from platform.store.registry import Registry
from platform.sweep.spec.models import Teacher
from platform.sweep.spec.request import Request

ARCHIVES = sorted((Path(__file__).parents[1] / "stored").glob("*.tar.xz"))


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_model_of_any_release_is_exported_with_a_card_whose_lines_load_it(archive, invoke, tmp_path):
    with tarfile.open(archive) as opened:
        opened.extractall(tmp_path, filter="data")
    home, out = tmp_path / "home", tmp_path / "Zoë's `model`"
    options = "--corpus", "sample", "--domain", "email", "--alias", "best-mapper", "--home", home
    invoke("models", "export", *options, "--out", out)
    card, manifest = (out / CARD_FILE).read_text("utf-8"), json.loads((out / "manifest.json").read_bytes())

    assert "synthetic data" in card
    assert "| synthetic sample | MIT | Any use" in card
    assert re.search(rf"\| Test \|.*\| {manifest['scores']['test']['las']:.2f} ", card)
    registry = Registry.open(Home.at(home), None)
    version = registry.resolve("models:/sample.email@best-mapper")
    if speed := registry.client.get_run(version.run_id).data.metrics.get("words_per_second"):
        assert int(re.search(r"([\d,]+) words a second", card)[1].replace(",", "")) == pytest.approx(speed, 0.005)
    else:
        assert "has no speed" in card

    python, shell = (one.content for one in MarkdownIt().parse(card) if one.type == "code_block")
    with chdir(tmp_path):
        exec(dedent(python), names := {})
        assert names["trees"][0].words[0] == "Your"
        command = shlex.split(shell.partition("|")[2])[1:]
        assert "\troot\t" in invoke(*command, "text.txt").stdout

    # A sweep's keys hold the hash of the model that it is given, which the card must not change.
    given = (Teacher.open(Home.at(home), Request(teacher=str(one))) for one in (out, registry.folder(version)))
    assert len({one.digest for one in given}) == 1


def test_a_card_gives_the_data_and_the_scores_with_their_conditions():
    added = {"sentences": 900, "family": "biaffine", "encoder": "roberta-base"}
    manifest = Manifest(
        family="compact",
        corpus="gum-ewt",
        domain="email",
        config={"sentences": 1200, "gold_tags": True, "model_labelled": added, "folds": 5},
        licences={"UD English GUM": "CC BY-NC-SA 4.0", "GloVe 6B": "PDDL 1.0"},
        scores={"dev": {"uas": 80.126, "las": 75.5, "lemmas": 97}},
        margins={"dev": {"uas": 1.234, "las": 1.5, "sentences": 1523}},
        parts={"parser": ["upos", "xpos", "lemmas", "heads"]},
    )
    card = model_card(manifest, 3, "model", 61_234)
    for fact in [
        "# gum-ewt.email, version 3",
        "Treat this model as for non-commercial use only.",
        "Language: en",
        "XPOS, lemmas, heads",
        "1,200 sentences",
        "900 of those have model-labelled trees, by a biaffine parser over roberta-base",
        "gold tags",
        "5-fold",
        "not scored on a test set",
        "| Dev | 1,523 | 80.13 ± 1.23 | 75.50 ± 1.50 | 97.00 |",
        "61,200 words a second",
        "`pip install ./runtime`",
    ]:
        assert fact in card
    encoded = manifest.model_copy(update={"config": {"parser": {"encoder": "roberta-base"}}})
    assert '"./runtime[torch]"' in model_card(encoded, 1, "model", None)
    packed = encoded.model_copy(update={"files": {"parser/encoder/graph.onnx": ""}})
    assert '"./runtime[encoder]"' in model_card(packed, 1, "model", None)


def test_an_ensembles_card_counts_its_members_and_names_their_encoder():
    members = [{"system": "biaffine", "parser": {"encoder": "roberta-base"}}] * 3
    card = model_card(Manifest(family="ensemble", config={"members": members}), 1, "model", None)
    for fact in ["An ensemble of", "Members: 3 × biaffine", "encoder: roberta-base\n", '"./runtime[torch]"']:
        assert fact in card


def test_users_names_stay_text():
    def tags(name):
        config, licences = {"system": name}, {name: name}
        manifest = Manifest(family=name, corpus=name, domain=name, language=name, config=config, licences=licences)
        page = MarkdownIt().enable(["table", "strikethrough"]).render(model_card(manifest, 1, name, None))
        return re.findall(r"<(/?\w+)", page)

    assert tags("<b>a</b> | *b* [c](d) `e` ~~f~~ \\\n\n# g\n```") == tags("plain")


@pytest.mark.parametrize(
    ("licence", "may_ship", "words"),
    [
        ("CC BY-SA 4.0", True, "same licence"),
        ("cc-by-4.0", True, "Credit"),
        ("CC BY-NC-SA 3.0 US", False, "Non-commercial use only"),
        ("CC BY-NC-ND 4.0", False, "Do not share"),
        ("CC BY-ND 4.0", None, "Do not share"),
        ("CC0 1.0", True, "public domain"),
        ("Apache-2.0", True, "notice"),
        ("GNU GPL 3.0", True, "source"),
        ("LGPL-LR", True, "source"),
        ("CC BY 4.0, for research only", None, "Read its terms"),
        ("MIT, but noncommercial", False, "Read its terms"),
        ("not stated", None, "Ask"),
        ("see its model card", None, "encoder"),
    ],
)
def test_a_licence_is_put_in_plain_words(licence, may_ship, words):
    assert (terms_of(licence).may_ship, words in terms_of(licence).meaning) == (may_ship, True)


def test_the_strictest_source_decides():
    assert "allows commercial use" in verdict(["MIT", "CC BY-SA 4.0"])
    assert "non-commercial" in verdict(["MIT", "not stated", "CC BY-NC 4.0"])
    assert (
        verdict(["MIT", "not stated"]) == verdict([]) == "Check the terms of this model's sources before you ship it."
    )
