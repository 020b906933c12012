"""A run over several treebanks, which is one sweep to its user.

Each treebank has a sweep of its own, with its own journal and its own driver, since a process can run only one Tuner
at a time. `plan.py` checks them all, and `running.py` starts a few drivers and divides the cluster among them.
"""
