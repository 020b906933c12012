"""What a server is told, and the limits that it keeps."""

import os
import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from arcsweep.config import Config
from platform.cli import DEFAULT_HOME

MAX_REQUEST_BYTES = 4 * 2**20
MAX_ONGOING_REQUESTS = 96  # In each replica.
MAX_QUEUED_REQUESTS = 256  # In each node's proxy, waiting for a replica.
# A reply takes far more memory than its request. A replica that holds this much text takes only small requests.
MAX_HELD_BYTES, SMALL_REQUEST_BYTES = 16 * 2**20, 64 * 2**10
ENCODER_SHARE = 3 / 4  # Of a replica's requests and bytes. The rest is kept for its faster models, if it has any.
STOP_SECONDS = 60  # How long requests under way get to finish.


class Settings(Config):
    """The `args` of a Serve config. They mean what the flags of `python -m platform.serve` mean."""

    models: list[Path] = []
    corpus: str | None = None
    alias: str | Annotated[list[str], Field(min_length=1)] = "champion"
    home: Path = DEFAULT_HOME
    tracking_uri: str | None = Field(default_factory=lambda: os.environ.get("MLFLOW_TRACKING_URI"))
    poll_seconds: float = Field(default=5, gt=0)
    min_replicas: int = Field(default=1, ge=1)
    max_replicas: int = Field(default=4, ge=1)
    idle_seconds: float = Field(default=120, ge=0)
    gpus_per_replica: float = Field(default=0, ge=0, le=1)
    token: SecretStr = Field(default_factory=lambda: SecretStr(os.environ.get("ARCSWEEP_TOKEN", "").strip()))
    allow_origins: list[str] = []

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
        # "The latest sweep's corpus" could differ between replicas, so whoever starts them settles it.
        if bool(self.models) == bool(self.corpus):
            raise ValueError("name either a corpus in the registry or model folders")
        if self.min_replicas > self.max_replicas:
            raise ValueError(f"at least {self.min_replicas} replicas cannot be at most {self.max_replicas}")
        return self


def endpoint(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
