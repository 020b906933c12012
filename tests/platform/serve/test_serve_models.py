"""Which models a server takes, and which one answers. These use stored models and a real registry, and start no Ray."""

import json
import shlex
import shutil
from itertools import count

import pytest
from starlette.testclient import TestClient

from arcsweep.annotation.blocks import read_blocks
from arcsweep.annotation.provenance import SYNTHETIC_WARNING, gold_part
from arcsweep.annotation.sentence import FEATS, HEAD, LEMMA
from arcsweep.errors import InputError
from arcsweep.parsers.transition.parser import TransitionParser
from platform.serve.api import build_api
from platform.serve.catalogue import RegistryCatalogue, open_catalogue
from platform.serve.guard import Traffic
from platform.serve.ledger import Ledger
from platform.serve.service import Service
from platform.serve.settings import ServerSettings
from platform.store.aliases import Aliases
from platform.store.home import Home
from platform.store.locks import create_model
from platform.store.pruning import reasons_to_keep
from platform.store.registry import Registry, uri_of

NON_COMMERCIAL = {"news": "CC BY-NC-SA 4.0"}
SAMPLE = {"corpus": "sample", "synthetic": True, "language": ""}
FRENCH = {"corpus": "French-Sequoia", "domain": "general", "language": "fr"}
TURKISH = {"corpus": "Turkish-IMST", "domain": "general", "language": "tr"}
GOLD = "1\twe\tMINE\tPRON\t_\tMy=Own\t2\tnsubj\t_\t_\n2\tran\tMINE\tVERB\t_\tMy=Own\t0\troot\t_\t_\n\n"


@pytest.fixture(autouse=True)
def _unbatched(monkeypatch):
    monkeypatch.setattr("platform.serve.service.SHORT_CHARACTERS", 0)  # Batches need Ray Serve.


@pytest.fixture
def folder_of(exported, tmp_path):
    """Makes a copy of a stored model, with some keys of its manifest changed."""
    numbers = count()

    def copy(family="compact", **changes):
        folder = shutil.copytree(exported / family, tmp_path / str(next(numbers)) / "artifacts/model")
        manifest = json.loads((folder / "manifest.json").read_text())
        manifest |= {"corpus": "web", "licences": {"mail": "CC BY 4.0"}} | changes
        (folder / "manifest.json").write_text(json.dumps(manifest))
        return folder

    return copy


@pytest.fixture(scope="module")
def empty_home(tmp_path_factory):
    return Registry.open(Home.at(tmp_path_factory.mktemp("home")), None, create=True).home.root


@pytest.fixture
def registry(empty_home, tmp_path):
    return Registry.open(Home.at(shutil.copytree(empty_home, tmp_path / "a home")), None)


@pytest.fixture
def win(registry, folder_of):
    """Registers such a copy and moves an alias to it, as a sweep does. Returns its URI."""

    def register(alias="champion", **changes):
        folder = folder_of(**changes)
        manifest = json.loads((folder / "manifest.json").read_text())
        corpus, domain = manifest["corpus"], manifest["domain"]
        name, tags = f"{corpus}.{domain}", {"synthetic": str(manifest["synthetic"]).lower()}
        create_model(registry.client, name, {"arcsweep.corpus": corpus, "arcsweep.domain": domain})
        version = registry.client.create_model_version(name, folder.parents[1].as_uri(), tags=tags)
        Aliases(registry).challenge(version, alias, beats=lambda holder: True)
        return uri_of(version)

    return register


@pytest.fixture
def start(registry):
    return lambda **args: open_catalogue(ServerSettings(home=registry.home.root, tracking_uri=None, **args))


def client_of(catalogue, token=""):
    return TestClient(build_api(Service(catalogue), Traffic(), token, []))


def client_of_folders(*folders):
    return client_of(open_catalogue(ServerSettings(models=folders)))


def versions_in(catalogue):
    return [served.version for _, served in catalogue.listed()]


def process(client, data="we ran", **form):
    return client.post("/process", data={"data": data, **form})


