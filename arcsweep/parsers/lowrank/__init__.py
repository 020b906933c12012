"""First-order parsers for tiny corpora: the low-rank parser, and the MST parser that it is measured against."""
