"""Sequences of nightly runs on one workspace."""

import json
import random
import re
import shutil
import sqlite3
import threading
from contextlib import closing

import pytest
from support import get_modification_times, make_corpus, run_cli, write_corpus
from webhook_server import SECRET, run_webhook_server

import cwsflow
from cwsflow.cli.inbox import confirm_removal
from cwsflow.flows.nightly import nightly
from cwsflow.flows.retrain import retrain
from cwsflow.tasks.registry.client import Registry
from cwsflow.tasks.registry.stored_model import StoredModel
from cwsflow.tasks.release import promotion

SETTINGS = "nightly: {settle_seconds: 0, models: [fast]}\n"
CLI_ARGUMENTS = ["nightly", "--model=fast", "--preset=smoke", "--set=nightly.settle_seconds=0"]
RECORDED_STAGES_QUERY = """
SELECT task_run.name, task_run.state_name FROM task_run JOIN flow_run ON flow_run.id = flow_run_id
WHERE flow_run.state_name = 'NothingNew' ORDER BY task_run.start_time
"""


@pytest.fixture
def inbox(workspace):
    (workspace.root / "config.yaml").write_text(SETTINGS)
    return workspace.root / "inbox"


def run_nightly(*overrides, **parameters):
    return nightly(preset="smoke", overrides=list(overrides), **parameters, return_state=True)


def retrain_fast(*overrides, **paths):
    path_arguments = {
        role: [str(path) for path in role_paths] for role, role_paths in paths.items()
    }
    options = {"models": ["fast"], "preset": "smoke", "overrides": list(overrides)}
    return retrain(**path_arguments, **options, return_state=True)


def get_champion(workspace, name="fast"):
    return StoredModel.from_version(Registry(workspace).get_version(name), workspace)


def make_other_domain_corpus(line_count, seed=0):
    """Return sentences whose characters never occur in `make_corpus`."""
    generator = random.Random(7)
    words = [
        "".join(chr(0x8600 + generator.randrange(120)) for _ in range(generator.choice([2, 3])))
        for _ in range(60)
    ]
    return [
        [*random.Random(f"{seed} {index}").choices(words, k=8), "。"] for index in range(line_count)
    ]


def make_other_standard_corpus(line_count, seed):
    """Return the sentences of `make_corpus`, with the first six words joined in pairs."""
    return [
        [left + right for left, right in zip(words[:6:2], words[1:6:2], strict=True)] + words[6:]
        for words in make_corpus(line_count, seed)
    ]


def test_only_a_changed_inbox_is_trained_on(workspace, inbox):
    assert run_nightly().message == "inbox/labelled contains no corpus yet."
    write_corpus(inbox / "labelled" / "a.txt", make_corpus(300))
    write_corpus(inbox / "labelled" / "bad.txt", [[], *make_corpus(5)], separator="")
    write_corpus(inbox / "labeled" / "c.txt", make_corpus(5))
    write_corpus(inbox / "stray.txt", make_corpus(5))
    state = run_nightly()
    assert state.name == "FilesSetAside"
    assert state.message.startswith(
        "fast:1 is the champion: there was no champion to compare with."
    )
    assert "bad.txt, line 2" in state.message and "goes to inbox/raw" in state.message
    assert "labeled belongs in inbox/labelled/." in state.message and "stray.txt" in state.message

    for name in ("labelled/bad.txt", "stray.txt", "labeled/c.txt"):
        (inbox / name).unlink()
    (inbox / "labeled").rmdir()
    (inbox / "labelled" / "a.txt").touch()
    assert run_nightly().name == "NothingNew"
    previous_times = get_modification_times(workspace.root)
    assert run_nightly().name == "NothingNew"
    assert get_modification_times(workspace.root) == previous_times

    write_corpus(inbox / "labelled" / "b.txt", make_corpus(300, seed=1))
    assert "fast:2 is the champion" in run_nightly().message
    registry = Registry(workspace)
    assert registry.roll_back_champion("fast").number == 1
    write_corpus(inbox / "labelled" / "c.txt", make_corpus(300, seed=4))
    blocked_state, idle_state = run_nightly(), run_nightly()
    assert "fast:3 is not promoted: fast:1 is pinned by a rollback" in blocked_state.message
    assert idle_state.name == "NothingNew"
    for text in (blocked_state.message, idle_state.message, *blocked_state.result().notices):
        assert "To lift the pin, run `cwsflow models promote fast:1`." in text
    registry.promote_version(registry.get_version("fast", 1))
    assert run_nightly().message.startswith("fast:3 is the champion")
    write_corpus(inbox / "labelled" / "d.txt", make_corpus(300, seed=5))
    assert "and deleted fast:1, fast:2." in run_nightly("nightly.keep_versions=1").message
    assert [version.number for version in registry.list_versions()] == [3, 4]

    registry.client.delete_model_version("fast", "4")
    message = run_nightly().message
    assert "fast:4 was deleted in MLflow, so fast:3 became the champion again." in message
    assert message.startswith("fast:5 is the champion") and "no champion" not in message
    for number in "35":
        registry.client.delete_model_version("fast", number)
    assert run_nightly().message.startswith(
        "fast:6 is held as the challenger: the champion, fast:5"
    )