def sentences_in(text):
    return list(read_blocks(text.splitlines(), "reply"))


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"licences": NON_COMMERCIAL}, "it is for non-commercial use only"),
        ({"licences": {"news": "CC BY-SA 4.0"}}, "it must be shared under the same licence"),
        ({"licences": {"news": "not stated"}}, "terms may be stricter"),
        ({"licences": {}}, "it records no terms"),
        ({"synthetic": True}, "synthetic data"),
        ({"language": "fr"}, "the language fr"),
    ],
)
def test_a_model_that_could_harm_clients_waits_for_the_command_that_health_gives(
    win, start, invoke, caplog, changes, reason
):
    old = win()
    catalogue = start(corpus="web")
    new = win(**changes)
    for _ in range(2):
        catalogue.refresh()
    assert versions_in(catalogue) == [old]
    health = client_of(catalogue).get("/health").json()
    (notice,) = health["held_back"]
    assert (health["status"], reason in notice, caplog.text.count(notice)) == ("degraded", True, 1)
    invoke("models", *shlex.split(notice.partition("python -m platform.models ")[2]))
    catalogue.refresh()
    assert versions_in(catalogue) == [new]
    assert client_of(catalogue).get("/health").json() == {"status": "ok"}


def test_a_far_slower_model_waits(win, start, monkeypatch):
    def laborious(parser, bank, parse=TransitionParser.parse):
        return [parse(parser, bank) for _ in range(300)][-1]

    old = win()
    catalogue = start(corpus="web")
    monkeypatch.setattr(TransitionParser, "parse", laborious)
    win(family="transition")
    catalogue.refresh()
    assert versions_in(catalogue) == [old]
    assert "times slower" in catalogue.held_back[0]


def test_a_model_with_the_same_or_looser_terms_is_taken_and_a_rollback_counts_as_a_promotion(win, start, registry):
    win(licences=NON_COMMERCIAL)
    catalogue = start(corpus="web")
    taken = []
    for licences in ({"other": "CC BY-NC 4.0"}, {"other": "MIT"}):
        taken.append(win(licences=licences))
        catalogue.refresh()
        assert versions_in(catalogue) == taken[-1:]
    Aliases(registry).roll_back("web.email", "champion")
    catalogue.refresh()
    assert (versions_in(catalogue), catalogue.problems) == (taken[:1], [])


def test_a_new_domain_or_corpus_waits_only_if_its_terms_are_stricter(win, start, registry):
    old = win()
    catalogue = start()
    french, reviews = win(**FRENCH), win(domain="reviews", licences=NON_COMMERCIAL)
    catalogue.refresh()
    assert versions_in(catalogue) == [old, french]
    Aliases(registry).promote(registry.resolve(reviews), "champion")
    catalogue.refresh()
    assert versions_in(catalogue) == [old, reviews, french]


def test_a_replica_that_starts_later_holds_back_the_same_models_and_has_the_same_default(win, registry):
    settings, ledger = ServerSettings(home=registry.home.root, tracking_uri=None), Ledger()
    old = win()
    first = RegistryCatalogue(settings, ledger=ledger)
    win(licences=NON_COMMERCIAL)
    win(**TURKISH, licences=NON_COMMERCIAL)
    french = win(**FRENCH)
    later = RegistryCatalogue(settings, ledger=ledger)
    first.refresh()
    assert versions_in(later) == versions_in(first) == [old, french]
    assert sorted(later.held_back) == sorted(first.held_back)
    assert len(later.held_back) == 2


def test_prune_keeps_what_a_server_serves_in_place_of_held_back_versions(win, registry, invoke, monkeypatch):
    settings, ledger = ServerSettings(home=registry.home.root, tracking_uri=None), Ledger()
    old = win()
    first = RegistryCatalogue(settings, ledger=ledger)
    for _ in range(2):
        win(licences=NON_COMMERCIAL)
        first.refresh()
    assert f"Kept {old}, because a server" in invoke("models", "prune", "--home", registry.home.root).stdout
    assert versions_in(RegistryCatalogue(settings, ledger=ledger)) == [old]
    monkeypatch.setattr("platform.store.pruning.SERVED_SECONDS", 0)
    assert "1" not in reasons_to_keep(registry, registry.find("web", "email"))


