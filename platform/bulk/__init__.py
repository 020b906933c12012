"""What `parse` needs for many files: finding them, and filling an output folder here or on a cluster."""
