"""Text in, trees out: reading inputs in batches, parsing them, and writing the result."""
