"""The kinds of dataset, and the one flat record that stores them all."""

import pytest

from trainables.dataset import (
    FreshDataset,
    PretrainedEncoder,
    Subset,
    Taught,
    TaughtDataset,
    TunedDataset,
    UntouchedDataset,
    VectorTable,
    dataset_record,
    read_dataset,
    with_encoder,
    with_related,
)
from trainables.parser import FitParser

PLAIN = {"trees": {}, "vectors": "none", "encoder": None, "tagger": None, "parent": None, "also": None, "fold": None}
TAUGHT = Taught(teacher="key")


@pytest.mark.parametrize(
    ("dataset", "changes"),
    [
        (FreshDataset(), {}),
        (FreshDataset(words=VectorTable(name="glove"), tagger=0, fold=0), {"vectors": "glove", "tagger": 0, "fold": 0}),
        (FreshDataset(trees=Subset(sentences=5), also=0.5), {"trees": {"sentences": 5, "subset": 0}, "also": 0.5}),
        (
            TaughtDataset(trees=TAUGHT, words=PretrainedEncoder(name="bert")),
            {"trees": {"teacher": "key"}, "encoder": "bert"},
        ),
        (TunedDataset(also=0.1), {"vectors": "parent", "parent": "tuned", "also": 0.1}),
        (UntouchedDataset(fold=2), {"vectors": "parent", "parent": "untouched", "fold": 2}),
    ],
)
def test_a_job_stores_each_kind_with_the_same_keys_and_reads_it_back(dataset, changes):
    job = FitParser(system="mst", family="mst", dataset=dataset, data="d", config={}, seed=0)
    stored = job.model_dump(mode="json")
    assert list(stored["dataset"].items()) == list((PLAIN | changes).items())
    assert dataset_record(dataset) == stored["dataset"]
    assert FitParser.model_validate(stored) == job


@pytest.mark.parametrize(
    "build",
    [
        lambda: FreshDataset(trees=TAUGHT),
        lambda: TunedDataset(trees=Subset(sentences=5)),
        lambda: with_related(TaughtDataset(trees=TAUGHT), 0.5),
        lambda: with_related(UntouchedDataset(), 0.5),
        lambda: with_encoder(TunedDataset(), "bert"),
        lambda: read_dataset(PLAIN | {"vectors": "glove", "encoder": "bert"}),
        lambda: read_dataset(PLAIN | {"parent": "tuned"}),
    ],
)
def test_no_invalid_mix_can_be_built(build):
    with pytest.raises(ValueError, match=r"validation error|no kind of dataset"):
        build()
