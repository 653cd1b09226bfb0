"""Child processes and their temporary directory do not outlive the parent process."""

import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from support import wait_until

# The child ignores SIGTERM and keeps recreating its directory, as a server does for its logs.
SCRIPT = """
import subprocess, sys
from cwsflow.tasks.runtime.processes import manage_child_processes
with manage_child_processes(sys.argv[1]) as directory:
    loop = 'trap "" TERM; while :; do mkdir -p "$0/logs"; sleep 0.05; done'
    print(subprocess.Popen(["sh", "-c", loop, directory]).pid, flush=True)
    sys.stdin.read()
"""


@pytest.mark.parametrize("is_killed", [False, True])
def test_the_directory_is_removed_after_the_processes_that_write_to_it(tmp_path, is_killed):
    command, pipe = [sys.executable, "-P", "-c", SCRIPT, tmp_path], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        wait_until(lambda: list(tmp_path.glob("*/logs")))
        if is_killed:
            parent.kill()
    try:
        assert psutil.wait_procs([child], 60)[1] == []
    finally:
        with suppress(psutil.NoSuchProcess):
            child.kill()
    wait_until(lambda: not list(tmp_path.iterdir()), 60)
