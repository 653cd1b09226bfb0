"""Parses are cached by their text, and parsing recovers from failures."""

import sys

import pytest
from small_shards import use_small_shards
from support import (
    EXTERNAL_PARSER_SCRIPT,
    create_run,
    get_modification_times,
    ingest_corpora,
    make_corpus,
    prepare_graphs,
    write_corpus,
)

from cwsflow.tasks.data.dataset import Split

pytestmark = pytest.mark.usefixtures("ray")


@pytest.fixture
def small_shards(monkeypatch):
    use_small_shards(monkeypatch)


def get_shard_names(corpora):
    return {shard.name for corpus in corpora for shard in corpus.shards}


def test_only_new_text_is_parsed_and_a_truncated_shard_is_rebuilt(tmp_path):
    old_path, new_path = (
        write_corpus(tmp_path / f"{size}.txt", make_corpus(size)) for size in (50, 70)
    )
    run = create_run(tmp_path)
    prepare_graphs(run, old_path)
    initial_times = get_modification_times(run.workspace.root / "parses")
    old_path.write_bytes(old_path.read_text("utf-8").replace("\n", "\r\n").encode("gbk"))
    prepare_graphs(run := create_run(tmp_path, "splits.dev_percent=20"), old_path, new_path)
    final_times = get_modification_times(run.workspace.root / "parses")
    assert (len(initial_times), len(final_times)) == (1, 2)
    assert initial_times.items() <= final_times.items()

    used_files = [
        path
        for path in get_modification_times(run.workspace.root)
        if any(name in str(path) for name in run.runtime.used_paths)
    ]
    contents = {path: path.read_bytes() for path in used_files}
    assert len(contents) >= 9
    for path, content in contents.items():
        path.write_bytes(content[: len(content) // 2])
    prepare_graphs(run, old_path, new_path)
    assert {path: path.read_bytes() for path in contents} == contents


def test_a_killed_parse_worker_is_replaced(tmp_path):
    marker_file = tmp_path / "killed"
    kill_script = f"import os\nif not os.path.exists({str(marker_file)!r}):\n"
    kill_script += (
        f"    open({str(marker_file)!r}, 'w'); os.kill(os.getppid(), 9); raise SystemExit\n"
    )
    (tmp_path / "parser.py").write_text(kill_script + EXTERNAL_PARSER_SCRIPT, "utf-8")
    (create_run(tmp_path).workspace.root / "config.yaml").write_text(
        f"parser: command\nparser_command: [{sys.executable}, {tmp_path / 'parser.py'}]"
    )
    run = create_run(tmp_path)
    graphs = prepare_graphs(run, write_corpus(tmp_path / "a.txt", make_corpus(30)))
    assert marker_file.exists()
    heads = run.runtime.store.read_table(graphs.shards[Split.TRAIN][0])["parse_head"].to_pylist()
    assert heads[0][:3] == [-1, 0, 1]


def test_an_edited_file_keeps_most_shards_and_all_its_parses(tmp_path, small_shards):
    lines, log = make_corpus(600), tmp_path / "parsed"
    script = (
        f"import io, sys\ntext = sys.stdin.buffer.read()\nopen({str(log)!r}, 'ab').write(text)\n"
    )
    script += "sys.stdin = io.TextIOWrapper(io.BytesIO(text))\n"
    (tmp_path / "parser.py").write_text(script + EXTERNAL_PARSER_SCRIPT, "utf-8")
    config = f"parser: command\nparser_command: [{sys.executable}, {tmp_path / 'parser.py'}]"
    (create_run(tmp_path).workspace.root / "config.yaml").write_text(config)
    path = write_corpus(tmp_path / "a.txt", lines)
    prepare_graphs(run := create_run(tmp_path), path)
    initial_shard_names = get_shard_names(ingest_corpora(run, path))
    log.unlink()

    write_corpus(path, [*lines[5:300], ["新", "句子", "。"], *lines[300:]])
    graphs = prepare_graphs(run := create_run(tmp_path), path)
    new_shard_names = get_shard_names(ingest_corpora(run, path)) - initial_shard_names
    assert len(new_shard_names) < len(initial_shard_names) / 3
    assert log.read_text("utf-8").split() == ["新句子。"]
    for row in run.runtime.store.read_table(graphs.shards[Split.TRAIN][0]).to_pylist():
        assert row["parse_end"][-1] == len(row["text"])
