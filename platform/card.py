"""The model card that `models export` writes, in Markdown."""

import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath
from textwrap import indent

from arcsweep.corpora.licences import NOT_STATED, terms_of, verdict
from arcsweep.corpora.names import language_in
from arcsweep.corpora.published import CORPORA
from arcsweep.evaluation.metrics import DEFINITIONS, title_of, with_attachment
from arcsweep.family import ENSEMBLE
from arcsweep.model.manifest import Manifest, encoder_name
from arcsweep.nn.stored_encoders import ENCODER_FOLDER, GRAPH_FILE
from arcsweep.results.sweep import teacher_in_words
from arcsweep.results.tables import Table, escape_markdown
from dashboards.names import list_in_words, model_in_words
from platform.store.score_text import SPLIT_NAMES, score_with_margin
from search_spaces.catalogue import catalogue

CARD_FILE = "MODEL_CARD.md"
_METRIC_TITLES = {metric: title_of(metric) for metric in with_attachment(*DEFINITIONS)} | {"feats": "Features"}
_COLUMN_TITLES = {"upos": "UPOS", "xpos": "XPOS", "lemmas": "lemmas", "feats": "features"}


def model_card(manifest: Manifest, version: int, folder: str, words_per_second: float | None) -> str:
    """Return the text of a model's card. Names in it come from users' files, so all are escaped.

    Args:
        manifest: The model's manifest.
        version: The model's number in the registry.
        folder: The name of the exported folder.
        words_per_second: The speed that its sweep measured, if that is known.
    """
    blocks = [
        f"# {escape_markdown(manifest.corpus)}.{escape_markdown(manifest.domain)}, version {version}",
        *_summary(manifest),
        "## Loading it",
        *_loading(manifest, folder),
        "## Data",
        "\n".join(f"- {fact}" for fact in _data_facts(manifest)),
        "## Licences",
        *_licences(manifest),
        "## Scores",
        *_scores(manifest),
        "## Speed",
        _speed(words_per_second),
    ]
    return "\n\n".join(blocks) + "\n"


def _summary(manifest: Manifest) -> Iterator[str]:
    if manifest.synthetic:
        yield "**This model was trained on synthetic data. It knows no real language, and its scores mean nothing.**"
    terms = verdict(manifest.licences.values())
    kind = (
        "An ensemble of dependency parsers" if manifest.family == ENSEMBLE else f"A {manifest.family} dependency parser"
    )
    yield f"{escape_markdown(kind)}, trained with Arcsweep. {terms}"
    facts = {
        "Language": _language(manifest) or "Not recorded",
        "Domain": manifest.domain,
        "Parser": model_in_words({"system": manifest.family} | manifest.config, catalogue()),
        "Members": _members(manifest),
        "Pretrained encoder": encoder_name(manifest.config),
        "Predicts": _predicted_columns(manifest),
    }
    yield "\n".join(f"- {name}: {escape_markdown(value)}" for name, value in facts.items() if value)


def _language(manifest: Manifest) -> str:
    """Return the code of the model's language. If it records none, the name of its corpus may tell."""
    if manifest.language:
        return manifest.language
    return "en" if manifest.corpus in CORPORA else language_in(manifest.corpus)


def _members(manifest: Manifest) -> str:
    """Say how many members of each kind an ensemble has. For any other model this is empty."""
    kinds = Counter(model_in_words(member, catalogue()) for member in manifest.config.get("members", []))
    return "; ".join(f"{count} × {kind}" for kind, count in kinds.items())


def _predicted_columns(manifest: Manifest) -> str:
    filled = {column for columns in manifest.parts.values() for column in columns} or {"upos", "xpos"}
    titles = [title for column, title in _COLUMN_TITLES.items() if column in filled]
    return ", ".join(["Sentences", "words", *titles, "heads and labels"])


def _loading(manifest: Manifest, folder: str) -> Iterator[str]:
    path = f"./{folder}"
    package = "./runtime"
    if encoder_name(manifest.config):
        folders = {path.parent for path in map(PurePosixPath, manifest.files) if path.parent.name == ENCODER_FOLDER}
        is_packed = folders and all(f"{folder}/{GRAPH_FILE}" in manifest.files for folder in folders)
        package = '"./runtime[encoder]"' if is_packed else '"./runtime[torch]"'
    yield f"In a clone of Arcsweep's repository, `pip install {package}` installs what it needs."
    yield "Then, from the folder that holds this one:"
    yield _code_block(f'import arcsweep\n\nmodel = arcsweep.load({path!r})\ntrees = model.parse_text("Your text.")')
    yield "Or from a shell:"
    yield _code_block(f'echo "Your text." | arcsweep parse --model {shlex.quote(path)} --input text')


