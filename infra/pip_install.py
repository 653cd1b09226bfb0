"""Run `pip install ARGUMENTS...`, and print a status line in place of pip's thousand lines.

The full output goes to install.log in the virtual environment. If pip fails, its last lines are
printed. This script runs before any library is installed, so it imports only the standard library.
"""

import re
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

_STATUS_INTERVAL_SECONDS = 10
_ERROR_LINE_COUNT = 30


def describe_progress(pip_output: str, new_package_count: int) -> str:
    """Describe pip's phase, from its output so far and the count of packages it has written."""
    if match := re.search(r"^Installing collected packages: (.+)", pip_output, re.MULTILINE):
        return f"Installing: {new_package_count} of {len(match[1].split(','))} packages"
    if names := re.findall(r"^Collecting ([\w.-]+)", pip_output, re.MULTILINE):
        return f"Resolving and downloading: {len(names)} packages, last {names[-1]}"
    return "Checking the installed packages"


def list_distributions() -> set[Path]:
    return set(Path(sysconfig.get_path("purelib")).glob("*.dist-info"))


def install_packages(arguments: list[str], log_path: Path) -> int:
    """Run pip, print its progress at intervals, and return its exit status."""
    command = [sys.executable, "-u", "-m", "pip", "install", "--no-input", *arguments]
    start_time, initial_distributions = time.monotonic(), list_distributions()
    with (
        log_path.open("wb") as log,
        subprocess.Popen(command, stdout=log, stderr=subprocess.STDOUT) as pip,
    ):
        while pip.returncode is None:
            try:
                pip.wait(_STATUS_INTERVAL_SECONDS)
            except subprocess.TimeoutExpired:
                new_package_count = len(list_distributions() - initial_distributions)
                status = describe_progress(log_path.read_text(errors="replace"), new_package_count)
                minutes, seconds = divmod(int(time.monotonic() - start_time), 60)
                print(f"  {minutes}:{seconds:02} {status}", flush=True)
    if pip.returncode:
        last_lines = log_path.read_text(errors="replace").splitlines()[-_ERROR_LINE_COUNT:]
        print(*last_lines, f"pip failed. Its output is in {log_path}", sep="\n", file=sys.stderr)
    return pip.returncode


if __name__ == "__main__":
    try:
        sys.exit(install_packages(sys.argv[1:], Path(sys.prefix, "install.log")))
    except KeyboardInterrupt:
        sys.exit(130)
