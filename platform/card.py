"""The model card that `models export` writes, in Markdown."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from textwrap import indent

from arcsweep.corpora.licences import terms_of, verdict
from arcsweep.corpora.names import language_in
from arcsweep.corpora.published import CORPORA
from arcsweep.model.manifest import Manifest
from arcsweep.results.sweep import teacher_in_words
from dashboards.names import model_in_words
from platform.store.score_text import SPLIT_NAMES, score_with_margin
from search_spaces.catalogue import catalogue

CARD_FILE = "MODEL_CARD.md"
_METRICS = {"uas": "UAS", "las": "LAS", "lemmas": "Lemmas", "feats": "Features"}
_COLUMNS = {"upos": "UPOS", "xpos": "XPOS", "lemmas": "lemmas", "feats": "features"}
_MARKUP = re.compile(r"[\\`*_\[\]<>|&#~$]")


def model_card(manifest: Manifest, version: int, folder: str, words_per_second: float | None) -> str:
    """`folder` is the name of the exported folder. The manifest may be of any format."""
    blocks = [
        f"# {_text(manifest.corpus)}.{_text(manifest.domain)}, version {version}",
        *_summary(manifest),
        "## Loading it",
        *_loading(manifest, folder),
        "## Data",
        "\n".join(f"- {fact}" for fact in _data(manifest)),
        "## Licences",
        *_licences(manifest),
        "## Scores",
        *_scores(manifest),
        "## Speed",
        _speed(words_per_second),
    ]
    return "\n\n".join(blocks) + "\n"


def _text(value: object) -> str:
    """Names come from users' files, and must not become markup."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(value).split()))


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _encoder(manifest: Manifest) -> str | None:
    found: str | None = manifest.config.get("parser", {}).get("encoder")
    return found


def _summary(manifest: Manifest) -> Iterator[str]:
    if manifest.synthetic:
        yield "**This model was trained on synthetic data. It knows no real language, and its scores mean nothing.**"
    filled = {column for columns in manifest.parts.values() for column in columns} or {"upos", "xpos"}
    predicted = ["words", *(name for column, name in _COLUMNS.items() if column in filled)]
    language = manifest.language or ("en" if manifest.corpus in CORPORA else language_in(manifest.corpus))
    facts = {
        "Language": language or "Not recorded",
        "Domain": manifest.domain,
        "Parser": model_in_words({"system": manifest.family} | manifest.config, catalogue()),
        "Pretrained encoder": _encoder(manifest),
        "Predicts": f"Sentences, {', '.join(predicted)}, heads and labels",
    }
    terms = verdict(manifest.licences.values())
    yield f"A {_text(manifest.family)} dependency parser, trained with Arcsweep. {terms}"
    yield "\n".join(f"- {name}: {_text(value)}" for name, value in facts.items() if value)


def _loading(manifest: Manifest, folder: str) -> Iterator[str]:
    path, package = f"./{folder}", '"./runtime[encoder]"' if _encoder(manifest) else "./runtime"
    yield f"In a clone of Arcsweep's repository, `pip install {package}` installs what it needs."
    yield "Then, from the folder that holds this one:"
    yield indent(f'import arcsweep\n\nmodel = arcsweep.load({path!r})\ntrees = model.parse_text("Your text.")', "    ")
    yield "Or from a shell:"
    yield indent(f'echo "Your text." | arcsweep parse --model {shlex.quote(path)} --input text', "    ")


def _data(manifest: Manifest) -> Iterator[str]:
    config, added = manifest.config, manifest.config.get("model_labelled")
    count = f"{config['sentences']:,} sentences" if "sentences" in config else "the training sentences"
    yield f"It learnt from {count}, in a sweep of the corpus {_text(manifest.corpus)}."
    if added:
        yield f"{added['sentences']:,} of those have model-labelled trees, by {_text(teacher_in_words(added))}."
    if config.get("also"):
        yield "Some of those are from related treebanks."
    if manifest.parent:
        yield f"It started from a model of the corpus {_text(manifest.parent['corpus'])}."
    yield "Its folder holds words from that data, so share it only where those may be seen."
    yield "`manifest.json` has its settings, and the hashes of its data."


def _licences(manifest: Manifest) -> Iterator[str]:
    rows = [[_text(source), _text(name), terms_of(name).meaning] for source, name in manifest.licences.items()]
    yield _table(["Source", "Licence", "In plain words"], rows) if rows else "None were recorded."
    yield (
        "This is a summary, and no legal advice. It assumes that the terms of the data pass to a model trained on it. "
        "Arcsweep itself is under the MIT licence."
    )


def _scores(manifest: Manifest) -> Iterator[str]:
    splits = {split: manifest.scores[split] for split in SPLIT_NAMES if split in manifest.scores}
    metrics = [metric for metric in _METRICS if any(metric in scores for scores in splits.values())]
    rows = []
    for split, scores in splits.items():
        margins = manifest.margins.get(split, {})
        cells = [score_with_margin(scores, margins, metric) for metric in metrics]
        rows.append([SPLIT_NAMES[split], f"{margins['sentences']:,.0f}" if margins else "", *cells])
    notes = [
        f"These are percentages for the domain {_text(manifest.domain)}, with gold tokens and "
        f"{'gold' if manifest.config.get('gold_tags') else 'predicted'} tags. UAS and LAS leave out punctuation.",
        "± is a 95% interval." * bool(manifest.margins),
        f"Dev is by {manifest.config.get('folds')}-fold cross-validation." * ("folds" in manifest.config),
        "The model was chosen on dev, so that score is optimistic.",
        "It was not scored on a test set." * ("test" not in splits),
    ]
    yield " ".join(filter(None, notes))
    yield _table(["Set", "Sentences", *map(_METRICS.__getitem__, metrics)], rows)
    if raw := manifest.scores.get("conll18"):
        yield "From the test set's raw text, these are its F1 scores by the CoNLL 2018 convention."
        yield _table(list(map(_text, raw)), [[f"{score:.2f}" for score in raw.values()]])


def _speed(words_per_second: float | None) -> str:
    if not words_per_second:
        return "The sweep's record has no speed for it."
    return (
        f"It tagged and parsed {float(f'{words_per_second:.3g}'):,.0f} words a second on one CPU core of the machine "
        "that trained it, in large batches of words that were already split. The first use after installing waits some "
        "seconds for numba to compile."
    )
