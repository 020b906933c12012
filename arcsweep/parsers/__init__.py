"""The parser families, one in each folder, and the few things that they share."""
