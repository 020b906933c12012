"""What to try next, and for how long."""
