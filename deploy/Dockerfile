# One image for heads, workers, servers and MLflow. From the repository's root:
#
#     docker build -f deploy/Dockerfile -t arcsweep:cpu .
#     docker build -f deploy/Dockerfile -t arcsweep:cuda --build-arg TORCH=cu130 .
#
# torch's CUDA build carries its own CUDA libraries, so both start from the same base.
FROM python:3.11-slim-bookworm
ARG TORCH=cpu

# KubeRay's probes call wget.
RUN apt-get update && apt-get install -y --no-install-recommends procps wget && rm -r /var/lib/apt/lists/*
RUN pip install --no-cache-dir uv && uv pip install --system --no-cache --torch-backend="$TORCH" torch==2.13.0
RUN --mount=target=/source uv pip install --system --no-cache "/source[server]"

RUN useradd --create-home --uid 1000 arcsweep
USER arcsweep
WORKDIR /home/arcsweep
# A head asks cloud metadata addresses where it is running, unless this file is in its home.
RUN mkdir .arcsweep && echo '{}' > ray_bootstrap_config.yaml
ENV RAY_USAGE_STATS_ENABLED=0 MLFLOW_DISABLE_TELEMETRY=true MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
# GKE mounts NVIDIA's driver here, and leaves it to the image to look there.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
CMD ["arcsweep", "--help"]
