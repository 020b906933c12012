"""Downloads from a server on loopback that fails as real ones do."""

import gzip
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from arcsweep.corpora import transfer
from arcsweep.corpora.downloads import Published, Store, Unreachable

CONTENT = gzip.compress(b"hello\n")


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    monkeypatch.setattr(transfer, "FIRST_WAIT_SECONDS", 0)
    for name in ("CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"):
        monkeypatch.delenv(name, raising=False)
    return lambda url: Store(tmp_path / "cache").fetch(Published(url, None, ("a.gz",))).read_bytes()


@contextmanager
def serving(faults, context=None):
    """Each request uses up one of `faults`, and gets the file once there are none."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            fault = faults.pop(0) if faults else None
            if isinstance(fault, int):
                self.send_error(fault)
            elif fault != "hang up":
                self.send_response(200)
                self.send_header("Content-Length", str(len(CONTENT)))
                self.send_header("Content-Encoding", "gzip")
                self.end_headers()
                self.wfile.write(CONTENT[:5] if fault == "cut short" else CONTENT)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"{'https' if context else 'http'}://127.0.0.1:{server.server_port}/a.gz"
        finally:
            server.shutdown()


def test_faults_that_pass_are_outlasted(fetch):
    with serving([503, "hang up", "cut short", 429, "cut short"]) as url:
        assert fetch(url) == CONTENT


@pytest.mark.parametrize(
    ("fault", "tries", "cause"),
    [(404, 1, "404 Not Found"), (503, 4, "503 Service"), ("hang up", 4, "closed"), ("cut short", 4, "5 bytes read")],
)
def test_one_that_lasts_is_named_and_leaves_no_file(fetch, tmp_path, fault, tries, cause):
    with serving(faults := [fault] * 10) as url, pytest.raises(Unreachable, match=cause):
        fetch(url)
    assert (10 - len(faults), list((tmp_path / "cache").iterdir())) == (tries, [])


@pytest.mark.parametrize("trusted_by", ["bundle", "system"])
def test_a_certificate_is_trusted_from_the_bundle_or_the_system(fetch, tmp_path, monkeypatch, trusted_by):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    line = "openssl req -x509 -nodes -newkey ed25519 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*line.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
    with serving([], context) as url:
        with pytest.raises(Unreachable, match="CERTIFICATE_VERIFY_FAILED"):
            fetch(url)
        if trusted_by == "bundle":
            monkeypatch.setattr("requests.adapters.DEFAULT_CA_BUNDLE_PATH", str(certificate))
        else:
            monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert fetch(url) == CONTENT


def test_finding_a_file_that_is_there_imports_no_library_for_downloads(tmp_path):
    (tmp_path / "a.gz").touch()
    code = (
        "import sys, pathlib, arcsweep.corpora.downloads as downloads;"
        "downloads.Store(pathlib.Path(sys.argv[1])).fetch(downloads.Published('file:///a.gz', None, ()));"
        "print(sorted({'pooch', 'tenacity', 'requests'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True).strip() == "[]"
