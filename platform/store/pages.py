"""Addresses within MLflow's UI, and Markdown in the form that the UI shows well."""

import re
from urllib.parse import quote, urlencode

from arcsweep.results.tables import Table

WINNER = "arcsweep.winner"  # The tag of a trial's run that lists the domains which it won.
HAS_WON = f"tags.`{WINNER}` != ''"  # The search condition for the runs with that tag.
NOTE = "mlflow.note.content"  # The tag that holds a description.
_MARKUP = re.compile(
    r"[\\`*\[\]<>&|~@$#\r\n]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # An underscore is markup unless it lies between two letters or digits.
    r"|:(?=\S)"  # A colon with no space after it may make a link or an emoji.
)


def runs_page(experiment: str, *conditions: str) -> str:
    """Return the address of the list of runs that meet all the search conditions."""
    path = f"experiments/{experiment}/runs"
    if not conditions:
        return _page(path)
    # Sorted by date, MLflow would fold the runs that match away under their parents.
    return _page(path, searchFilter=" and ".join(conditions), orderByKey="tags.`mlflow.runName`")


def run_page(experiment: str, run: str, *within: str) -> str:
    """Return the address of a run, or of a page `within` it."""
    return _page("/".join(["experiments", experiment, "runs", run, *within]))


def models_page() -> str:
    """Return the address of the list of registered models."""
    return _page("models")


def version_link(uri: str) -> str:
    """Return a Markdown link to the version `models:/NAME/NUMBER`."""
    name, number = uri.removeprefix("models:/").split("/")
    return f"[{plain(name)} v{number}]({_page(f'models/{name}/versions/{number}')})"


def plain(text: str) -> str:
    """Return Markdown that MLflow shows as this very text."""
    return _MARKUP.sub(lambda match: f"&#{ord(match[0])};", text)


def padded_markdown(table: Table) -> str:
    """Return a table as Markdown, with the space in its cells and below it that MLflow does not give."""
    return table.markdown(escape=plain, padding="&emsp;") + "\n\n&nbsp;"


def _page(path: str, **query: str) -> str:
    query = {"workflowType": "machine_learning"} | query  # Without it, MLflow shows its pages for generative AI.
    return f"#/{quote(path)}?{urlencode(query, quote_via=quote)}"
