"""Addresses within MLflow's UI, and the Markdown that it shows as the description of a model version."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote, urlencode

from arcsweep.model.manifest import Manifest

WINNER = "arcsweep.winner"  # A tag of a trial's run, with the domains that it won.
HAS_WON = f"tags.`{WINNER}` != ''"
NOTE = "mlflow.note.content"  # The tag that holds a description.
_MARKUP = re.compile(r"[\\`*\[\]<>&|~@$#\r\n]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)")


def _page(path: str, **query: str) -> str:
    """Without that workflow, MLflow shows its pages for generative AI."""
    return f"#/{quote(path)}?{urlencode({'workflowType': 'machine_learning'} | query, quote_via=quote)}"


def runs_page(experiment: str, *conditions: str) -> str:
    """Sorted by date, MLflow would fold the runs that match away under their parents."""
    search = {"searchFilter": " and ".join(conditions), "orderByKey": "tags.`mlflow.runName`"}
    return _page(f"experiments/{experiment}/runs", **search if conditions else {})


def run_page(experiment: str, run: str, *within: str) -> str:
    return _page("/".join(["experiments", experiment, "runs", run, *within]))


def models_page() -> str:
    return _page("models")


def version_link(uri: str) -> str:
    """For `models:/NAME/NUMBER`."""
    name, number = uri.removeprefix("models:/").split("/")
    return f"[{plain(name)} v{number}]({_page(f'models/{name}/versions/{number}')})"


def plain(text: str) -> str:
    """Text that Markdown leaves as it is."""
    return _MARKUP.sub(lambda found: f"&#{ord(found[0])};", text)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """MLflow gives cells no padding."""
    first, *others = (f"| {'&emsp; | '.join(cells)} |" for cells in (headings, *rows))
    return "\n".join([first, "| --- " * len(headings) + "|", *others, "", "&nbsp;"])


def version_description(manifest: Manifest, number: str, card: str) -> str:
    """Its scores, and the lines that load it."""
    uri = f"models:/{manifest.corpus}.{manifest.domain}/{number}"
    names = {
        "dev": "Dev",
        "test": "Test",
        "test_without_overlap": "Test, less the sentences that it learnt from",
        "conll18": "Test, from raw text",
    }
    rows = [[name, *_scores(manifest, split)] for split, name in names.items() if split in manifest.scores]
    tags = "gold" if manifest.config.get("gold_tags") else "predicted"
    return f"""{plain(card)}{" **Its data are synthetic.**" * manifest.synthetic}

{table(["Set", "UAS", "LAS", "Sentences"], rows)}

Dev and test have gold tokens and {tags} tags, and leave out punctuation. ± is a 95% interval.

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


def _scores(manifest: Manifest, split: str) -> list[str]:
    scores, margins = {key.lower(): one for key, one in manifest.scores[split].items()}, manifest.margins.get(split)
    cells = [with_margin(scores, margins or {}, metric) for metric in ("uas", "las")]
    return [*cells, f"{margins['sentences']:,.0f}" if margins else ""]


def with_margin(scores: dict[str, float], margins: dict[str, float], metric: str) -> str:
    return " ± ".join(f"{one[metric]:.2f}" for one in (scores, margins) if metric in one)
