"""Copies one URL to a file with Pooch, and tries again after a fault that may pass."""

import shutil
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pooch
import requests
from requests.exceptions import ChunkedEncodingError, SSLError
from rich.console import Console
from rich.progress import DownloadColumn, Progress
from tenacity import Retrying, retry_if_exception, retry_if_exception_type, stop_after_attempt, wait_exponential
from urllib3.exceptions import HTTPError as TransportError

ATTEMPTS = 4
FIRST_WAIT_SECONDS = 0.5  # Each later wait is twice as long. `Retry-After` is ignored, as a server may ask for hours.
_PASSING_STATUSES = {408, 429, 500, 502, 503, 504}
_BLOCK_BYTES = 2**16


def download(url: str, path: Path, timeout: float) -> None:
    """Save the file at an HTTP, HTTPS or `file` URL.

    Args:
        url: Where the file is.
        path: Where to save it. After a failure, part of the file may be left there.
        timeout: How many seconds to wait for a connection, or for more of a reply.

    Raises:
        OSError: If the download fails. Its message is the cause alone.
    """
    address = urlsplit(url)
    if address.scheme == "file":
        shutil.copyfile(url2pathname(address.path), path)
        return

    # A reply that breaks off shows that the server is there, so the attempts at getting a reply start afresh.
    patiently = Retrying(stop=stop_after_attempt(ATTEMPTS), wait=wait_exponential(FIRST_WAIT_SECONDS), reraise=True)
    until_answered = patiently.copy(retry=retry_if_exception(_may_be_answered_later))
    until_whole = patiently.copy(retry=retry_if_exception_type(ChunkedEncodingError))
    try:
        until_whole(until_answered, _download_trusting_any_store, url, path, timeout)
    except (requests.RequestException, TransportError) as error:
        raise OSError(_cause_of(error)) from None


def _may_be_answered_later(error: BaseException) -> bool:
    if isinstance(error, requests.HTTPError):
        return error.response is not None and error.response.status_code in _PASSING_STATUSES
    return isinstance(error, requests.ConnectionError | requests.Timeout)


def _download_trusting_any_store(url: str, path: Path, timeout: float) -> None:
    """Trust the certificates that `requests` brings, and failing those the system's, such as a company's own."""
    system = ssl.get_default_verify_paths()
    stores: list[bool | str] = [True, *(store for store in (system.cafile, system.capath) if store)]
    for store in stores:
        try:
            _download_once(url, path, timeout, store)
        except SSLError:
            if store == stores[-1]:
                raise
        else:
            return


def _download_once(url: str, path: Path, timeout: float, certificates: bool | str) -> None:
    """Make one attempt. `certificates` is a file or a folder of them, or True for those of `requests`."""
    with Progress(*Progress.get_default_columns(), DownloadColumn(), console=Console(stderr=True)) as display:
        downloader = pooch.HTTPDownloader(
            progressbar=_ProgressBar(display, path.name),
            chunk_size=_BLOCK_BYTES,
            timeout=timeout,
            verify=certificates,
            headers={"Accept-Encoding": "identity"},
            hooks={"response": _keep_bytes_as_sent},
        )
        downloader(url, str(path), None)


def _keep_bytes_as_sent(response: requests.Response, **_: Any) -> None:
    """Keep a `.gz` file from being unpacked, where a server calls the file's compression its own."""
    response.raw.headers.pop("Content-Encoding", None)


class _ProgressBar:
    """A Rich progress bar with the members that Pooch asks for. It appears once the file begins to arrive."""

    def __init__(self, display: Progress, name: str) -> None:
        self.total = 0  # Pooch sets this to the file's size in bytes, or to 0 if the server does not say.
        self._display = display
        self._task = display.add_task(name, visible=False)

    def update(self, byte_count: int) -> None:
        self._display.update(self._task, advance=byte_count, total=self.total or None, visible=True)

    def reset(self) -> None:
        self._display.update(self._task, completed=0)

    def close(self) -> None:
        self._display.stop()


def _cause_of(error: BaseException) -> str:
    """Return the status of a refusal, or else the first error in the chain, without the wrappers of the libraries."""
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"{error.response.status_code} {error.response.reason}"
    earlier = error.__cause__ or error.__context__
    return _cause_of(earlier) if earlier else str(error)
