"""The page on which people try the served models. It is static, and calls the server's `/v1` routes."""

from pathlib import Path

FOLDER = Path(__file__).with_name("static")
# The page's Content-Security-Policy, which lets it load nothing from another host.
POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"
