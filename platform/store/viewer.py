"""MLflow's server as `platform.ui` runs it. pyproject.toml pins the release whose settings these are."""

from pathlib import Path
from typing import Any

# Left alone, a new browser goes to the pages for generative AI as soon as a link drops `workflowType`, and opens a
# chat panel that pushes a run's description out of sight. A choice that the user makes is kept.
_DEFAULTS = """<script>
localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"';
localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] ??= "true";
</script>"""


def create_app() -> Any:
    from mlflow.server import app as pages
    from mlflow.server.fastapi_app import app

    index = Path(str(pages.static_folder), "index.html").read_text(encoding="utf-8")
    pages.view_functions["serve"] = lambda: index.replace("</head>", f"{_DEFAULTS}</head>")
    return app
