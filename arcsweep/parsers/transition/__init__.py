"""Chen and Manning's (2014) arc-standard parser."""
