"""How fine-tuning and related treebanks draw on a time budget."""

from operator import itemgetter

from platform.sweep.engine.folds import Folds
from platform.sweep.experiments.fine_tuning import FineTuning
from tests.platform.sweep.search.simulated import recorded, simulate


def test_fine_tuning_tries_each_rate_and_then_the_parents_weights_at_the_highest(plan, exported):
    machine = simulate(plan(task="compact", parent=str(exported / "compact"), time_budget="5m"))
    tuned = [result.job.config for result in machine.results if result.job.dataset.parent == "tuned"]
    tried = sorted((round(config["learning_rate"] / 0.012, 2), config["parent_share"]) for config in tuned)
    assert tried == [(0.03, 0), (0.1, 0), (0.3, 0), (0.3, 0.25), (0.3, 0.5)]
    assert 0.85 * machine.end < machine.now < 1.03 * machine.end


def test_a_short_budget_fine_tunes_at_the_highest_rate_and_a_longer_one_does_it_again(
    plan, exported, tmp_path, monkeypatch, caplog
):
    def tuned_epochs(journal):
        """The most epochs at each rate, without the parent's weights."""
        configs = [result.job.config for result in journal.latest.values() if result.job.dataset.parent == "tuned"]
        plain = sorted((config for config in configs if not config["parent_share"]), key=itemgetter("epochs"))
        return {round(config["learning_rate"] / 0.012, 2): config["epochs"] for config in plain}

    small_configs = FineTuning._configs
    large = {"epochs": 60, "lstm": 192, "layers": 2}
    monkeypatch.setattr(FineTuning, "_configs", lambda tuning: [config | large for config in small_configs(tuning)])
    monkeypatch.setattr(Folds, "_pooled_figures", lambda folds, parts: {})
    first = plan(task="compact", parent=str(exported / "compact"), time_budget="3m", dev=None, name="mine")
    simulate(first, journal=(journal := recorded(first, tmp_path)))
    assert list(tuned_epochs(journal)) == [0.3]
    assert "were left out of fine-tuning" in caplog.text

    simulate(plan(resume="mine", time_budget="30m"), journal=journal)
    epochs = tuned_epochs(journal)
    assert epochs[0.3] == epochs[0.1] == epochs[0.03] > 30


def test_the_time_that_a_related_treebank_leaves_is_searched_in(plan, sample, write_treebank, tmp_path):
    related = write_treebank(tmp_path / "related", sample.corpus.dev["reviews"] + sample.corpus.dev["answers"])
    machine = simulate(plan(task="compact", time_budget="10m", also=[str(related)]))
    assert 0.88 * machine.end < machine.now < 1.03 * machine.end
    borrowing = [result.job for result in machine.results if result.job.dataset.also and result.job.stage == "parser"]
    distinct = {(job.dataset.also, job.config["learning_rate"], job.config["lstm"]) for job in borrowing}
    assert len(distinct) == len(borrowing) > 0
