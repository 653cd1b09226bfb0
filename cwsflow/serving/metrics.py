"""Prometheus metrics, which are summed over the workers through files in a shared directory."""

from functools import cache
from pathlib import Path

import psutil
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    Summary,
    generate_latest,
    multiprocess,
)

# The upper bounds of the latency histogram, in seconds.
_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)

REQUESTS = Counter("cwsflow_requests", "Requests to /segment", ["status"])
LATENCY = Histogram("cwsflow_request_seconds", "Latency of /segment", buckets=_BUCKETS)
TEXTS = Counter("cwsflow_texts", "Texts segmented", ["model"])
CHARACTERS = Counter("cwsflow_characters", "Characters segmented", ["model"])
BATCHES = Summary("cwsflow_batch_requests", "Requests per batch of a neural model")
WORKERS = Gauge(
    "cwsflow_workers", "Workers that serve each model", ["model"], multiprocess_mode="livesum"
)
DROPPED_CONNECTIONS = Counter(
    "cwsflow_dropped_connections", "Connections closed by a deadline or a limit", ["reason"]
)
DICTIONARY_ENTRIES = Gauge(
    "cwsflow_dictionary_entries", "Entries loaded from --dict", multiprocess_mode="livemin"
)
STALE = Gauge(
    "cwsflow_stale_workers",
    "Workers that cannot load the current champion or dictionary",
    multiprocess_mode="livesum",
)


@cache
def get_counter(metric: Counter, label: object) -> Counter:
    """Like `metric.labels(label)`, which validates the label and takes a lock in every call."""
    return metric.labels(label)


def render_metrics(directory: Path) -> bytes:
    """Return all workers' metrics as Prometheus text, without the gauges of dead workers."""
    for file in directory.glob("gauge_live*.db"):
        if not psutil.pid_exists(worker_pid := int(file.stem.rpartition("_")[2])):
            multiprocess.mark_process_dead(worker_pid, str(directory))
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry, str(directory))
    return generate_latest(registry)
