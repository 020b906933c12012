"""`python -m platform.ui`: the MLflow UI on the store that sweeps write to."""

import os
import socket
import sys
from typing import Annotated

import typer

from arcsweep.errors import InputError
from platform.cli import DEFAULT_HOME, HomeOption, TrackingOption, new_app, reporting
from platform.store.home import Home

HOST = "127.0.0.1"

app = new_app()


@app.command()
@reporting
def ui(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on loopback.")] = 5000,
    home: HomeOption = DEFAULT_HOME,
    tracking_uri: TrackingOption = None,
) -> None:
    """Serve the MLflow UI until Ctrl-C."""
    from platform.store.pages import HAS_WON, models_page, runs_page
    from platform.store.tracking import open_store, store_uri  # MLflow loads slowly.

    place = Home.at(home)
    _, experiment = open_store(place, tracking_uri)
    uri = store_uri(place, tracking_uri)
    remote = uri.startswith("http")
    if not remote:
        try:
            socket.create_server((HOST, port)).close()
        except OSError as error:
            raise InputError(
                f"port {port} cannot be used: {os.strerror(error.errno or 0)}. Pick another with --port."
            ) from None
    address = uri.rstrip("/") if remote else f"http://{HOST}:{port}"
    pages = {"Sweeps": runs_page(experiment), "Winners": runs_page(experiment, HAS_WON), "Models": models_page()}
    print("\n".join(f"{name}: {address}/{page}" for name, page in pages.items()), flush=True)
    if not remote:
        options = ["--backend-store-uri", uri, "--host", HOST, "--port", str(port), "--workers", "1"]
        options += ["--artifacts-destination", str(place.artifacts), "--app-name", "arcsweep"]
        environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        os.execve(sys.executable, [sys.executable, "-m", "mlflow", "server", *options], environment)


if __name__ == "__main__":
    app()
