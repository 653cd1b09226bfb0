"""The `retrain` flow from end to end, mostly through the command line."""

import json
import shutil
import subprocess

import pyarrow.parquet as pq
import pytest
from support import (
    find_free_port,
    get_modification_times,
    make_corpus,
    run_cli,
    write_corpus,
)

import cwsflow
from cwsflow.conf.workspace import Workspace
from cwsflow.flows.retrain import retrain
from cwsflow.model.catalog import MODELS
from cwsflow.tasks.registry.client import Registry


def read_column(workspace, pattern, name):
    tables = [
        table for table in map(pq.read_table, workspace.glob(pattern)) if name in table.schema.names
    ]
    assert tables
    return [value for table in tables for value in table[name].to_pylist()]


def test_every_model_becomes_a_champion(trained):
    root, _, result = trained
    models = json.loads(run_cli("models", "list", "--json", cwd=root).stdout)
    assert {(model["name"], model["version"], model["champion"]) for model in models} == {
        (name, 1, True) for name in MODELS
    }
    assert all(model["test_f1"] > 90 for model in models)
    assert all(text in result.stdout for text in ("OOV words", "test.txt", "A sample sentence"))
    assert "INFO" not in result.stdout + result.stderr


def test_the_suggested_command_runs_as_printed(trained):
    root, _, result = trained
    command = result.stdout.split("Try it: ")[1].strip()
    output = subprocess.check_output(command, shell=True, cwd=root, encoding="utf-8")
    assert "".join(output.split()) == "武汉市长江大桥"


def test_an_input_error_in_a_stage_fails_the_run_with_its_message(workspace, tmp_path):
    write_corpus(tmp_path / "corpus" / "a.txt", make_corpus(50))
    write_corpus(tmp_path / "corpus" / "b.txt", make_corpus(5), separator="")
    state = retrain(["corpus"], models=["fast"], return_state=True)
    assert state.is_failed() and state.message.startswith("corpus/b.txt, line 1")


def test_graphs_contain_syntax_words_and_ngrams(trained):
    for name in ("parse_head", "word_id", "ngram_id"):
        assert all(read_column(trained[0] / "workspace", "graphs/*/train-*.parquet", name))


def test_a_held_out_sentence_is_in_no_training_input(trained):
    workspace = trained[0] / "workspace"
    assert (
        sum("饕餮" in text for text in read_column(workspace, "sentences/*.parquet", "text")) == 13
    )
    for pattern, name in [
        ("lexicons/*/*.parquet", "word"),
        ("ngrams/*/ngrams.parquet", "ngram"),
        ("graphs/*/*.parquet", "text"),
        ("labels/*.parquet", "text"),
    ]:
        values = read_column(workspace, pattern, name)
        assert any("图书馆" in value for value in values)
        assert not any("饕餮" in value for value in values)


def test_mlflow_has_curves_settings_and_digests(trained):
    registry = Registry(Workspace(trained[0] / "workspace"))
    version = registry.get_version("hgnseg")
    losses = registry.client.get_metric_history(version.run_id, "loss")
    assert losses[-1].value < losses[0].value
    assert len(registry.client.get_metric_history(version.run_id, "checkpoint_dev_f1")) == 2
    assert json.loads(version.tags["settings"])["encoder"] == "random"
    assert [len(corpus["digest"]) for corpus in json.loads(version.tags["corpora"])] == [64] * 3


def test_a_second_run_rewrites_no_shard_or_model(trained):
    root, arguments, _ = trained
    previous_times = get_modification_times(root / "workspace") | get_modification_times(
        root / "workspace", "**/*.safetensors"
    )
    result = run_cli("retrain", *arguments, cwd=root)
    assert result.stdout.count("already the champion") == 3
    assert (
        get_modification_times(root / "workspace")
        | get_modification_times(root / "workspace", "**/*.safetensors")
        == previous_times
    )


def test_show_and_export_work_in_a_moved_workspace(trained, tmp_path):
    moved_workspace = shutil.copytree(trained[0] / "workspace", tmp_path / "workspace")
    details = json.loads(run_cli("models", "show", "hgnseg:1", cwd=tmp_path).stdout)
    assert details["scores"]["test"]["test.txt"]["gold_words"] > 400
    assert run_cli("models", "export", "hgnseg", "out", cwd=tmp_path).returncode == 0
    assert (
        "already exists and is not an empty directory"
        in run_cli("models", "export", "fast", "out", cwd=tmp_path).stderr
    )
    with pytest.raises(cwsflow.InputError, match="no version 7"):
        cwsflow.load("fast:7", workspace=moved_workspace)
    shutil.rmtree(moved_workspace)
    words = ["今天", "他", "去", "学校", "看", "了", "茶", "。"]
    assert cwsflow.load(tmp_path / "out").cut("".join(words)) == words


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["--train", "absent.txt"], "absent.txt: no such file"),
        (["--train", "empty.txt"], "empty.txt is empty"),
        (["--train", "raw.txt"], "raw.txt, line 1: this is raw text"),
        (["--set", "hgnseg.train.epoch=2"], "did you mean hgnseg.train.epochs"),
        (["--set", "workers.count=0"], "workers.count: Input should be greater"),
        (["--set", "workers.count=999"], "lower workers.count"),
        (["--set", "workers.gpu=true", "--set", "workers.count=99"], "need a GPU each"),
        (["--set", "parser=."], "without the weights"),
        (["--config", "raw.txt"], "raw.txt: expected settings"),
        ([], "no Ray cluster at RAY_ADDRESS"),
    ],
)
def test_invalid_input_is_rejected_before_any_server_starts(tmp_path, arguments, expected_message):
    write_corpus(tmp_path / "good.txt", make_corpus(20))
    write_corpus(tmp_path / "raw.txt", make_corpus(20), separator="")
    write_corpus(tmp_path / "empty.txt", [[], []])
    env = {} if arguments else {"RAY_ADDRESS": f"127.0.0.1:{find_free_port()}"}
    common_arguments = ["retrain", "--preset", "smoke", "--train", "good.txt"]
    result = run_cli(*common_arguments, *arguments, cwd=tmp_path, env=env, timeout=60)
    assert result.returncode == 1
    assert expected_message in result.stderr
    assert not list(tmp_path.glob("workspace/**/*.db"))
