"""Tells whether an exception in a trial is the fault of the disk, of the machine or of the job."""

import errno
import os
import sys
import tempfile
from pathlib import Path

from safetensors import SafetensorError

from trainables.device import UnusableGpu

_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO)
_PROBE_BYTES = 2**20


def is_disk_fault(error: BaseException, folder: Path) -> bool:
    """Return whether the disk that holds `folder` is full, read-only or failing, and so caused the error."""
    if isinstance(error, SafetensorError):  # It has no error number, so the disk itself is tried.
        return not _takes_writes(folder)
    return isinstance(error, OSError) and error.errno in _DISK_ERRORS


def is_machine_fault(error: BaseException, has_gpu: bool) -> bool:
    """Return whether the same job may succeed on another machine or another day, as after running out of memory."""
    if isinstance(error, MemoryError | UnusableGpu | SafetensorError):
        return True
    if has_gpu:  # torch raises a plain RuntimeError when a CUDA library such as cuBLAS cannot allocate memory.
        return isinstance(error, RuntimeError)
    torch = sys.modules.get("torch")  # A job that has not imported it cannot have raised its errors.
    return torch is not None and isinstance(error, torch.OutOfMemoryError)


def _takes_writes(folder: Path) -> bool:
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(bytes(_PROBE_BYTES))
            probe.flush()
            os.fsync(probe.fileno())
    except OSError:
        return False
    return True
