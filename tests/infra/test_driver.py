"""The entry point of the driver container, with stubs for `ray` and `cwsflow`."""

import os
import signal
import subprocess
import time

import pytest
from compose_hosts import INFRA


@pytest.mark.skipif(os.uname().sysname != "Linux", reason="needs the image's bash")
@pytest.mark.parametrize("terminated", ["ray", "cwsflow", "container"])
def test_all_processes_exit_when_one_is_terminated(tmp_path, terminated):
    for name in ("ray", "cwsflow"):
        (tmp_path / name).write_text('#!/bin/sh\necho $$ > "$0.pid"\nexec sleep 20\n')
        (tmp_path / name).chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "RAY_ADDRESS": "127.0.0.1:1"}
    with subprocess.Popen(["bash", INFRA / "driver.sh"], env=environment) as driver:
        pids, deadline = {}, time.monotonic() + 10
        while len(pids) < 2:
            assert time.monotonic() < deadline
            time.sleep(0.02)
            pid_texts = {path.stem: path.read_text() for path in tmp_path.glob("*.pid")}
            pids = {name: int(text) for name, text in pid_texts.items() if text}
        os.kill(pids.get(terminated, driver.pid), signal.SIGTERM)
        assert driver.wait(10) == (0 if terminated == "container" else 1)
    for pid in pids.values():
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)
