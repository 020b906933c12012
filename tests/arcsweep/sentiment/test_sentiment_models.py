from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from arcsweep.annotation.sentence import HEAD
from arcsweep.errors import InputError
from arcsweep.sentiment.batch import TreeBatch
from arcsweep.sentiment.classifier import FILE, SentimentClassifier
from arcsweep.sentiment.config import SentimentConfig
from arcsweep.sentiment.forest import Forest
from arcsweep.sentiment.networks import Bag, TreeLSTM
from arcsweep.sentiment.sample import sample_sentiment
from arcsweep.sentiment.sst import Rated
from arcsweep.sentiment.training import fit
from arcsweep.vectors import Vectors

CPU = torch.device("cpu")
SMALL = {"hidden": 32, "epochs": 15, "batch_size": 32, "learning_rate": 0.03, "dropout": 0, "input_dropout": 0}


def random_heads(rng, size):
    order, heads = rng.permutation(size), [0] * size
    for rank in range(1, size):
        heads[order[rank]] = int(order[rng.integers(rank)]) + 1
    return heads


def recursive_lstm(lstm, inputs, heads):
    """Equations 2 to 8 of Tai et al., a node at a time."""
    w_i, w_o, w_u = lstm.gates_from_word.weight.chunk(3)
    b_i, b_o, b_u = lstm.gates_from_word.bias.chunk(3)
    u_i, u_o, u_u = lstm.gates_from_children.weight.chunk(3)
    w_f, b_f, u_f = lstm.forget_from_word.weight, lstm.forget_from_word.bias, lstm.forget_from_child.weight

    def node(word):
        x, children = inputs[word], [node(child) for child, head in enumerate(heads) if head == word + 1]
        summed = sum((h for h, _ in children), torch.zeros_like(b_f))
        i, o = torch.sigmoid(w_i @ x + u_i @ summed + b_i), torch.sigmoid(w_o @ x + u_o @ summed + b_o)
        u = torch.tanh(w_u @ x + u_u @ summed + b_u)
        c = i * u + sum(torch.sigmoid(w_f @ x + u_f @ h + b_f) * memory for h, memory in children)
        return o * torch.tanh(c), c

    return torch.stack([node(word)[0] for word in range(len(heads))])


def recursive_bag(bag, inputs, heads):
    def below(word):
        return [word, *(low for child, head in enumerate(heads) if head == word + 1 for low in below(child))]

    means = torch.stack([inputs[below(word)].mean(0) for word in range(len(heads))])
    return torch.relu(means @ bag.layer.weight.T + bag.layer.bias)


@pytest.mark.parametrize(("kind", "recursive"), [(TreeLSTM, recursive_lstm), (Bag, recursive_bag)])
@pytest.mark.parametrize("sizes", [[1], [1, 1, 1], [2], [12], [5, 1, 9, 3, 14, 2, 8, 11]])
def test_batched_states_and_gradients_are_the_recursive_ones(kind, recursive, sizes):
    rng = np.random.default_rng(sizes)
    torch.manual_seed(0)
    trees = [random_heads(rng, size) for size in sizes]
    forest = Forest.of([Rated(["w"] * size, {(0, size): 1}) for size in sizes], trees)
    encoder = kind(4, 5).double()
    inputs = torch.randn(sum(sizes), 4, dtype=torch.float64, requires_grad=True)
    chosen = rng.permutation(len(sizes))[:6]
    batch = TreeBatch.of(forest, chosen, CPU)
    assert batch.words[-len(chosen) :].tolist() == np.flatnonzero(forest.heads == 0)[chosen].tolist()
    assert len(set(batch.words)) == sum(sizes[sentence] for sentence in chosen)

    batched = encoder(inputs[batch.words], batch)
    plain = torch.cat([recursive(encoder, *case) for case in zip(inputs.split(sizes), trees, strict=True)])[batch.words]
    torch.testing.assert_close(batched, plain)
    wanted, direction = [inputs, *encoder.parameters()], torch.randn_like(plain)
    torch.testing.assert_close(
        *(torch.autograd.grad(states, wanted, direction, materialize_grads=True) for states in (batched, plain))
    )


@pytest.fixture(scope="module")
def task(sample):
    """The synthetic treebank under its gold trees, and a small Tree-LSTM fitted to it."""
    rated, corpus = sample_sentiment(), sample.corpus
    gold = {"train": corpus.train, "dev": [sentence for part in corpus.dev.values() for sentence in part]}
    train, dev = (Forest.of(rated[name], [[int(w[HEAD]) for w in s.words] for s in gold[name]]) for name in gold)

    def run(seed=0, **settings):
        return list(fit(SentimentConfig(**SMALL | settings), train, dev, sample.vectors, seed))

    return SimpleNamespace(rated=rated, train=train, dev=dev, vectors=sample.vectors, run=run, last=run()[-1])


