"""What the server and the library give the page: aliases, kept arcs, labels, unseen words and unchecked sentences."""

from pathlib import Path

import pytest
import requests

from arcsweep.annotation.trees import find_cycle
from arcsweep.conllu import read_gold
from arcsweep.corpora.custom import read_files
from arcsweep.errors import InputError
from platform.serve.catalogue import Served
from tests.validator import is_valid

ARCHIVES = sorted((Path(__file__).parents[2] / "stored").glob("*.tar.xz"))
WORDS = ["they", "pupana", "a", "vemere", "near", "a", "peruge", "."]


@pytest.fixture
def call(site):
    def send(path, status=200, **body):
        reply = requests.request("POST" if body else "GET", site.url + path, json=body or None, timeout=120)
        assert reply.status_code == status, reply.text
        return reply.json() if "json" in reply.headers["content-type"] else reply.text

    return send


def test_a_domains_later_folders_are_its_aliases(call):
    cards = call("/v1/models")["models"]
    expected = [("", False), ("compact", True), ("keeps-arcs", True), ("transition", False)]
    assert [(card["alias"], card["keeps_arcs"]) for card in cards] == expected
    for card in cards:
        assert call("/v1/parse", tokens=[WORDS], alias=card["alias"])["model"] == card["model"]
    assert call("/v1/parse", tokens=[WORDS])["model"] == cards[0]["model"]
    assert "Did you mean 'compact'" in call("/v1/parse", 400, text="a", alias="compcat")["detail"]


@pytest.mark.parametrize("alias", ["compact", "keeps-arcs"])
def test_kept_arcs_and_tags_stay_and_the_rest_is_a_tree_around_them(call, alias):
    keep = [[{"id": 4, "head": 0}, {"id": 2, "head": 7, "deprel": "mine"}, {"id": 1, "upos": "X"}], []]
    kept, free = (one["words"] for one in call("/v1/parse", tokens=[WORDS] * 2, keep=keep, alias=alias)["sentences"])
    heads = [word["head"] for word in kept]
    assert (heads[3], heads[1], kept[1]["deprel"], kept[0]["upos"]) == (0, 7, "mine", "X")
    assert (heads.count(0), find_cycle(heads)) == (1, [])
    (alone,) = call("/v1/parse", tokens=[WORDS], alias=alias)["sentences"]
    assert [word["head"] for word in free] == [word["head"] for word in alone["words"]] != heads


def test_what_cannot_be_kept_is_refused_with_the_cause(call):
    cases = {
        "past the last word, 8": [{"id": 1, "head": 9}],
        "named twice": [{"id": 1}, {"id": 1}],
        "needs its `head`": [{"id": 1, "deprel": "obj"}],
        "words 1 and 2 are both roots": [{"id": 1, "head": 0}, {"id": 2, "head": 0}],
        "words 1 and 2 form a cycle": [{"id": 1, "head": 2}, {"id": 2, "head": 1}],
        "keep.0.0.deprel": [{"id": 1, "head": 2, "deprel": "a\tb"}],
        "a transition model cannot keep arcs": [{"id": 1, "head": 2}],
    }
    for cause, kept in cases.items():
        assert cause in call("/v1/parse", 400, tokens=[WORDS], keep=[kept])["detail"]
    assert "needs `tokens`" in call("/v1/parse", 400, text="a", keep=[[]])["detail"]
    assert call("/v1/parse", tokens=[["a"]], keep=[[{"id": 1, "upos": "X"}]])["sentences"][0]["words"][0]["upos"] == "X"


def test_labels_and_features_are_the_models_own(call, inflecting):
    labels = {word[7] for sentence in inflecting.train[:100] for word in sentence.words}
    for alias in ("compact", "transition"):
        found = call(f"/v1/labels?alias={alias}")
        assert (found["root_labels"], found["labels"]) == (["root"], sorted(labels - {"root"}))
        assert found["features"] == {"NOUN": ["Number=Plur", "Number=Sing"], "VERB": ["Tense=Past", "Tense=Pres"]}
        assert found["tags"]["NOUN"] == ["NN"]


def test_unseen_words_are_named_in_each_format_only_when_asked(call):
    asked = {"tokens": [["The", "Zzyzx"]], "unseen": True}
    for shape in ("json", "displacy"):
        words = call("/v1/parse", **asked, format=shape)["sentences"][0]["words"]
        assert [word["unseen"] for word in words] == [False, True]
    lines = call("/v1/parse", **asked, format="conllu").splitlines()
    assert [line.split("\t")[1] for line in lines if line.endswith("|Unseen=Yes")] == ["Zzyzx"]
    assert "unseen" not in call("/v1/parse", tokens=asked["tokens"])["sentences"][0]["words"][0]