def _code_block(code: str) -> str:
    return indent(code, "    ")


def _data_facts(manifest: Manifest) -> Iterator[str]:
    config = manifest.config
    sentences = f"{config['sentences']:,} sentences" if "sentences" in config else "the training sentences"
    yield f"It learnt from {sentences}, in a sweep of the corpus {escape_markdown(manifest.corpus)}."
    if model_labelled := config.get("model_labelled"):
        teacher = escape_markdown(teacher_in_words(model_labelled))
        yield f"{model_labelled['sentences']:,} of those have model-labelled trees, by {teacher}."
    if config.get("also"):
        yield "Some of those are from related treebanks."
    if manifest.parent:
        yield f"It started from a model of the corpus {escape_markdown(manifest.parent['corpus'])}."
    if lenders := config.get("lenders"):
        yield f"It started from a model that had learnt from {escape_markdown(list_in_words(lenders))}."
    yield "Its folder holds words from that data, so share it only where those may be seen."
    yield "`manifest.json` has its settings, and the hashes of its data."


def _licences(manifest: Manifest) -> Iterator[str]:
    rows = [[source, licence, terms_of(licence).meaning] for source, licence in manifest.licences.items()]
    yield Table(["Source", "Licence", "In plain words"], rows).markdown() if rows else "None were recorded."
    if "lenders" in manifest.config and NOT_STATED in manifest.licences.values():
        yield (
            "A corpus that states no licence may borrow from open treebanks, and its model then takes on their terms. "
            "A sweep with `--borrow none` makes a model without them."
        )
    yield (
        "This is a summary, and no legal advice. It assumes that the terms of the data pass to a model trained on it. "
        "Arcsweep itself is under the MIT licence."
    )


def _scores(manifest: Manifest) -> Iterator[str]:
    yield " ".join(_notes_on_scores(manifest))
    yield _score_table(manifest).markdown()
    if from_raw_text := manifest.scores.get("conll18"):
        yield "From the test set's raw text, these are its F1 scores by the CoNLL 2018 convention."
        row = [f"{score:.2f}" for score in from_raw_text.values()]
        yield Table(list(from_raw_text), [row]).markdown()


def _notes_on_scores(manifest: Manifest) -> Iterator[str]:
    tags = "gold" if manifest.config.get("gold_tags") else "predicted"
    yield f"These are percentages for the domain {escape_markdown(manifest.domain)}, with gold tokens and {tags} tags."
    yield "UAS and LAS leave out punctuation."
    if manifest.margins:
        yield "± is a 95% interval."
    if "folds" in manifest.config:
        yield f"Dev is by {manifest.config['folds']}-fold cross-validation."
    yield "The model was chosen on dev, so that score is optimistic."
    if "test" not in manifest.scores:
        yield "It was not scored on a test set."


def _score_table(manifest: Manifest) -> Table:
    """Return the scores with gold tokens: a row for each split, and a column for each metric that any split has."""
    splits = [split for split in SPLIT_NAMES if split in manifest.scores]
    metrics = [metric for metric in _METRIC_TITLES if any(metric in manifest.scores[split] for split in splits)]
    rows = []
    for split in splits:
        margins = manifest.margins.get(split, {})
        sentences = f"{margins['sentences']:,.0f}" if margins else ""
        scores = [score_with_margin(manifest.scores[split], margins, metric) for metric in metrics]
        rows.append([SPLIT_NAMES[split], sentences, *scores])
    return Table(["Set", "Sentences", *(_METRIC_TITLES[metric] for metric in metrics)], rows)


def _speed(words_per_second: float | None) -> str:
    if not words_per_second:
        return "The sweep's record has no speed for it."
    three_figures = float(f"{words_per_second:.3g}")
    return (
        f"It tagged and parsed {three_figures:,.0f} words a second on one CPU core of the machine that trained it, "
        "in large batches of words that were already split. The first use after installing waits some seconds for "
        "numba to compile."
    )
