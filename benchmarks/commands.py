"""Run a `cwsflow` command of any checkout, and measure its wall time and its CPU time."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

THIS_CHECKOUT = Path(__file__).resolve().parent.parent
_SAMPLE_INTERVAL_SECONDS = 0.2
_EXTERNAL_SERVICE_PREFIXES = ("PREFECT_", "RAY_", "MLFLOW_", "CWSFLOW_")


class Measurement(NamedTuple):
    wall_seconds: float
    cpu_seconds_by_process: list[tuple[str, float]]  # each process's command line, in start order
    output: str

    @property
    def cpu_seconds(self) -> float:
        return sum(seconds for _, seconds in self.cpu_seconds_by_process)

    def format_times(self) -> str:
        return f"wall {self.wall_seconds:.1f} s, CPU {self.cpu_seconds:.1f} s"


def measure_command(checkout: Path, arguments: Sequence[object]) -> Measurement:
    """Run `cwsflow ARGUMENTS` from `checkout`. Exit if the command fails.

    CPU time is sampled, because Ray's workers are not waited for and so are absent from
    `getrusage`. The last `_SAMPLE_INTERVAL_SECONDS` of each process are not counted.
    """
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_EXTERNAL_SERVICE_PREFIXES)
    }
    environment["PYTHONPATH"] = str(checkout.resolve())
    command = [sys.executable, "-P", "-m", "cwsflow", *map(str, arguments)]
    samples: dict[psutil.Process, tuple[str, float]] = {}
    with tempfile.TemporaryFile("w+", encoding="utf-8") as log:
        start_time = time.perf_counter()
        # Ray's workers import from the working directory, so it must not be another checkout.
        with subprocess.Popen(
            command, cwd=checkout, env=environment, stdout=log, stderr=log
        ) as process:
            root = psutil.Process(process.pid)
            while process.returncode is None:
                _sample_cpu_times(root, samples)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_SAMPLE_INTERVAL_SECONDS)
        wall_seconds = time.perf_counter() - start_time
        log.seek(0)
        output = log.read()
    if process.returncode:
        sys.exit(f"{checkout}: the command exited with status {process.returncode}:\n{output}")
    return Measurement(wall_seconds, list(samples.values()), output)


def _sample_cpu_times(
    root: psutil.Process, samples: dict[psutil.Process, tuple[str, float]]
) -> None:
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.Error):
            if command_line := process.cmdline():  # a zombie process has none
                name = " ".join(Path(argument).name for argument in command_line[:5])
                samples[process] = name, sum(process.cpu_times()[:2])
