"""MLflow's server as `platform.ui` runs it.

MLflow has no option for how its UI opens, so this adds a script to its page. That page's view and the browser's two
settings are no public interface: pyproject.toml pins the release, and tests/platform/store checks them.
"""

from pathlib import Path
from typing import Any

# Left alone, a new browser goes to the pages for generative AI as soon as a link drops `workflowType`, and opens a
# chat panel that pushes a run's description out of sight. A choice that the user makes is kept.
_DEFAULTS = """<script>
localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"';
localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] ??= "true";
</script>"""


def create_app() -> Any:
    """Return MLflow's application, with our defaults in its page. The entry point `mlflow.app` names this function."""
    from mlflow.server import app as flask_app
    from mlflow.server.fastapi_app import app

    page = Path(str(flask_app.static_folder), "index.html").read_text(encoding="utf-8")
    flask_app.view_functions["serve"] = lambda: page.replace("</head>", f"{_DEFAULTS}</head>")
    return app