def test_a_file_that_becomes_invalid_falls_back_to_its_last_valid_content(workspace, inbox):
    write_corpus(inbox / "labelled" / "news.txt", make_corpus(300))
    domain = write_corpus(inbox / "labelled" / "domain.txt", make_other_domain_corpus(300))
    run_nightly()
    with domain.open("ab") as file:
        file.write(b"\0\n")
    for seed in (1, 2):  # the fallback also applies in the second run
        write_corpus(inbox / "labelled" / f"{seed}.txt", make_corpus(200, seed))
        state = run_nightly()
        assert "domain.txt, line 301" in state.message and "last good content" in state.message
        assert f"fast:{seed + 1} is the champion" in state.message
        assert get_champion(workspace).read_scores()["dev"]["domain.txt"]["f1"] > 90

    shutil.rmtree(workspace.root / "sentences")
    state = run_nightly()
    assert state.is_failed() and "last good content is gone" in state.message


def test_a_dev_file_adds_to_the_held_out_fraction_of_every_corpus(workspace, inbox):
    write_corpus(inbox / "labelled" / "news.txt", make_corpus(300))
    write_corpus(inbox / "labelled" / "domain.txt", make_other_domain_corpus(300))
    write_corpus(inbox / "dev" / "all", make_corpus(40, seed=3))
    write_corpus(inbox / "test" / "t.txt", make_corpus(40, seed=4))
    run_nightly()
    scores = get_champion(workspace).read_scores()
    assert set(scores["dev"]) == {"news.txt", "domain.txt", "all (corpus)", "all"}
    assert set(scores["test"]) == {"news.txt", "domain.txt", "t.txt", "all"}


def test_another_standard_is_rejected_and_another_domain_is_accepted(workspace, inbox):
    news = write_corpus(inbox / "labelled" / "news" / "a.txt", make_corpus(900))
    run_nightly()
    batch = write_corpus(inbox / "labelled" / "news" / "b.txt", make_other_standard_corpus(1500, 2))
    write_corpus(inbox / "labelled" / "domain.txt", make_other_domain_corpus(300))
    state = run_nightly()
    assert state.name == "FilesSetAside" and "fast:2 is the champion" in state.message
    assert "b.txt: this is another segmentation standard" in state.message
    assert re.search(r"such as \[\w+\] \d+×", state.message)
    assert "domain.txt" not in state.message
    assert cwsflow.load("fast", workspace=workspace.root).cut("今天他去学校")[:2] == ["今天", "他"]

    moved_path = batch.rename(workspace.root / "b.txt")
    with news.open("a", encoding="utf-8") as file:
        file.write("".join(" ".join(words) + "\n" for words in make_other_standard_corpus(60, 3)))
    assert "a.txt: this is another segmentation standard" in run_nightly().message

    assert "fast:3 is not promoted" in (message := retrain_fast(train=[moved_path]).message)
    assert "another segmentation standard" in message
    accepted_state = retrain_fast("gate.accept_other_standard=true", train=[moved_path])
    assert "fast:3 is the champion" in accepted_state.message


