"""Several graph parsers that make one parse together. docs/reference/ensembles.md describes how."""
