"""Serves models over HTTP with Ray Serve. See docs/serving.md."""
