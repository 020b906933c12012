"""Linear models over hashed features of words and arcs, which several parser families use."""
