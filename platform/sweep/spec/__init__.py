"""What was asked: the request, with its preset resolved, its corpus and vectors, and the settings to record."""
