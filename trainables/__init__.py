"""The work that a sweep sends to Ray's workers, with one file for each kind of job."""
