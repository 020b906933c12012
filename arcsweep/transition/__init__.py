"""Chen and Manning's (2014) greedy arc-standard parser."""
