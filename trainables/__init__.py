"""The work that a sweep sends to Ray's workers, with one file for each kind of job."""

import gc

gc.set_threshold(10_000)  # Each worker now loads torch and numba, whose objects are not worth searching for garbage.