def test_the_tree_lstm_beats_the_bag(task):
    bag = task.run(model="bag")[-1].metrics["best_dev_accuracy"]
    assert task.last.metrics["best_dev_accuracy"] > bag + 5


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
def test_training_on_cuda_is_as_good_and_gives_a_model_for_a_cpu(task):
    *_, last = fit(SentimentConfig(**SMALL), task.train, task.dev, task.vectors, device="cuda")
    assert 100 * last.best.correct(task.dev).mean() > task.last.metrics["best_dev_accuracy"] - 10


def test_the_binary_task_learns_with_the_papers_optimiser(task):
    settings = {"optimiser": "adagrad", "learning_rate": 0.05, "vector_optimiser": "sgd", "vector_learning_rate": 0.1}
    correct = task.run(classes="binary", schedule="constant", epochs=3, **settings)[-1].best.correct(task.dev)
    assert len(correct) == sum(s.labels[0, len(s.words)] != 2 for s in task.rated["dev"])
    assert correct.mean() > 0.7


def test_each_epoch_holds_the_best_model_so_far(task):
    # Dev's labels are upside down, so learning makes it worse.
    dev = replace(task.dev, labels=4 - task.dev.labels)
    config = SentimentConfig(**SMALL | {"model": "bag", "classes": "binary", "learning_rate": 0.003, "epochs": 4})
    epochs = list(fit(config, task.train, dev, task.vectors))
    accuracies = [epoch.metrics["dev_accuracy"] for epoch in epochs]
    assert [epoch.number for epoch in epochs] == [1, 2, 3, 4]
    assert accuracies[-1] < max(accuracies)
    for epoch in epochs:
        best = max(accuracies[: epoch.number])
        assert 100 * epoch.best.correct(dev).mean() == epoch.metrics["best_dev_accuracy"] == best
        assert epoch.metrics["best_epoch"] == accuracies.index(best) + 1


def test_the_seed_decides_the_fit(task):
    first, again, other = (task.run(seed, epochs=1)[0].metrics for seed in (1, 1, 2))
    assert first == again != other


def test_the_bag_ignores_the_parse_and_the_tree_lstm_does_not(task):
    flat = Forest.of(task.rated["dev"], [[0] + [1] * (len(s.words) - 1) for s in task.rated["dev"]])
    bag = task.run(model="bag", epochs=1)[0].best
    assert bag.predict(flat).tolist() == bag.predict(task.dev).tolist()
    assert (task.last.best.predict(flat) != task.last.best.predict(task.dev)).mean() > 0.2


def test_unseen_words_use_their_pretrained_vectors(task):
    model, seen = task.last.best, set(task.train.forms.values)
    assert not model.network.offsets[0].any()
    assert set(task.dev.forms.values) - seen
    without = replace(model, vectors=task.vectors.restricted(seen))
    assert (without.predict(task.dev) != model.predict(task.dev)).mean() > 0.2
    assert without.predict(task.train).tolist() == model.predict(task.train).tolist()


def test_a_saved_model_predicts_the_same(task, tmp_path):
    task.last.best.save(tmp_path / "model")
    assert [path.name for path in (tmp_path / "model").iterdir()] == [FILE]
    needed = task.vectors.restricted([*task.train.forms.values, *task.dev.forms.values])
    loaded = SentimentClassifier.load(tmp_path / "model", needed)
    assert loaded.config == task.last.best.config
    assert loaded.predict(task.dev).tolist() == task.last.best.predict(task.dev).tolist()


def test_loading_refuses_other_vectors_and_damaged_files(task, tmp_path):
    task.last.best.save(tmp_path)
    with pytest.raises(InputError, match="other word vectors"):
        SentimentClassifier.load(tmp_path, Vectors(task.vectors.keys, -task.vectors.table))
    (tmp_path / FILE).write_bytes((tmp_path / FILE).read_bytes()[:100])
    for folder in (tmp_path, tmp_path / "absent"):
        with pytest.raises(InputError, match="cannot be opened as a sentiment model"):
            SentimentClassifier.load(folder, task.vectors)


def test_fitting_refuses_no_vectors_and_no_sentences(task):
    with pytest.raises(InputError, match="--vectors"):
        next(fit(SentimentConfig(), task.train, task.dev, Vectors.none()))
    neutral = Forest.of([Rated(["so"], {(0, 1): 2})], [[0]])
    with pytest.raises(InputError, match="binary task has no dev sentences"):
        next(fit(SentimentConfig(classes="binary"), task.train, neutral, task.vectors))
