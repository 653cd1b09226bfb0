"""Settings that libraries read from the environment.

Only cwsflow's own processes set them. `cwsflow.load` does not change its caller's environment.
"""

import gc
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from urllib.parse import urlsplit

# How long a server or a worker may take to start. A process that exits is noticed at once, so this
# bounds only a hang, and is long enough for a heavily loaded machine.
START_TIMEOUT_SECONDS = 900

LIBRARY_DEFAULTS = {
    "AWS_REQUEST_CHECKSUM_CALCULATION": "when_required",  # Alibaba OSS rejects the default
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    # The delay doubles from two seconds, so a request survives an outage of eight minutes.
    "PREFECT_CLIENT_MAX_RETRIES": "8",
    "PREFECT_CLIENT_RETRY_EXTRA_CODES": "504",
    "PREFECT_RUNNER_PROCESS_LIMIT": "10",  # includes runs that wait for the run lock
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # otherwise Ray uploads the working directory
    "RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S": str(START_TIMEOUT_SECONDS),
    "RAY_worker_niceness": "0",  # at Ray's default of 15, any other job starves the workers
    "TRANSFORMERS_VERBOSITY": "error",
}
# By default, a thread that waits for another spins for milliseconds. On a busy machine it thereby
# keeps that other thread off the core. A short spin still bridges consecutive tensor operations.
_SPIN_LIMITS = {
    "GOMP_SPINCOUNT": "3000",  # GNU OpenMP, in iterations; its default is 300,000
    "KMP_BLOCKTIME": "0",  # Intel's and LLVM's OpenMP, in milliseconds
    "OPENBLAS_THREAD_TIMEOUT": "18",  # log2 of clock cycles
}
_LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
_SERVER_VARIABLES = ("PREFECT_API_URL", "MLFLOW_TRACKING_URI", "AWS_ENDPOINT_URL")


def get_library_defaults() -> dict[str, str]:
    """Return the default variables. The spin limits would override a user's OMP_WAIT_POLICY."""
    return LIBRARY_DEFAULTS | ({} if "OMP_WAIT_POLICY" in os.environ else _SPIN_LIMITS)


def set_library_defaults() -> None:
    """Set the default variables that are not already set. Child processes inherit them.

    Call this before Prefect, Ray, MLflow, torch or numpy is imported.
    """
    for name, value in get_library_defaults().items():
        os.environ.setdefault(name, value)
    _exclude_servers_from_proxies()


def _exclude_servers_from_proxies() -> None:
    """Add loopback and the configured plain-HTTP servers to NO_PROXY.

    A proxy cannot reach this machine's loopback, and could read a password sent over plain HTTP.
    """
    proxy_variables = [
        name for name in os.environ if name.lower() in ("http_proxy", "https_proxy", "all_proxy")
    ]
    for name in proxy_variables:
        # Desktop settings write this scheme, and httpx then fails to create any client.
        os.environ[name] = os.environ[name].replace("socks://", "socks5://")
    no_proxy = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
    if proxy_variables and no_proxy != "*":
        urls = (os.environ.get(name, "") for name in _SERVER_VARIABLES)
        server_hosts = [urlsplit(url).hostname for url in urls if url.startswith("http://")]
        hosts = dict.fromkeys(filter(None, [*no_proxy.split(","), *_LOOPBACK_HOSTS, *server_hosts]))
        os.environ["no_proxy"] = os.environ["NO_PROXY"] = ",".join(hosts)


@contextmanager
def override_environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Set `variables` for this block, and then restore their previous values."""
    previous_values = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in previous_values.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """Disable the garbage collector for this block, and then freeze all existing objects.

    This speeds up the import of a large library, whose objects are never freed.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
