"""An encoder's advice to the tokeniser, in a made-up language whose words only the encoder knows."""

import pickle
import random
from dataclasses import replace

import numpy as np
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

import arcsweep
from arcsweep.annotation.sentence import FORM
from arcsweep.errors import InputError
from arcsweep.evaluation import advice
from arcsweep.evaluation.advice import _is_clear, _sample, learn_advice
from arcsweep.evaluation.raw_text import segmentation_f1, text_of
from arcsweep.model.advising import adviser_over, encoder_of
from arcsweep.nn.pieces import PieceVocabulary
from arcsweep.parsers.ensemble.parser import EnsembleParser
from arcsweep.tokeniser import rebuild
from arcsweep.tokeniser.advice import Adviser, Head, Heads, training
from arcsweep.tokeniser.advice.questions import CutChoice
from arcsweep.tokeniser.advice.states import _batches
from arcsweep.tokeniser.training import fit_tokeniser
from tests.arcsweep.tokeniser.sketches import annotated, cut

KINDS = ["plain", "opener", "second syllable", "clitic", "with prefix"]
_letters = random.Random(0)
WORDS = {kind: ["ב" + "".join(_letters.choices("אגדהזחטכלמנסעפצקרשת", k=5)) for _ in range(900)] for kind in KINDS}


class KnowingEncoder:
    """Each word is a piece, whose state says what kind it is, and a little of what its window holds."""

    layers = 1
    width = len(KINDS) + 1

    def __init__(self, knows_kinds=True):
        pieces = ["?", "▁", *(word for kind in KINDS for word in WORDS[kind])]
        backend = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=0))
        backend.pre_tokenizer = pre_tokenizers.Metaspace()
        self.vocabulary = PieceVocabulary(backend, 0, 0, 32, np.ones(len(pieces), bool))
        kinds = np.array([0, 0, *np.arange(1, self.width).repeat(900)])
        self.table = np.eye(self.width, dtype=np.float32)[kinds * knows_kinds]

    def on(self, device):
        return self

    def words(self, batch):
        states = [self.table[window] + self.table[window].mean(0) / 4 for window in batch.windows]
        reads = zip(batch.read_windows, batch.read_places, strict=True)
        return np.array([states[window][place] for window, place in reads])[:, None]


def language(count, seed):
    """Sentences with no stops, in a script with no capitals. Only a word's kind tells how it is cut."""
    rng = random.Random(seed)
    sentences = []
    for _ in range(count):
        chunks = [rng.choice(WORDS["opener"])]
        for _ in range(rng.randint(2, 6)):
            plain, _, second, clitic, prefixed = (rng.choice(WORDS[kind]) for kind in KINDS)
            chunks.append(rng.choice([plain, f"{plain}_{second}", f"{plain}+{clitic}", f"ב~{prefixed[1:]}"]))
        sentences.append(annotated(" ".join(chunks)))
        for word in sentences[-1].words:
            word[FORM] = word[FORM].replace("_", " ")
    return sentences


TRAIN = language(80, seed=1)
DEV = language(48, seed=2)
TEST = language(40, seed=3)


@pytest.fixture(scope="module", autouse=True)
def short_fits():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "LEAST_STEPS", 150)
        patch.setattr(training, "LEARNING_RATE", 2e-2)
        patch.setattr(training, "SYMBOL_RATE", 0.1)
        patch.setattr(training, "SYMBOL_ROWS", 2**10)
        yield


@pytest.fixture(scope="module")
def plain():
    return fit_tokeniser(TRAIN)


@pytest.fixture(scope="module")
def advised(plain):
    encoder = KnowingEncoder()
    return plain.advised_by(Adviser(learn_advice(plain, encoder, TRAIN, DEV, most_words=10_000), encoder))


def test_an_encoder_mends_what_the_tokeniser_cannot_know(plain, advised):
    before = segmentation_f1(plain, TEST)
    after = segmentation_f1(advised, TEST)
    assert {CutChoice.READINGS, CutChoice.JOINS, CutChoice.SENTENCES} <= set(advised.adviser.heads.shares)
    assert before["Words"] < 70
    assert before["Sentences"] < 50
    assert after["Words"] > 95
    assert after["Sentences"] > 90


def test_with_no_dev_some_training_text_is_held_out(plain, monkeypatch):
    monkeypatch.setattr(advice, "_choices_with_room", lambda *_: [CutChoice.JOINS])
    assert list(learn_advice(plain, KnowingEncoder(), TRAIN, [], most_words=10_000).shares) == [CutChoice.JOINS]


def test_an_encoder_that_knows_nothing_is_not_heard(plain):
    assert learn_advice(plain, KnowingEncoder(knows_kinds=False), TRAIN, DEV, most_words=10_000) is None


