"""Copies one URL to a file, and tries again after a fault that may pass."""

import shutil
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import requests
from requests.adapters import HTTPAdapter
from rich.console import Console
from rich.progress import DownloadColumn, Progress
from urllib3 import Retry
from urllib3.exceptions import HTTPError

RETRIES = Retry(
    total=3,
    backoff_factor=0.5,
    status_forcelist=(408, 429, 500, 502, 503, 504),
    raise_on_status=False,
    respect_retry_after_header=False,  # A server may ask for hours.
)


class _Adapter(HTTPAdapter):
    """Trusts the system's certificates, such as a company's own, beside the bundle that `requests` brings."""

    def build_connection_pool_key_attributes(self, *arguments: Any, **options: Any) -> tuple[Any, Any]:
        host, pool = super().build_connection_pool_key_attributes(*arguments, **options)
        return host, {**pool, "ssl_context": ssl.create_default_context()}


def download(url: str, path: Path, timeout: float) -> None:
    """Raises an OSError that gives the cause."""
    if (parts := urlsplit(url)).scheme == "file":
        shutil.copyfile(url2pathname(parts.path), path)
        return
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, _Adapter(max_retries=RETRIES))
        try:
            _get(session, url, path, timeout)
        except (requests.RequestException, HTTPError) as error:
            raise OSError(_first_cause(error)) from None


def _get(session: requests.Session, url: str, path: Path, timeout: float) -> None:
    """The session retries only until a reply begins, so one that breaks off is asked for again here."""
    retries = RETRIES
    while True:
        with session.get(url, headers={"Accept-Encoding": "identity"}, stream=True, timeout=timeout) as response:
            if not response.ok:
                raise OSError(f"{response.status_code} {response.reason}")
            try:
                return _save(response, path)
            except HTTPError as error:
                retries = retries.increment("GET", url, error=error)
        retries.sleep()


def _save(response: requests.Response, path: Path) -> None:
    """The bytes stay as they were sent, even where a server calls a `.gz` file's compression its own."""
    progress = Progress(*Progress.get_default_columns(), DownloadColumn(), console=Console(stderr=True))
    with path.open("wb") as file, progress:
        task = progress.add_task(path.name, total=response.raw.length_remaining)
        for block in response.raw.stream(2**16, decode_content=False):
            progress.advance(task, file.write(block))


def _first_cause(error: BaseException) -> BaseException:
    earlier = error.__cause__ or error.__context__
    return _first_cause(earlier) if earlier else error
