"""`python -m platform.serve`: serve every domain's model over HTTP."""

import logging
import signal
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from arcsweep.errors import InputError
from arcsweep.files.paths import expanded
from platform.cli import DEFAULT_HOME, HomeOption, TrackingOption, new_app, reporting
from platform.cluster.connection import local_cores
from platform.serve.catalogue import open_catalogue
from platform.serve.running import check_port, running
from platform.serve.settings import DEFAULT_MAX_REPLICAS, ServerSettings, endpoint, is_loopback
from platform.store.home import Home

if TYPE_CHECKING:
    from ray.serve import Application

log = logging.getLogger("platform.serve")
app = new_app()


@app.command()
@reporting
def serve(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The HTTP port.")] = 8000,
    host: Annotated[
        str, typer.Option(help="The address to listen on. 0.0.0.0 is every interface. Beyond loopback, set a token.")
    ] = "127.0.0.1",
    no_token: Annotated[
        bool, typer.Option("--no-token", help="Let anyone who can reach --host use the server, with no token.")
    ] = False,
    corpus: Annotated[
        list[str] | None,
        typer.Option(help="A corpus to serve. Repeatable: the first is the default. Default: every real corpus."),
    ] = None,
    alias: Annotated[
        list[str] | None,
        typer.Option(help="`champion`, the default, or such as `fastest`. Repeatable: requests can then choose."),
    ] = None,
    model: Annotated[
        list[Path] | None,
        typer.Option(help="A model folder, in place of the registry. Repeatable, for other domains or to compare."),
    ] = None,
    min_replicas: Annotated[int, typer.Option(min=1, help="Each replica takes a core.")] = 1,
    max_replicas: Annotated[
        int | None, typer.Option(min=1, help="Default: this machine's cores, up to 4, or --min-replicas if more.")
    ] = None,
    idle_seconds: Annotated[float, typer.Option(min=0, help="How long a spare replica is kept.")] = 120,
    poll_seconds: Annotated[float, typer.Option(min=0.1, help="How often to look for an alias that moved.")] = 5,
    address: Annotated[str | None, typer.Option(envvar="RAY_ADDRESS", help="A Ray cluster to serve on.")] = None,
    home: HomeOption = DEFAULT_HOME,
    tracking_uri: TrackingOption = None,
    gpus_per_replica: Annotated[
        float, typer.Option(min=0, max=1, help="Each replica's share of a GPU, for the models that can parse on one.")
    ] = 0,
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(help="A site whose pages may call the server, such as https://example.org, or *. Repeatable."),
    ] = None,
    notice_seconds: Annotated[
        float,
        typer.Option(min=0, max=3600, help="How long requests are still served once /ready fails, on the way out."),
    ] = 1,
) -> None:
    """Serve each domain's model until Ctrl-C, following its alias. ARCSWEEP_TOKEN turns on a bearer token."""
    if model and corpus:
        raise InputError("--model names the models themselves. Leave out --corpus.")
    options = {
        "models": [expanded(folder).resolve() for folder in model or []],
        "corpus": corpus,
        "alias": alias or "champion",
        "home": Home.at(home).root,
        "tracking_uri": tracking_uri,
        "poll_seconds": poll_seconds,
        "idle_seconds": idle_seconds,
        "gpus_per_replica": gpus_per_replica,
        "no_token": no_token,
        "allow_origins": allow_origin or [],
        "min_replicas": min_replicas,
        "max_replicas": max_replicas or max(min(local_cores(), DEFAULT_MAX_REPLICAS), min_replicas),
    }
    settings = ServerSettings.check(options, "the options")
    _check_host(settings, host)
    if not address:
        check_port(host, port)
        _check_local_resources(settings)
    _check_models(settings)

    build = partial(_build_application, settings, joined=bool(address))
    with suppress(KeyboardInterrupt), running(build, host, port, address, notice_seconds):
        print(f"Serving at http://{endpoint(host, port)}/ until Ctrl-C. The API is described at /docs.", flush=True)
        while True:
            signal.pause()


def _check_host(settings: ServerSettings, host: str) -> None:
    if settings.loopback_only and not is_loopback(host):
        raise InputError(
            f"anyone who can reach {host!r} could use this server. "
            "Set ARCSWEEP_TOKEN to a secret that clients must send, or give --no-token."
        )


def _check_local_resources(settings: ServerSettings) -> None:
    """Refuse more replicas than this machine has cores or GPUs for, as Serve would wait for those forever."""
    replicas = settings.min_replicas
    if replicas > local_cores():
        raise InputError(f"each replica takes a core, and there are {local_cores()}. Lower --min-replicas.")
    if share := settings.gpus_per_replica:
        import torch

        gpus = torch.cuda.device_count()
        if replicas > gpus * int(1 / share):
            raise InputError(f"--gpus-per-replica: {replicas} × {share:g} GPUs are needed, and torch finds {gpus}.")


def _check_models(settings: ServerSettings) -> None:
    """Load and list the models. A failure here is one message, and not a replica that Serve keeps restarting."""
    catalogue = open_catalogue(settings)
    for alias, served in catalogue.listed():
        name = f"{served.domain}@{alias}" if alias else served.domain
        note = " (synthetic: it is no parser of real text)" if served.is_synthetic else ""
        log.info("%s: %s%s", name, served.version, note)
    for problem in catalogue.problems:
        log.warning("%s", problem)


def _build_application(settings: ServerSettings, joined: bool) -> "Application":
    """Build the Serve application. Ray must be connected by now."""
    from platform.cluster.placement import can_place
    from platform.serve.application import build

    share = settings.gpus_per_replica
    if share and not can_place({"CPU": 1, "GPU": share}, joined, if_unknown=True):
        raise InputError("--gpus-per-replica: no node has a GPU beside a core, and none can be launched.")
    # Ray has just set its own handler, which would drop the requests under way.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    return build(settings)


if __name__ == "__main__":
    app()
