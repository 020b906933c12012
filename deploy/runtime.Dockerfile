# A small image that parses with an exported model. From the repository's root:
#
#     docker build -f deploy/runtime.Dockerfile -t arcsweep-runtime .
#     docker run --rm -i -v "$PWD/reviews-model:/model:ro" arcsweep-runtime parse --model /model --input text < reviews.txt
#
# `--build-arg EXTRAS=parquet` adds extras, with commas between several.
FROM python:3.11-slim-bookworm AS base

# numba keys its cache by the processor. These name one for it, so that the cache serves on other machines than the builder.
FROM base AS amd64
ENV NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES=+avx2,+fma
FROM base AS arm64
ENV NUMBA_CPU_NAME=generic NUMBA_CPU_FEATURES=+neon

FROM $TARGETARCH
ARG EXTRAS=""
RUN --mount=target=/source pip install --no-cache-dir --target /tmp/uv uv \
    && /tmp/uv/bin/uv pip install --system --no-cache --compile-bytecode --torch-backend=cpu "/source/runtime${EXTRAS:+[$EXTRAS]}" \
    && rm -r /tmp/uv

# numba reads a cache only where it could also write. As a volume, this one is writable under --read-only too.
ENV NUMBA_CACHE_DIR=/var/cache/numba
RUN --mount=target=/source python /source/deploy/precompile.py && chmod -R a+rwX "$NUMBA_CACHE_DIR"
VOLUME /var/cache/numba

RUN useradd --create-home --uid 1000 arcsweep
USER arcsweep
WORKDIR /home/arcsweep
ENTRYPOINT ["arcsweep"]
CMD ["parse", "--help"]