def test_if_the_served_version_is_deleted_a_promotion_lets_new_replicas_start(win, registry):
    settings, ledger = ServerSettings(home=registry.home.root, tracking_uri=None), Ledger()
    old = registry.resolve(win())
    RegistryCatalogue(settings, ledger=ledger)
    new = win(licences=NON_COMMERCIAL)
    shutil.rmtree(registry.folder(old))
    registry.client.delete_model_version(old.name, old.version)
    with pytest.raises(InputError, match=r"To serve it, run: .* promote"):
        RegistryCatalogue(settings, ledger=ledger)
    Aliases(registry).promote(registry.resolve(new), "champion")
    assert versions_in(RegistryCatalogue(settings, ledger=ledger)) == [new]


def test_without_the_token_health_names_no_model(win, start):
    win()
    catalogue = start(corpus="web")
    new = win(licences=NON_COMMERCIAL)
    catalogue.refresh()
    client = client_of(catalogue, "a-secret")
    assert "held back" in client.get("/health").text
    assert new not in client.get("/health").text
    assert new in client.get("/health", headers={"Authorization": "Bearer a-secret"}).text


@pytest.mark.parametrize("source", ["registry", "folders"])
def test_udpipe_clients_reach_each_language_by_its_codes_its_name_or_a_prefix(win, start, folder_of, source):
    corpora = [FRENCH, TURKISH, {"corpus": "gum-ewt", "domain": "reviews"}]
    if source == "registry":
        for corpus in corpora:
            win(**corpus)
        client = client_of(start())
    else:
        client = client_of_folders(*(folder_of(**corpus) for corpus in corpora))
    names = {
        "french-sequoia-general": ["fr", "fra", "fre", "french", "French", "french-sequoia"],
        "turkish-imst-general": ["tr", "tur", "turkish", "turkish-imst", "turkish-imst-general"],
        "english-gum-ewt-reviews": ["en", "eng", "english-gum", "gum-ewt", "reviews"],
    }
    listed = client.get("/models").json()
    assert listed["models"].keys() == names.keys()
    assert process(client, tokenizer="").json()["model"] == listed["default_model"]
    for model, spellings in names.items():
        assert {process(client, tokenizer="", model=name).json()["model"] for name in spellings} == {model}
    assert "no model here is for the language 'deu'" in process(client, tokenizer="", model="deu").text
    assert process(client, tokenizer="", model="french-seq").status_code == 400


def test_languages_go_by_the_names_and_codes_of_their_treebanks(folder_of):
    languages = {"Norwegian-Nynorsk": "no", "Norwegian-Bokmaal": "no", "Greek-GDT": "el"}
    folders = [folder_of(corpus=corpus, domain="general", language=code) for corpus, code in languages.items()]
    client = client_of_folders(*(folder.rename(folder.with_name(str(place))) for place, folder in enumerate(folders)))
    names = {
        "norwegian-nynorsk-general": ["no", "nn", "nno"],
        "norwegian-bokmaal-general": ["nb", "nob"],
        "greek-gdt-general": ["el", "ell", "greek", "modern_greek", "greek-gdt"],
    }
    for model, spellings in names.items():
        assert {process(client, tokenizer="", model=name).json()["model"] for name in spellings} == {model}


def test_with_one_corpus_an_id_is_a_domain_and_a_prefix_still_finds_it(folder_of):
    client = client_of_folders(folder_of(**FRENCH))
    for name in ("general", "fra", "french-sequoia"):
        assert process(client, tokenizer="", model=name).json()["model"] == "general"


def test_a_language_never_finds_a_model_that_is_known_to_be_in_another(folder_of):
    corpora = {"own": "mine", "fr": "mine", "news": "fr_gsd-ud-train", "old": "grc_proiel-ud-train", "web": "gum-ewt"}
    folders = {domain: folder_of(domain=domain, corpus=corpus, language="") for domain, corpus in corpora.items()}
    client = client_of_folders(*folders.values())
    expected = {"English": "web", "french": "news", "fr": "fr", "grc": "old", "german": "own", "": "own"}
    for name, domain in expected.items():
        assert process(client, tokenizer="", model=name).json()["model"].endswith(f"-{domain}")
    assert "news (fr)" in process(client_of_folders(folders["news"]), tokenizer="", model="english").text


