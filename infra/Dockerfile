# One image for every role, since Ray needs the same Python and Ray on all its nodes.
FROM python:3.14-slim-trixie

# The image variant: cpu or cuda.
ARG VARIANT=cpu
# The package index for torch. The cpu variant requires it, because the default build of torch for
# Linux uses CUDA.
ARG TORCH_INDEX_URL=""

# wget is for health checks. On a GPU, torch's Triton kernels compile a launcher at first use.
# Debian drops superseded versions, so a pin would break the build.
# hadolint ignore=DL3008
RUN case "$VARIANT" in \
        cpu) : "${TORCH_INDEX_URL:?VARIANT=cpu requires the URL of an index with CPU builds of torch}"; \
             set -- wget ;; \
        cuda) set -- wget gcc libc6-dev ;; \
        *) echo "VARIANT must be cpu or cuda, not $VARIANT" >&2; exit 1 ;; \
    esac \
    && apt-get update \
    && apt-get install --yes --no-install-recommends "$@" \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 cwsflow \
    && install -d -o cwsflow -g cwsflow /workspace /mlflow /home/cwsflow/.cache

# Dependencies are installed first, so that a change to the code does not download them again.
# There is no virtual environment, because KubeRay may start Ray from a login shell, which resets PATH.
RUN --mount=source=pyproject.toml,target=/src/pyproject.toml \
    --mount=source=constraints.txt,target=/src/constraints.txt \
    if [ -n "$TORCH_INDEX_URL" ]; then \
        pip install --no-cache-dir --no-deps --index-url "$TORCH_INDEX_URL" \
            -c /src/constraints.txt torch; \
    fi \
    && python -c "import sys, tomllib; \
print(*tomllib.load(sys.stdin.buffer)['project']['dependencies'], sep='\n')" \
        < /src/pyproject.toml > /tmp/requirements.txt \
    && pip install --no-cache-dir -c /src/constraints.txt -r /tmp/requirements.txt \
    && rm /tmp/requirements.txt \
    && python -c "import torch; \
assert bool(torch.version.cuda) == ('$VARIANT' == 'cuda'), f'{torch.__version__} is not for $VARIANT'"

RUN --mount=target=/src,rw pip install --no-cache-dir --no-deps /src \
    && PIP_NO_CACHE_DIR=1 python -c "from cwsflow.model.graph.dgl_import import install_dgl; install_dgl()"
COPY --chmod=755 infra/driver.sh /usr/local/bin/cwsflow-driver

# cwsflow turns telemetry off itself, but Ray's nodes and the servers start without importing it.
ENV DO_NOT_TRACK=1 \
    HF_HUB_DISABLE_TELEMETRY=1 \
    MLFLOW_DISABLE_TELEMETRY=true \
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    RAY_USAGE_STATS_ENABLED=0 \
    CWSFLOW_WORKSPACE=/workspace \
    PYTHONUNBUFFERED=1

# GKE mounts the NVIDIA driver under /usr/local/nvidia, and does not add it to the search paths.
# Without these variables, neither Ray's NVML nor torch finds a GPU, and Triton finds no libcuda.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64:/usr/local/nvidia/lib \
    PATH=$PATH:/usr/local/nvidia/bin \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility

# Without this file a Ray head queries cloud metadata endpoints, even with telemetry disabled.
RUN echo '{}' > /home/cwsflow/ray_bootstrap_config.yaml

# The user ID is numeric, so that Kubernetes can verify runAsNonRoot.
USER 1000:1000
WORKDIR /home/cwsflow
CMD ["cwsflow", "--help"]
