"""The Markdown that MLflow shows as the description of a model version."""

from arcsweep.evaluation.metrics import metrics_in, title_of
from arcsweep.model.manifest import Manifest
from arcsweep.results.tables import Table
from dashboards.names import NO_MAPPING, mapping_name
from platform.store.pages import padded_markdown, plain
from platform.store.registry import BEST_MAPPER, CHAMPION, FASTEST, KEEPS_ARCS
from platform.store.score_text import SPLIT_NAMES, score_with_margin

_ROW_NAMES = SPLIT_NAMES | {"conll18": "Test, from raw text"}
# An alias may move after a version is described, so the description explains them all.
_ALIAS_MEANINGS = {
    CHAMPION: "is the model to ship: the best on dev, unless a faster or simpler one is nearly as good",
    FASTEST: "is the quickest",
    BEST_MAPPER: "is the best of those that give unseen words mapped vectors",
    KEEPS_ARCS: "is the best of those that can parse around given arcs",
}


def version_description(manifest: Manifest, number: str, card: str) -> str:
    """Return a version's description: its `card` of a few sentences, its scores, and the lines that load it."""
    uri = f"models:/{manifest.corpus}.{manifest.domain}/{number}"
    warning = " **Its data are synthetic.**" if manifest.synthetic else ""
    metrics = metrics_in(manifest.margins.get("dev", {}))
    splits = [split for split in _ROW_NAMES if split in manifest.scores]
    rows = [[_ROW_NAMES[split], *_score_cells(manifest, split, metrics)] for split in splits]
    tags = "gold" if manifest.config.get("gold_tags") else "predicted"
    aliases = " ".join(f"`@{alias}` {meaning}." for alias, meaning in _ALIAS_MEANINGS.items())
    return f"""{plain(card)} {_mapper_in_words(manifest)}{warning}

{padded_markdown(Table(["Set", *map(title_of, metrics), "Sentences"], rows))}

Dev and test have gold tokens and {tags} tags. UAS and LAS leave out punctuation. ± is a 95% interval.

Any aliases that it holds now are listed above. {aliases}

```sh
arcsweep parse --model {uri} --input text FILE
arcsweep models export --corpus {manifest.corpus} --domain {manifest.domain} --version {number} --out FOLDER
```

Add `--home` or `--tracking-uri` if this store is not the default one. For Python, set `ARCSWEEP_HOME` to the home, or
`MLFLOW_TRACKING_URI` to this page's address up to the `/#`.

```python
import arcsweep

model = arcsweep.load("{uri}")
trees = model.parse_text("Your text goes here.")
```"""


def _mapper_in_words(manifest: Manifest) -> str:
    method = manifest.config.get("mapper", {}).get("method", NO_MAPPING)
    if method == NO_MAPPING:
        return "It has no mapper."
    return f"For unseen words it uses {mapping_name(method)}."


def _score_cells(manifest: Manifest, split: str, metrics: list[str]) -> list[str]:
    """Return these scores, and the number of sentences. Scores from raw text are named in capitals."""
    scores = {name.lower(): score for name, score in manifest.scores[split].items()}
    margins = manifest.margins.get(split, {})
    sentences = f"{margins['sentences']:,.0f}" if margins else ""
    return [*(score_with_margin(scores, margins, metric) for metric in metrics), sentences]