def test_another_corpus_is_named_in_the_domain(win, start):
    french = win(**FRENCH)
    turkish = win(**TURKISH)
    client = client_of(start(corpus=["French-Sequoia", "Turkish-IMST"]))
    for domain, version in {"": french, "French-Sequoia.general": french, "Turkish-IMST.general": turkish}.items():
        assert client.post("/v1/parse", json={"text": "we ran", "domain": domain}).json()["model"] == version


def test_a_synthetic_folder_is_not_the_default_beside_a_real_one(folder_of):
    client = client_of_folders(folder_of(**SAMPLE), folder_of(**FRENCH))
    reply = client.post("/v1/parse", json={"text": "we ran"}).json()
    assert (reply["domain"], "warning" in reply) == ("general", False)
    assert client.get("/models").json()["default_model"] == "french-sequoia-general"
    assert process(client, tokenizer="", model="english").status_code == 400
    assert client.post("/v1/parse", json={"text": "we ran", "domain": "email"}).json()["warning"]


def test_a_synthetic_corpus_is_served_only_alone_or_by_name(win, start):
    sample = win(**SAMPLE)
    win("fastest", **SAMPLE)
    catalogue = start()
    assert versions_in(catalogue) == [sample]
    real = win()
    catalogue.refresh()
    assert (versions_in(catalogue), catalogue.problems) == ([real, sample], [])
    assert versions_in(start()) == [real]
    assert versions_in(start(corpus=["sample", "web"])) == [real, sample]
    with pytest.raises(InputError, match="has the alias 'fastest'"):
        start(alias="fastest")


@pytest.mark.parametrize("synthetic", [True, False])
def test_every_answer_of_a_synthetic_model_says_what_it_is(folder_of, synthetic):
    client = client_of_folders(folder_of("transition", synthetic=synthetic))
    replies = [
        *(client.post("/v1/parse", json={"text": "we ran", "format": kind}) for kind in ("json", "conllu", "displacy")),
        client.post("/v1/neighbours", json={"word": "the"}),
        client.get("/v1/labels"),
        process(client, tokenizer="", output="horizontal"),
    ]
    texts = [reply.raise_for_status().text for reply in replies]
    for steps in ([], ["tagger"], ["parser"], ["tagger", "parser"]):
        texts.append(process(client, tokenizer="", **dict.fromkeys(steps, "")).json()["result"])
    assert [SYNTHETIC_WARNING in text for text in texts] == [synthetic] * len(texts)


def test_each_step_replaces_its_own_columns_and_no_others(folder_of):
    client = client_of_folders(folder_of())
    for step, is_kept in {"tagger": False, "parser": True}.items():
        (sentence,) = sentences_in(process(client, GOLD, **{step: ""}).json()["result"])
        assert {(word[LEMMA] == "MINE", word[FEATS] == "My=Own") for word in sentence.words} == {(is_kept, is_kept)}


def test_raw_text_sent_as_conllu_is_told_of_the_parameter_and_not_of_a_flag(folder_of):
    refused = process(client_of_folders(folder_of()), "We ran.", parser="")
    assert refused.status_code == 400
    assert "the parameter `tokenizer`" in refused.text
    assert "--input" not in refused.text


def test_what_the_server_guessed_is_not_gold_and_what_it_was_given_still_is(folder_of):
    client = client_of_folders(folder_of())

    def gold_heads(text):
        gold = gold_part(*sentences_in(text))
        return gold and [word[HEAD] for word in gold.words]

    def parsed(**more):
        return client.post("/v1/parse", json={"tokens": [["we", "ran"]], "format": "conllu", **more}).text

    def processed(data, *steps):
        return process(client, data, **dict.fromkeys(steps, "")).json()["result"]

    guesses = [
        parsed(),
        processed("we ran", "tokenizer", "tagger"),
        processed("we ran", "tokenizer", "tagger", "parser"),
        processed(f"# checked = yes\n{GOLD}", "tagger", "parser"),
        processed(processed("we ran", "tokenizer", "parser"), "tagger"),
    ]
    assert [gold_heads(text) for text in guesses] == [None] * len(guesses)
    assert gold_heads(processed(GOLD, "tagger")) == ["2", "0"]
    assert gold_heads(parsed(keep=[[{"id": 2, "head": 0, "deprel": "root"}]])) == ["_", "0"]