def test_nothing_is_read_for_a_tokeniser_that_makes_no_errors(tokeniser):
    sentences = [annotated("The cat saw Ann~'s dog+.")] * 20
    assert learn_advice(tokeniser, None, sentences, sentences, most_words=10_000) is None


def test_a_gain_must_be_large_and_steady():
    assert _is_clear(np.array([1, 2, 1.5, 1]))
    assert not _is_clear(np.array([0.11, 0.1, 0.1, 0.1]))
    assert not _is_clear(np.array([10, 0, -2, 0]))


def test_a_sample_is_spread_over_the_treebank():
    sentences = [annotated(f"{number} b c d") for number in range(4000)]
    numbers = [int(sentence.forms[0]) for sentence in _sample(sentences, most_words=1600)]
    assert 400 <= len(numbers) <= 440
    assert numbers[:3] == [0, 1, 2]
    assert numbers[-1] > 3800
    assert _sample(sentences, most_words=16_000) == sentences


@pytest.mark.parametrize("length", [1, 31, 32, 33, 56, 57, 200])
def test_each_piece_is_read_once_with_context(length):
    ids = list(range(length))
    (batch,) = _batches(KnowingEncoder().vocabulary, [ids, [7]])
    reads = list(zip(batch.read_windows, batch.read_places, strict=True))
    assert [batch.windows[window][place] for window, place in reads] == [*ids, 7]
    assert max(map(len, batch.windows)) <= 32
    for piece, (window, place) in zip(ids, reads, strict=False):
        assert place >= min(piece, 4)
        assert len(batch.windows[window]) - place > min(length - piece - 1, 4)


def test_any_text_is_rebuilt_and_cut_alike_alone_and_among_others(advised):
    texts = ["".join(map(text_of, TEST[start : start + 4])) for start in range(0, 40, 4)]
    texts += ["", " \n", "a", "\ud800 x", "\u0301", "> bab\n>\n> e\u0301 \ufb01\u00adx\r\n\n- a\n- b\0", "\u200b"]
    together = list(advised.segment_texts(texts))
    for text, sentences in zip(texts, together, strict=True):
        assert list(map(str, sentences)) == list(map(str, advised.segment([text])))
        assert rebuild(sentences) == (text if text.strip() else "")


def test_fixed_rules_and_lexicons_outrank_advice(advised):
    touching = WORDS["plain"][0] + WORDS["clitic"][0]
    assert cut(advised, touching) == [f"{touching[:6]} {touching[6:]}"]
    assert cut(advised, f"http://a.org/{touching}") == [f"http://a.org/{touching}"]
    assert cut(advised.keeping_whole([touching]), touching) == [touching]


TEXT = "The dog saw a cat near the old house and the bird ran away from it."


@pytest.fixture(scope="module")
def model(exported):
    """A biaffine model whose adviser ends sentences at random, by the encoder's states."""
    model = arcsweep.load(exported / "biaffine")
    rng = np.random.default_rng(0)
    from_states = rng.normal(size=(2, model.parser.encoder.width, 1)).astype(np.float32)
    zeros = np.zeros((1, 1), np.float32)
    head = Head(from_states, zeros, zeros[0], np.array([[0, 1e3]], np.float32), np.array([9, 0], np.float32))
    heads = Heads({CutChoice.SENTENCES: head}, {CutChoice.SENTENCES: 0.9})
    advised = replace(model, tokeniser=model.tokeniser.advised_by(adviser_over(model.parser, heads, "cpu")))
    assert len(cut(model.tokeniser, TEXT)) < len(cut(advised.tokeniser, TEXT)) < len(TEXT.split())
    return advised


def test_a_model_keeps_its_adviser_and_one_encoder(model, tmp_path):
    model.save(tmp_path / "model")
    for copy in arcsweep.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert cut(copy.tokeniser, TEXT) == cut(model.tokeniser, TEXT)
        assert copy.tokeniser.adviser.encoder is copy.parser.encoder


def test_an_ensemble_lends_its_first_encoder(model):
    assert encoder_of(EnsembleParser.of([model.parser, model.parser])) is model.parser.encoder


def test_an_adviser_is_not_saved_without_its_encoder(model, exported, tmp_path):
    other = replace(arcsweep.load(exported / "compact"), tokeniser=model.tokeniser)
    with pytest.raises(InputError, match="advised by the encoder of another parser"):
        other.save(tmp_path / "model")


def test_spacy_saves_a_tokenizer_with_its_adviser(model, tmp_path):
    spacy = pytest.importorskip("spacy")
    from arcsweep.pipeline.spacy_pipe import Tokenizer as SpacyTokenizer

    model.save(tmp_path / "model")
    vocab = spacy.vocab.Vocab()
    saved = SpacyTokenizer(vocab, str(tmp_path / "model")).to_bytes()
    restored = SpacyTokenizer(vocab, str(tmp_path / "gone")).from_bytes(saved)
    assert cut(restored.held, TEXT) == cut(model.tokeniser, TEXT)
