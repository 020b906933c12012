"""The Markdown that MLflow shows as the description of a model version."""

from arcsweep.evaluation.metrics import metrics_in, title_of
from arcsweep.model.manifest import Manifest
from arcsweep.results.tables import Table
from platform.store.pages import padded_markdown, plain
from platform.store.score_text import SPLIT_NAMES, score_with_margin

_ROW_NAMES = SPLIT_NAMES | {"conll18": "Test, from raw text"}


def version_description(manifest: Manifest, number: str, card: str) -> str:
    """Return a version's description: its `card` of a few sentences, its scores, and the lines that load it."""
    uri = f"models:/{manifest.corpus}.{manifest.domain}/{number}"
    warning = " **Its data are synthetic.**" if manifest.synthetic else ""
    metrics = metrics_in(manifest.margins.get("dev", {}))
    splits = [split for split in _ROW_NAMES if split in manifest.scores]
    rows = [[_ROW_NAMES[split], *_score_cells(manifest, split, metrics)] for split in splits]
    tags = "gold" if manifest.config.get("gold_tags") else "predicted"
    return f"""{plain(card)}{warning}

{padded_markdown(Table(["Set", *map(title_of, metrics), "Sentences"], rows))}

Dev and test have gold tokens and {tags} tags. UAS and LAS leave out punctuation. ± is a 95% interval.

```sh
arcsweep parse --model {uri} --input text FILE
arcsweep models export --corpus {manifest.corpus} --domain {manifest.domain} --version {number} --out FOLDER
```

Add `--home` or `--tracking-uri` if this store is not the default one. In Python:

```python
import mlflow

mlflow.set_tracking_uri("http://127.0.0.1:5000")  # Where this page is served.
model = mlflow.pyfunc.load_model("{uri}")
trees = model.predict([["Your", "words", "here", "."]])
```"""


def _score_cells(manifest: Manifest, split: str, metrics: list[str]) -> list[str]:
    """Return these scores, and the number of sentences. Scores from raw text are named in capitals."""
    scores = {name.lower(): score for name, score in manifest.scores[split].items()}
    margins = manifest.margins.get(split, {})
    sentences = f"{margins['sentences']:,.0f}" if margins else ""
    return [*(score_with_margin(scores, margins, metric) for metric in metrics), sentences]
