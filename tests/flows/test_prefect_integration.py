"""The behaviour that all flows share: the progress card, the run lock and the final state."""

import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from filelock import FileLock
from prefect import get_client, runtime
from prefect.artifacts import create_progress_artifact
from prefect.client.schemas.filters import ArtifactFilter, LogFilter
from support import wait_until

from cwsflow.conf.workspace import Workspace
from cwsflow.flows.orphaned_runs import close_orphaned_runs
from cwsflow.flows.prefect_integration import (
    create_completed_state,
    create_flow,
    open_flow_run,
    run_stage,
)
from cwsflow.model.errors import CorruptFileError, FileError, InputError, Parameter
from cwsflow.tasks.runtime.progress import report_progress


@pytest.fixture
def empty_workspace(prefect, tmp_path, monkeypatch):
    monkeypatch.setenv("CWSFLOW_WORKSPACE", str(tmp_path))
    return Workspace(tmp_path).create()


def create_run_filter(state):
    return {"flow_run_id": {"any_": [state.state_details.flow_run_id]}}


def read_progress_cards(state):
    with get_client(sync_client=True) as client:
        artifacts = client.read_artifacts(
            artifact_filter=ArtifactFilter(**create_run_filter(state), key={"any_": ["progress"]})
        )
    return [(artifact.data, artifact.description) for artifact in artifacts]


def test_a_stage_error_fails_the_run_and_the_progress_card_names_the_stage(empty_workspace):
    def fail_stage():
        report_progress("Ingest", 1)
        report_progress("Read <b>", 0.42)
        raise FileError("x --raw y.txt", 3, ("goes to ", Parameter("raw")))

    @create_flow
    def nightly():
        with open_flow_run("smoke", []):
            run_stage("Read", fail_stage)

    state = nightly(return_state=True)
    assert state.is_failed()
    assert state.message == "x --raw y.txt, line 3: goes to inbox/raw"
    assert read_progress_cards(state) == [(42, "42%: Stopped at Read &#60;b&#62;")]


def test_a_retry_has_one_card_and_it_names_a_stage_that_reports_no_progress(empty_workspace):
    @create_flow
    def retried():
        create_progress_artifact(100, "progress", "100%: Ingest")  # from a killed attempt
        with open_flow_run("smoke", []):
            report_progress("Ingest", 1)
            run_stage("Compare standards", lambda: 1 / 0)

    cards = read_progress_cards(retried(return_state=True))
    assert cards == [(0, "0%: Stopped at Compare standards")]


def test_the_card_of_a_killed_run_is_marked_as_stopped(empty_workspace):
    @create_flow
    def killed():
        create_progress_artifact(42, "progress", "42%: Parse")
        (directory := empty_workspace.root / "locks" / "runs").mkdir()
        (directory / f"{runtime.flow_run.id}.lock").touch()

    state = killed(return_state=True)
    close_orphaned_runs(empty_workspace)
    assert read_progress_cards(state) == [(42, "42%: Stopped at Parse")]


@pytest.mark.parametrize("is_disk_faulty", [False, True])
def test_a_run_restarts_once_after_corrupt_shards(empty_workspace, is_disk_faulty):
    names, table = [f"parses/{digit * 32}.parquet" for digit in "12"], pa.table({"id": [1]})
    attempts = []

    def read_shards(run_runtime):
        run_runtime.record_usage(names)
        attempts.append(missing_names := [n for n in names if not run_runtime.store.has_table(n)])
        for name in missing_names:
            run_runtime.store.write_table(name, table)
            if is_disk_faulty or len(attempts) == 1:
                with (empty_workspace.root / name).open("r+b") as file:
                    file.write(b"corrupt")
        try:
            return [run_runtime.store.read_table(name) for name in names]
        except CorruptFileError as error:  # Ray Train also hides the class of a worker's error
            raise InputError(f"training failed: {error}") from None

    @create_flow
    def train():
        with open_flow_run("smoke", []) as run:
            return create_completed_state("Trained.", run_stage("Read", read_shards, run.runtime))

    state = train(return_state=True)
    assert attempts == [names, names]
    if is_disk_faulty:
        assert state.is_failed() and f"{names[0]}: this file is corrupt" in state.message
    else:
        assert state.message == f"Trained. Recovered from 2 corrupt shards ({', '.join(names)})."
        assert state.result() == [table, table]


def test_a_run_is_checked_before_it_waits_for_the_lock_and_logs_the_wait(empty_workspace):
    def fail_check(run):
        raise InputError("no such file")

    @create_flow
    def train(has_check: bool):
        with open_flow_run("smoke", [], check=fail_check if has_check else None):
            return create_completed_state("Trained.", time.monotonic())

    lock = FileLock(empty_workspace.get_lock_path("run"), thread_local=False)
    with ThreadPoolExecutor(1) as executor:
        executor.submit(lock.acquire).result()
        assert train(True, return_state=True).message == "no such file"
        release_time = time.monotonic() + 2
        executor.submit(lambda: (time.sleep(2), lock.release()))
        state = train(False, return_state=True)
    assert (state.name, state.message) == ("Completed", "Trained.")
    assert state.result() > release_time
    assert read_progress_cards(state) == [(100, "100%: Finished")]
    with get_client(sync_client=True) as client:
        wait_until(
            lambda: (
                "Waiting for the run"
                in str(client.read_logs(LogFilter(**create_run_filter(state))))
            ),
            30,
        )
