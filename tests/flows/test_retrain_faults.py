"""`retrain` under fault injection: killed processes, and a corpus of only two sentences."""

import json
import os
import re
import shutil
import signal
import time
from collections import Counter

import pyarrow.parquet as pq
import pytest
from support import (
    CliProcess,
    get_modification_times,
    make_corpus,
    run_cli,
    wait_until,
    write_corpus,
)

import cwsflow
from cwsflow.conf.workspace import Workspace
from cwsflow.tasks.registry.client import Registry

pytestmark = pytest.mark.faults
SMOKE_ARGUMENTS = ["retrain", "--preset", "smoke", "--train", "train.txt"]
WORDS = ["今天", "他", "去", "学校", "看", "了", "茶", "。"]


def wait_for_line(process, pattern):
    while not re.match(pattern, line := process.stderr.readline()):
        assert line, f"the process exited before printing {pattern!r}"


def test_a_run_that_is_killed_at_any_stage_keeps_its_completed_shards(trained, service):
    root, workspace = service.root, service.workspace
    shutil.copytree(trained[0] / "workspace" / "models", workspace / "models")
    shutil.copy(trained[0] / "workspace" / "mlflow.db", workspace / "mlflow.db")
    write_corpus(root / "train.txt", make_corpus(9000, seed=7))
    write_corpus(root / "raw.txt", make_corpus(900, seed=8), separator="")
    arguments = [*SMOKE_ARGUMENTS, "--raw", "raw.txt", "--model", "hgnseg", "--model", "fast"]
    registry, previous_times = Registry(Workspace(workspace)), {}
    stages = ["Ingest: [1-9]", "Split: 0", "Collect n-grams: [1-9]", "Build the lexicon: 0"]
    stages += ["Parse: [1-9]", "Build graphs: [1-9]", "Train hgnseg: 0", "Score hgnseg on dev: 0"]
    stages += [
        "Score hgnseg:1 on dev: 0",
        "Label raw text",
        "Train fast: 0",
        "Segment the sample with fast",
    ]
    for stage in stages:
        with CliProcess(*arguments, cwd=root) as process:
            wait_for_line(process, stage)
            # A closed terminal sends SIGHUP to the whole process group.
            os.killpg(process.pid, signal.SIGHUP) if stage == stages[2] else process.kill()
        assert not process.find_leaked_processes(60), stage
        assert cwsflow.load("fast", workspace=workspace).cut("".join(WORDS)) == WORDS
        current_times = {
            path: modification_time
            for path, modification_time in get_modification_times(workspace).items()
            if not {"scratch", "counts"} & set(path.parts)
        }
        assert all(pq.read_table(path) is not None for path in current_times)
        assert previous_times.items() <= current_times.items(), stage
        previous_times = current_times
    assert run_cli(*arguments, cwd=root).returncode == 0
    assert previous_times.items() <= get_modification_times(workspace).items()
    # The last run wrote only fast's segmentations of the held-out text.
    assert all(
        "cuts" in path.parts for path in get_modification_times(workspace).keys() - previous_times
    )
    state_counts = Counter(
        run["state_type"] for run in service.api.post("/flow_runs/filter").json()
    )
    assert (state_counts["CRASHED"], state_counts["COMPLETED"], state_counts["RUNNING"]) == (
        len(stages),
        1,
        0,
    )
    statuses = {registry.client.get_run(run_id).info.status for run_id in registry.list_run_ids()}
    assert statuses == {"FINISHED"}
    versions = list(map(str, registry.list_versions()))
    assert versions == ["clnn:1", "fast:1", "fast:2", "hgnseg:1", "hgnseg:2"]
    assert all(
        cwsflow.load(version, workspace=workspace).cut("他") == ["他"] for version in versions
    )


def test_training_resumes_after_its_worker_and_then_its_flow_is_killed(tmp_path):
    write_corpus(tmp_path / "train.txt", make_corpus(600))
    long_training = ["--set", "clnn.train.epochs=60", "--set", "clnn.train.evaluations=10"]
    arguments, steps = [*SMOKE_ARGUMENTS, "--model", "clnn", *long_training], [0]

    def count_checkpoints():
        for path in tmp_path.glob("workspace/checkpoints/*/progress.json"):
            progress = json.loads(path.read_bytes())
            steps.append(progress["step"])
            return len(progress["dev"])
        return 0

    with CliProcess(*arguments, cwd=tmp_path) as process:
        wait_until(lambda: count_checkpoints() >= 2)
        first_resumed_index, min_resumed_step = len(steps), steps[-1] // 2
        (worker,) = [
            child for child in process.list_processes() if "RayTrainWorker" in child.cmdline()[0]
        ]
        worker.kill()
        wait_until(lambda: count_checkpoints() >= 5)
        process.kill()
    assert not process.find_leaked_processes(60)
    with CliProcess(*arguments, cwd=tmp_path) as process:
        wait_until(lambda: count_checkpoints() >= 7)
        assert process.wait(300) == 0
    assert (
        min(steps[first_resumed_index:]) >= min_resumed_step > 0
    )  # training never restarted from step 0
    assert cwsflow.load("clnn", workspace=tmp_path / "workspace").cut("".join(WORDS)) == WORDS


def test_two_sentences_with_two_workers_then_a_warm_start(tmp_path):
    write_corpus(tmp_path / "train.txt", [WORDS, WORDS[1:]])
    no_held_out = ["--set", "splits.dev_percent=0", "--set", "splits.test_percent=0"]
    assert (
        run_cli(*SMOKE_ARGUMENTS, *no_held_out, "--set", "workers.count=2", cwd=tmp_path).returncode
        == 0
    )
    write_corpus(tmp_path / "workspace/inbox/labelled/more.txt", make_corpus(600))
    result = run_cli("nightly", "--preset", "smoke", cwd=tmp_path)
    assert re.search(r"hgnseg:2 +champion .* hgnseg:1", result.stdout), (
        result.stdout + result.stderr
    )
    assert re.search(r"clnn:2 +champion .* clnn:1", result.stdout)


def test_ctrl_c_in_training_leaves_no_process(tmp_path):
    write_corpus(tmp_path / "train.txt", make_corpus(300))
    long_training = ["--model", "clnn", "--preset", "smoke", "--set", "clnn.train.epochs=5000"]
    with CliProcess("retrain", "--train", "train.txt", *long_training, cwd=tmp_path) as process:
        wait_until(lambda: list(tmp_path.glob("workspace/checkpoints/*/progress.json")))
        time.sleep(1)
        assert len(process.list_processes()) > 5
        process.send_signal(signal.SIGINT)
        _, stderr = process.communicate(timeout=90)
    assert process.returncode == 130
    assert "Traceback" not in stderr
    assert not process.find_leaked_processes()
    assert Registry(Workspace(tmp_path / "workspace")).list_versions() == []
