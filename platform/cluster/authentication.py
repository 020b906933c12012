"""The token that a Ray cluster asks of those who call its HTTP ports."""

import os
from pathlib import Path

_DEFAULT_TOKEN_FILE = Path("~/.ray/auth_token")
_KUBERNETES_TOKEN_FILE = Path("/var/run/secrets/ray.io/serviceaccount/token")


def ray_auth_headers() -> dict[str, str]:
    """Return the headers for a request to this process's own cluster. There are none if it uses no token."""
    if os.environ.get("RAY_AUTH_MODE", "").lower() != "token":
        return {}
    token = os.environ.get("RAY_AUTH_TOKEN") or _token_file().read_text(encoding="utf-8")
    return {"Authorization": f"Bearer {token.strip()}"}


def _token_file() -> Path:
    """Return the file in which Ray looks for its token when `RAY_AUTH_TOKEN` is not set."""
    if named := os.environ.get("RAY_AUTH_TOKEN_PATH"):
        return Path(named)
    uses_kubernetes = os.environ.get("RAY_ENABLE_K8S_TOKEN_AUTH", "").lower() in ("1", "true")
    if uses_kubernetes and _KUBERNETES_TOKEN_FILE.exists():
        return _KUBERNETES_TOKEN_FILE
    return _DEFAULT_TOKEN_FILE.expanduser()
