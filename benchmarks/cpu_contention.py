"""Time a command on 2 idle cores, and again with CPU-bound processes on the same cores.

    python benchmarks/cpu_contention.py [--baseline OTHER_CHECKOUT] [-- COMMAND ARGUMENTS...]

The default command is `demo`. Every run uses a new workspace. Run the command once beforehand, so
that no run compiles kernels or downloads a model.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from commands import THIS_CHECKOUT, Measurement, measure_command

_CORE_COUNT = 2
_MAX_SLOWDOWN = 2.5
# It exits if its parent is killed.
_BUSY_LOOP = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(100_000))"


@contextmanager
def run_busy_processes(process_count: int) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(process_count):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-c", _BUSY_LOOP]))
            stack.callback(process.kill)
        yield


def measure_under_load(checkout: Path, command: Sequence[str], process_count: int) -> Measurement:
    with tempfile.TemporaryDirectory() as workspace, run_busy_processes(process_count):
        measurement = measure_command(checkout, [*command, f"--workspace={workspace}"])
    print(f"{checkout}, {process_count} busy processes: {measurement.format_times()}", flush=True)
    return measurement


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", type=Path, help="another checkout to time while idle")
    parser.add_argument("--busy-processes", type=int, default=2)
    parser.add_argument("command", nargs="*", default=["demo"], help="arguments of `cwsflow`")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:_CORE_COUNT])

    idle_seconds = measure_under_load(THIS_CHECKOUT, arguments.command, 0).wall_seconds
    if arguments.baseline:
        baseline = measure_under_load(arguments.baseline, arguments.command, 0)
        print(f"Idle time over the baseline's: {idle_seconds / baseline.wall_seconds:.2f}")
    busy = measure_under_load(THIS_CHECKOUT, arguments.command, arguments.busy_processes)
    slowdown = busy.wall_seconds / idle_seconds
    print(f"Busy time over idle time: {slowdown:.2f} (target: at most {_MAX_SLOWDOWN})")


if __name__ == "__main__":
    main()
