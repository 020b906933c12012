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
    from platform.store.tracking import open_store, store_uri  # MLflow loads slowly.

    home_folder = Home.at(home)
    _, experiment = open_store(home_folder, tracking_uri)
    uri = store_uri(home_folder, tracking_uri)
    if uri.startswith("http"):  # An MLflow server has a UI of its own.
        _print_pages(uri.rstrip("/"), experiment)
        return
    _check_port(port)
    _print_pages(f"http://{HOST}:{port}", experiment)
    _become_mlflow_server(uri, home_folder, port)


def _check_port(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(f"port {port} cannot be used: {cause}. Pick another with --port.") from None


def _print_pages(address: str, experiment: str) -> None:
    """Print the addresses of the pages to start from."""
    from platform.store.pages import HAS_WON, models_page, runs_page

    pages = {"Sweeps": runs_page(experiment), "Winners": runs_page(experiment, HAS_WON), "Models": models_page()}
    print("\n".join(f"{name}: {address}/{page}" for name, page in pages.items()), flush=True)


def _become_mlflow_server(uri: str, home: Home, port: int) -> None:
    """Replace this process with `mlflow server`, so that Ctrl-C reaches that directly."""
    command = [sys.executable, "-m", "mlflow", "server", "--app-name", "arcsweep", "--workers", "1"]
    command += ["--backend-store-uri", uri, "--artifacts-destination", str(home.artifacts)]
    command += ["--host", HOST, "--port", str(port)]
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    os.execve(sys.executable, command, environment)


if __name__ == "__main__":
    app()
