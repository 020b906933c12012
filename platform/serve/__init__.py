"""Serves models over HTTP with Ray Serve. See docs/operate/serving.md."""