def test_the_smaller_corpus_wins_a_conflict_and_the_report_lists_it(workspace, inbox):
    lines = make_corpus(300)
    write_corpus(inbox / "labelled" / "a.txt", lines)
    corrected_lines = [[*words[:4], words[4] + words[5], *words[6:]] for words in lines[:3]]
    write_corpus(inbox / "labelled" / "z.txt", corrected_lines)
    rows = run_nightly().result().conflicts.rows
    assert {(winner, loser) for winner, _, loser, _ in rows} == {("z.txt", "a.txt")}
    assert {row[1] for row in rows} == set(map(" ".join, corrected_lines))


def test_a_champion_trained_on_the_dev_split_is_compared_on_its_original_dev_text(
    workspace, tmp_path
):
    train = write_corpus(tmp_path / "train.txt", make_other_domain_corpus(150))
    dev = write_corpus(tmp_path / "dev.txt", make_other_domain_corpus(100, seed=1))
    retrain_fast("fast.max_characters=600", train=[train], dev=[dev])
    extra_corpus = write_corpus(tmp_path / "more.txt", make_corpus(12))
    undertrained_state = retrain_fast("fast.max_characters=150", train=[train, extra_corpus])
    assert "fast:2 is not promoted" in undertrained_state.message
    assert "fast:3 is the champion" in retrain_fast(train=[train, extra_corpus]).message


@pytest.mark.parametrize("file_name", ["weights.safetensors", "bundle.json"])
def test_a_corrupt_champion_is_retrained(workspace, inbox, file_name):
    write_corpus(inbox / "labelled" / "a.txt", make_corpus(300))
    run_nightly()
    (get_champion(workspace).fetch_bundle() / file_name).write_text("{}")
    assert (
        run_nightly().message
        == "fast:2 is the champion: the previous champion, fast:1, is corrupt."
    )
    assert cwsflow.load("fast", workspace=workspace.root).cut("他去") == ["他", "去"]


def test_the_registry_is_unlocked_while_the_gate_scores(workspace, inbox, monkeypatch):
    for seed in range(2):
        write_corpus(inbox / "labelled" / f"{seed}.txt", make_corpus(300, seed))
        run_nightly()
    decide, compared_champions = promotion.decide_promotion, []

    def roll_back_and_decide(gate, gate_input):
        if not compared_champions:
            rollback_thread = threading.Thread(
                target=Registry(workspace).roll_back_champion, args=["fast"]
            )
            rollback_thread.start()
            rollback_thread.join(30)
            assert not rollback_thread.is_alive()
        compared_champions.append(gate_input.champion.version)
        return decide(gate, gate_input)

    monkeypatch.setattr(promotion, "decide_promotion", roll_back_and_decide)
    write_corpus(inbox / "labelled" / "2.txt", make_corpus(300, 2))
    assert "fast:1 is pinned by a rollback" in run_nightly().message
    assert compared_champions == ["fast:2", "fast:1"]


