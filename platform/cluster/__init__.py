"""Starting and joining Ray, what its nodes offer, and scratch space."""
