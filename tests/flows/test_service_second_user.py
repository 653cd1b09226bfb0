"""`cwsflow up` for a user who shares the temporary directory with another user's service."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pytest
import running_service
from running_service import run_service, start_deployment, wait_for_final_state
from support import CliProcess, make_corpus, write_corpus

SECOND_USER_ID = 65534


@pytest.fixture
def shared_directory():
    """A world-writable directory like /tmp. Other users cannot enter pytest's `tmp_path`."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o1777)
        yield Path(directory)


def switch_to_second_user(home, monkeypatch):
    """Give `home` to another uid, and start commands as that uid. This requires root."""
    identity = {"user": SECOND_USER_ID, "group": SECOND_USER_ID, "extra_groups": []}
    try:
        subprocess.run([sys.executable, "-P", "-c", "import cwsflow"], check=True, **identity)
    except PermissionError, subprocess.CalledProcessError:
        pytest.skip(f"uid {SECOND_USER_ID} cannot read this Python environment")
    for path in (home, *home.rglob("*")):
        os.chown(path, SECOND_USER_ID, SECOND_USER_ID)
    monkeypatch.setattr(running_service, "CliProcess", partial(CliProcess, **identity))


def test_a_second_user_serves_and_trains(shared_directory, monkeypatch):
    # The first user's Prefect and Ray create these. The mode also excludes a non-root owner.
    for name in ("runner_storage", "ray"):
        (shared_directory / name).mkdir(mode=0o555)
    home = shared_directory / "home"
    write_corpus(home / "workspace" / "inbox" / "labelled" / "news.txt", make_corpus(300))
    if os.geteuid() == 0:
        switch_to_second_user(home, monkeypatch)
    variables = {"HOME": str(home), "TMPDIR": str(shared_directory)}
    with run_service(home, env=variables) as service:
        state = wait_for_final_state(
            service.api, start_deployment(service.api, "nightly", models=["fast"])
        )
    assert state["name"] == "Completed", state["message"]
    assert (service.workspace / "mlflow.db").stat().st_uid == home.stat().st_uid
