"""Gives the memory that a trial has freed back to the system."""

import ctypes


def release_freed_memory() -> None:
    """glibc keeps a heap for each thread, and Tune runs each trial in a new one. An encoder leaves gigabytes in it."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # Other C libraries return memory by themselves.
        trim(0)
