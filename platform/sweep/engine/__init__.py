"""Runs jobs, whatever they are, on Ray Tune and as Ray tasks, and keeps the journal of their results."""
