import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cwsflow.model import native

KERNEL_SOURCE = """
from .constants import STEP
from .kernels import kernel

@kernel
def add_step(number):
    return number + STEP
"""
# File permissions do not restrict root, so an audit hook simulates a read-only file system.
READ_ONLY_SETUP = """
import errno, os, sys
def reject_writes(event, arguments):
    if event == "os.mkdir" or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
        raise OSError(errno.EROFS, "Read-only file system")
sys.addaudithook(reject_writes)
"""
SCRIPT = "from sample.steps import add_step; print(add_step(1), len(add_step.stats.cache_hits))"


@pytest.fixture
def package(tmp_path):
    directory, ignore = tmp_path / "sample", shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(native.__file__).parent, directory, ignore=ignore)
    (directory / "constants.py").write_text("STEP = 1\n")
    (directory / "steps.py").write_text(KERNEL_SOURCE)
    return directory


def run_kernel(package, setup=""):
    """Return the kernel's result and its cache hit count, from a new process."""
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-B", "-c", setup + SCRIPT]
    return tuple(map(int, subprocess.check_output(command, cwd=package.parent, env=env).split()))


def test_read_only_cache_is_used_until_an_imported_file_changes(package):
    assert run_kernel(package) == (2, 0)
    assert run_kernel(package, READ_ONLY_SETUP) == (2, 1)
    (package / "constants.py").write_text("STEP = 5\n")
    assert run_kernel(package, READ_ONLY_SETUP) == (6, 0)


def test_kernel_runs_without_a_cache_on_a_read_only_file_system(package):
    assert run_kernel(package, READ_ONLY_SETUP) == (2, 0)
