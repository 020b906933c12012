"""What a server is told, and the limits that it keeps."""

import os
import re
from ipaddress import IPv6Address, ip_address
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from arcsweep.config import Config
from platform.cli import DEFAULT_HOME

MAX_REQUEST_BYTES = 4 * 2**20
MAX_ONGOING_REQUESTS = 96  # Those that a replica works on at once.
MAX_QUEUED_REQUESTS = 256  # Those that have arrived whole, and wait in a replica for a place.
# Serve counts a request from its first byte, and cannot tell a probe or a stalled upload from work. So its own limit is
# one that a replica never reaches, and the replica keeps the queue.
MAX_OPEN_REQUESTS = 4096
MAX_UPLOADS = MAX_OPEN_REQUESTS // 2  # The bodies that a replica reads at once.
MAX_UPLOAD_BYTES = 256 * 2**20  # What it may hold of those.
MAX_SILENT_SECONDS = 20  # How long a body may pause, and how far it may fall behind the slowest rate.
MIN_BYTES_A_SECOND = 1_000
# A reply takes far more memory than its request. A replica that holds this much text takes only small requests.
MAX_HELD_BYTES, SMALL_REQUEST_BYTES = 16 * 2**20, 64 * 2**10
ENCODER_SHARE = 3 / 4  # Of a replica's requests and bytes. The rest is kept for its faster models, if it has any.
STOP_SECONDS = 60  # How long requests under way get to finish.
RETRY_SOON = {"Retry-After": "1"}  # The headers of a 503.


class Settings(Config):
    """The `args` of a Serve config. They mean what the flags of `python -m platform.serve` mean."""

    models: list[Path] = []
    corpus: str | list[str] | None = None
    alias: str | Annotated[list[str], Field(min_length=1)] = "champion"
    home: Path = DEFAULT_HOME
    tracking_uri: str | None = Field(default_factory=lambda: os.environ.get("MLFLOW_TRACKING_URI"))
    poll_seconds: float = Field(default=5, gt=0)
    min_replicas: int = Field(default=1, ge=1)
    max_replicas: int = Field(default=4, ge=1)
    idle_seconds: float = Field(default=120, ge=0)
    gpus_per_replica: float = Field(default=0, ge=0, le=1)
    token: SecretStr = Field(default_factory=lambda: SecretStr(os.environ.get("ARCSWEEP_TOKEN", "").strip()))
    no_token: bool = False
    allow_origins: list[str] = []

    @property
    def loopback_only(self) -> bool:
        """Whether other machines are kept out, because they would need no token and nobody has said that they may."""
        return not (self.token or self.no_token)

    @property
    def corpora(self) -> list[str]:
        """The first is the default. With none, and no model folders, every real corpus in the registry is served."""
        named = [self.corpus] if isinstance(self.corpus, str) else self.corpus or []
        return list(dict.fromkeys(named))

    @property
    def aliases(self) -> list[str]:
        """The first answers the requests that name none."""
        return [self.alias] if isinstance(self.alias, str) else list(dict.fromkeys(self.alias))

    @field_validator("allow_origins")
    @classmethod
    def _check_origins(cls, origins: list[str]) -> list[str]:
        """As a browser sends them, since any other spelling would never match."""
        for origin in origins:
            if not re.fullmatch(r"\*|[\w+.-]+://[^\s/*,?#]+/?", origin):
                raise ValueError(f"{origin!r} is not an origin. Give one such as https://example.org, or *")
        return [origin.lower().removesuffix("/") for origin in origins]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.models and self.corpora:
            raise ValueError("name either corpora in the registry or model folders")
        if self.min_replicas > self.max_replicas:
            raise ValueError(f"at least {self.min_replicas} replicas cannot be at most {self.max_replicas}")
        if self.token and self.no_token:
            raise ValueError("there is a token, and --no-token says that there is none. Drop it, or ARCSWEEP_TOKEN")
        return self


def is_loopback(host: str) -> bool:
    """Whether only this machine can reach a host. No name but `localhost` is taken to be such a one."""
    try:
        address = ip_address(host)
    except ValueError:
        return host.lower() == "localhost"
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        return address.ipv4_mapped.is_loopback
    return address.is_loopback


def endpoint(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