def test_a_removed_corpus_stays_in_the_model_until_its_removal_is_confirmed(workspace, inbox):
    write_corpus(inbox / "labelled" / "a.txt", make_corpus(1200))
    removed_corpus = write_corpus(inbox / "labelled" / "secret.txt", make_other_domain_corpus(600))
    run_nightly()
    training_id_count = len(get_champion(workspace).get_training_ids())
    removed_corpus.unlink()
    state = run_nightly()
    assert state.name == "FilesSetAside" and state.message.startswith("The inbox has not changed.")
    assert "run `cwsflow confirm-removal labelled/secret.txt`" in state.message

    # Without the state file, as after a restore from a backup, the gate detects the loss.
    saved_state = (state_path := workspace.root / "nightly.json").read_bytes()
    state_path.unlink()
    write_corpus(inbox / "labelled" / "b.txt", make_corpus(40, seed=1))
    state = run_nightly(warm_start=False)
    assert state.message.startswith("fast:2 is held") and "text of secret.txt" in state.message
    assert Registry(workspace).get_version("fast").number == 1
    state_path.write_bytes(saved_state)

    confirm_removal(["labelled/secret.txt"])
    state = run_nightly()
    assert state.message.startswith("fast:2 is the champion")
    assert "from scratch, without the text removed from secret.txt" in state.result().notices[0]
    assert len(get_champion(workspace).get_training_ids()) < training_id_count
    assert run_nightly().name == run_nightly(warm_start=False).name == "NothingNew"

    (inbox / "labelled" / "b.txt").rename(inbox / "labelled" / "c.txt")
    assert run_nightly().name == "NothingNew"
    assert set(json.loads(state_path.read_bytes())["digests"]) == {
        "labelled/a.txt",
        "labelled/c.txt",
    }

    Registry(workspace).client.delete_registered_model("fast")
    write_corpus(inbox / "labelled" / "d.txt", make_corpus(40, seed=2))
    assert re.match("fast:1 is held.*fast:2, was deleted in MLflow", run_nightly().message)


def test_the_command_follows_the_settings_and_prints_the_outcome(workspace, inbox, prefect):
    write_corpus(inbox / "labelled" / "a.txt", make_corpus(300))
    with run_webhook_server() as server:
        (config := workspace.root.with_name("notify.yaml")).write_text(
            f"nightly:\n  notify: {server.url}"
        )
        result = run_cli("nightly", "--preset", "smoke", "--config", config, cwd=config.parent)
    assert "Completed: fast:1 is the champion" in result.stdout, result.stderr
    (notification,), (report_path,) = server.notifications, workspace.root.glob("reports/2*.html")
    assert (notification["title"], notification["type"]) == (
        "cwsflow: fast:1 is the champion",
        "success",
    )
    assert f"to compare with.\n\nReport: {report_path}\n" in notification["message"]
    contents = [path.read_bytes() for path in workspace.root.rglob("*") if path.is_file()]
    assert SECRET.encode() not in b"".join([*contents, (result.stdout + result.stderr).encode()])
    assert json.loads(run_cli("models", "show", "fast").stdout)["version"] == 1


def test_a_run_with_nothing_new_is_recorded_and_imports_no_training_library(tmp_path):
    workspace = tmp_path / "workspace"
    write_corpus(workspace / "inbox" / "labelled" / "news.txt", make_corpus(300))
    assert "Completed: " in run_cli(*CLI_ARGUMENTS, cwd=tmp_path).stdout

    result = run_cli(*CLI_ARGUMENTS, cwd=tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "NothingNew: " in result.stdout
    log = max((workspace / "logs").glob("*-nightly.log")).read_text("utf-8")
    modules = {line.rpartition("|")[2].strip() for line in (result.stderr + log).splitlines()}
    assert "prefect.tasks" in modules
    assert not modules & {"huggingface_hub", "mlflow", "ray", "torch"}
    with closing(sqlite3.connect(workspace / "prefect" / "prefect.db")) as database:
        stages = database.execute(RECORDED_STAGES_QUERY).fetchall()
        messages = [message for (message,) in database.execute("SELECT message FROM log")]
    expected_names = ["Scan the inbox", "Ingest", "Compare standards"]
    assert stages == [(name, "Completed") for name in expected_names]
    assert any("Finished in state NothingNew" in message for message in messages)
