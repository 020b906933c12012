"""The parsing server's settings, and its fixed limits. A *replica* is one of the Ray Serve processes that answer."""

import os
import re
from ipaddress import IPv6Address, ip_address
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from arcsweep.config import Config
from platform.cli import DEFAULT_HOME

MAX_REQUEST_BYTES = 4 * 2**20
MAX_NAME_LENGTH = 255  # The most characters that a request may give for a domain, an alias or a label.

MAX_ONGOING_REQUESTS = 96  # How many requests a replica works on at once.
MAX_QUEUED_REQUESTS = 256  # How many requests that have arrived whole may wait in a replica for their turn.

# This, not MAX_ONGOING_REQUESTS, is given to Ray Serve as `max_ongoing_requests`. Serve counts a request from its first
# byte, and cannot tell a health probe or a stalled upload from work. So its limit is set too high to be reached, and
# the replica enforces the two above itself.
MAX_OPEN_REQUESTS = 4096

MAX_UPLOADS = MAX_OPEN_REQUESTS // 2  # How many bodies a replica reads at once.
MAX_UPLOAD_BYTES = 256 * 2**20  # How much a replica may hold of bodies that are still arriving.
MIN_BYTES_A_SECOND = 1_000  # The slowest rate at which a body may arrive.
MAX_SILENT_SECONDS = 20  # How long a body may pause, and how far it may fall behind the slowest rate.

# The most bytes of ongoing and queued requests in a replica. A reply needs far more memory than its request.
MAX_HELD_BYTES = 16 * 2**20
SMALL_REQUEST_BYTES = 64 * 2**10  # A request of up to this size is exempt from MAX_HELD_BYTES.
# The share of MAX_ONGOING_REQUESTS and MAX_HELD_BYTES that models with a pretrained encoder may fill, if the replica
# has faster models too.
ENCODER_SHARE = 3 / 4

DEFAULT_MAX_REPLICAS = 4
STOP_SECONDS = 60  # How long the requests under way get to finish when the server stops.
RETRY_SOON = {"Retry-After": "1"}  # The headers of a reply with status 503.

# A CORS origin: `*`, or a scheme and a host with any port, but no path.
_ORIGIN = re.compile(r"\*|[\w+.-]+://[^\s/*,?#]+/?")


class ServerSettings(Config):
    """The `args` of a Serve config. They mean what the flags of `python -m platform.serve` mean."""

    models: list[Path] = []
    corpus: str | list[str] | None = None
    alias: str | Annotated[list[str], Field(min_length=1)] = "champion"
    home: Path = DEFAULT_HOME
    tracking_uri: str | None = Field(default_factory=lambda: os.environ.get("MLFLOW_TRACKING_URI"))
    poll_seconds: float = Field(default=5, gt=0)
    min_replicas: int = Field(default=1, ge=1)
    max_replicas: int = Field(default=DEFAULT_MAX_REPLICAS, ge=1)
    idle_seconds: float = Field(default=120, ge=0)
    gpus_per_replica: float = Field(default=0, ge=0, le=1)
    token: SecretStr = Field(default_factory=lambda: SecretStr(os.environ.get("ARCSWEEP_TOKEN", "").strip()))
    no_token: bool = False
    allow_origins: list[str] = []

    @property
    def loopback_only(self) -> bool:
        """Whether only this machine may connect. That is so unless there is a token, or `no_token` waives it."""
        return not (self.token or self.no_token)

    @property
    def corpora(self) -> list[str]:
        """The corpora to serve, the default first. With none, and no model folders, every real corpus is served."""
        return _distinct([] if self.corpus is None else self.corpus)

    @property
    def aliases(self) -> list[str]:
        """The aliases to serve. The first answers the requests that name none."""
        return _distinct(self.alias)

    @field_validator("allow_origins")
    @classmethod
    def _check_origins(cls, origins: list[str]) -> list[str]:
        """Spell the origins as a browser sends them, since any other spelling would never match."""
        for origin in origins:
            if not _ORIGIN.fullmatch(origin):
                raise ValueError(f"{origin!r} is not an origin. Give one such as https://example.org, or *")
        return [origin.lower().removesuffix("/") for origin in origins]

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.models and self.corpora:
            raise ValueError("name either corpora in the registry or model folders")
        if self.min_replicas > self.max_replicas:
            raise ValueError(f"at least {self.min_replicas} replicas cannot be at most {self.max_replicas}")
        if self.token and self.no_token:
            raise ValueError("there is a token, and --no-token says that there is none. Drop it, or ARCSWEEP_TOKEN")
        return self


def is_loopback(host: str) -> bool:
    """Return whether only this machine can reach a host. The only name that counts is `localhost`."""
    try:
        address = ip_address(host)
    except ValueError:
        return host.lower() == "localhost"
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        return address.ipv4_mapped.is_loopback
    return address.is_loopback


def endpoint(host: str, port: int) -> str:
    """Return `HOST:PORT`, with brackets around an IPv6 address."""
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _distinct(names: str | list[str]) -> list[str]:
    """Return one name or several as a list without repeats."""
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))
