"""Finds the device on which a job computes."""

import socket

import ray


class UnusableGpu(RuntimeError):
    """Ray gave a job a GPU that torch cannot use. The machine is at fault, and not the job."""


def device() -> str:
    """Return `cuda` if Ray gave this job a GPU, and otherwise `cpu`.

    Raises:
        UnusableGpu: torch cannot compute on that GPU.
    """
    if not ray.get_gpu_ids():
        return "cpu"
    import torch

    from arcsweep.nn.devices import gpu_fault

    cause = gpu_fault()
    if cause is not None:
        raise UnusableGpu(
            f"Ray gave this job a GPU on {socket.gethostname()}, but torch {torch.__version__} cannot use it: {cause}. "
            "Install a CUDA build of torch and its driver there. A sweep can also do without, by --gpus-per-trial 0."
        )
    return "cuda"
