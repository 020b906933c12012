"""The work that a sweep sends to Ray's workers, with one file for each kind of job."""

import gc

# A worker goes on to load torch and numba, whose many objects are not worth searching for garbage.
gc.set_threshold(10_000)
