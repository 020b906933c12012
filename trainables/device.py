"""Where a job computes."""

import socket

import ray


class UnusableGpu(RuntimeError):
    """The machine is at fault, and not the job."""


def device() -> str:
    """`cuda` if Ray gave this job a GPU."""
    if not ray.get_gpu_ids():
        return "cpu"
    import torch

    try:
        torch.ones(1, device="cuda").item()
    except (AssertionError, RuntimeError) as error:  # The first is from a build without CUDA.
        cause = str(error).partition("\n")[0].rstrip(".")
        raise UnusableGpu(
            f"Ray gave this job a GPU on {socket.gethostname()}, but torch {torch.__version__} cannot use it: {cause}. "
            "Install a CUDA build of torch and its driver there, or give --gpus-per-trial 0."
        ) from None
    return "cuda"