def test_neighbours_without_the_mapper_are_not_the_mapped_ones(call, sample):
    forms = sample.dev.forms.values
    (parsed,) = call("/v1/parse", tokens=[forms])["sentences"]
    word = next(word["form"] for word in parsed["words"] if word["vector"] == "mapped")
    mapped, unmapped = (call("/v1/neighbours", word=word, mapper=mapper) for mapper in (True, False))
    assert (len(mapped["mapped"]), unmapped["mapped"], unmapped["vector"]) == (10, [], "unknown")


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_stored_models_give_their_labels_and_know_their_rare_words(archive, unpack, site, call, sample, inflecting):
    folders = [path.parent for path in unpack(archive).glob("*/manifest.json")]
    assert len(folders) > 1
    new = sorted(set(sample.dev.forms.values) - set(sample.train.forms.values))
    for folder in folders:
        site.catalogue.served = {"email": (served := Served.load(folder))}
        train = inflecting.train if served.model.morphology_columns else sample.corpus.train  # As in make.sh.
        seen = sorted({form for sentence in train[:100] for form in sentence.forms})
        reply = call("/v1/parse", tokens=[seen, new], unseen=True)["sentences"]
        marked = [[word["unseen"] for word in one["words"]] for one in reply]
        assert not any(marked[0])
        assert sum(marked[1]) > 0.9 * len(new) > 20
        found, words = call("/v1/labels"), reply[0]["words"]
        assert {word["deprel"] for word in words} <= {*found["root_labels"], *found["labels"]}
        assert {word["upos"] for word in words} <= found["tags"].keys()


def test_training_leaves_out_unchecked_sentences_and_says_so(sample, tmp_path, caplog):
    gold, path = list(map(str, sample.corpus.train[:30])), tmp_path / "next.conllu"
    cycle = "# checked = no\n1\ta\t_\t_\t_\t_\t2\tdep\t_\t_\n2\tb\t_\t_\t_\t_\t1\tdep\t_\t_\n\n"
    path.write_text("".join([cycle, "# checked = yes\n", *gold[:20], *(f"# checked = no\n{one}" for one in gold[20:])]))
    corpus = read_files(path, None, None, "utf-8")
    used = sorted(one.forms for one in corpus.train + corpus.dev["custom"])
    assert used == sorted(one.forms for one in sample.corpus.train[:20])
    assert "leaving out 11 of 31 sentences" in caplog.text
    path.write_text(cycle)
    with pytest.raises(InputError, match="every sentence is marked `# checked = no`"):
        read_gold(path)


@pytest.mark.parametrize("copies", [1, 200])
def test_a_list_of_texts_gives_each_what_it_would_get_alone(call, copies):
    texts = ["they pupana a vemere. we gegeto", "", "a peruge ."]
    alone = [{"sentences": call("/v1/parse", text=text, enhanced=True)["sentences"]} for text in texts]
    assert call("/v1/parse", texts=texts * copies, enhanced=True)["documents"] == alone * copies
    conllu = call("/v1/parse", texts=texts, enhanced=True, format="conllu")
    assert [line for line in conllu.splitlines() if "newdoc" in line] == ["# newdoc id = 1", "# newdoc id = 3"]
    assert is_valid(conllu)
    assert call("/v1/parse", texts=[])["documents"] == []
    assert "`texts`" in call("/v1/parse", 400, texts=texts, text="a")["detail"]


def test_a_word_has_its_enhanced_arcs_only_if_they_are_asked_for(call):
    keep = [[{"id": 1, "head": 2, "deprel": "nsubj"}, {"id": 2, "head": 0}, {"id": 3, "head": 2, "deprel": "conj"}]]
    asked = {"tokens": [["we", "came", "saw"]], "keep": keep, "alias": "compact"}
    assert call("/v1/parse", enhanced=True, **asked)["sentences"][0]["words"][0]["deps"] == "2:nsubj|3:nsubj"
    assert "\t2:nsubj|3:nsubj\t" in call("/v1/parse", enhanced=True, format="conllu", **asked)
    assert "deps" not in call("/v1/parse", **asked)["sentences"][0]["words"][0]
    assert "only trees" in call("/v1/parse", 400, enhanced=True, format="displacy", **asked)["detail"]
