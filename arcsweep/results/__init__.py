"""The types of a sweep's result, which the sweep writes and the report reads."""
