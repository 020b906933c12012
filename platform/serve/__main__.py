"""`python -m platform.serve`: serve every domain's model over HTTP."""

import logging
import signal
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from arcsweep.errors import InputError
from arcsweep.files import expanded
from platform.cli import DEFAULT_HOME, HomeOption, TrackingOption, new_app, reporting
from platform.cluster.connection import local_cores
from platform.serve.catalogue import open_catalogue
from platform.serve.running import check_port, running
from platform.serve.settings import Settings, endpoint, is_loopback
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
        float, typer.Option(min=0, max=1, help="The share of a GPU that each replica parses biaffine models on.")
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
    given = {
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
        "max_replicas": max_replicas or max(min(local_cores(), 4), min_replicas),
    }
    settings = Settings.check(given, "the options")
    if settings.loopback_only and not is_loopback(host):
        raise InputError(
            f"anyone who can reach {host!r} could use this server. "
            "Set ARCSWEEP_TOKEN to a secret that clients must send, or give --no-token."
        )
    if not address:
        _check_this_machine(settings, host, port)
    _check_models(settings)

    def application() -> "Application":
        from platform.cluster.placement import can_place
        from platform.serve.application import build

        if gpus_per_replica and not can_place({"CPU": 1, "GPU": gpus_per_replica}, bool(address), if_unknown=True):
            raise InputError("--gpus-per-replica: no node has a GPU beside a core, and none can be launched.")
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # Ray has just set its own, which drops requests.
        return build(settings)

    with suppress(KeyboardInterrupt), running(application, host, port, address, notice_seconds):
        print(f"Serving at http://{endpoint(host, port)}/ until Ctrl-C. The API is described at /docs.", flush=True)
        while True:
            signal.pause()


def _check_this_machine(settings: Settings, host: str, port: int) -> None:
    check_port(host, port)
    if settings.min_replicas > local_cores():
        raise InputError(f"each replica takes a core, and there are {local_cores()}. Lower --min-replicas.")
    if settings.gpus_per_replica:
        _check_gpus(settings.min_replicas, settings.gpus_per_replica)


def _check_gpus(replicas: int, share: float) -> None:
    """Serve would wait forever for a GPU."""
    import torch

    if replicas > (found := torch.cuda.device_count()) * int(1 / share):
        raise InputError(f"--gpus-per-replica: {replicas} × {share:g} GPUs are needed, and torch finds {found}.")


def _check_models(settings: Settings) -> None:
    """Load them here first, where a failure is one message and not a replica that Serve keeps restarting."""
    catalogue = open_catalogue(settings)
    for alias, served in catalogue.listed():
        name = f"{served.domain}@{alias}" if alias else served.domain
        note = " (synthetic: it is no parser of real text)" if served.is_synthetic else ""
        log.info("%s: %s%s", name, served.version, note)
    for problem in catalogue.problems:
        log.warning("%s", problem)


if __name__ == "__main__":
    app()
