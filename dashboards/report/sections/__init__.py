"""The sections of the report. Each is a function from a sweep to blocks, and gives none if the sweep lacks its runs."""
