"""Storage on S3, against a server on loopback."""

import os
import subprocess
import sys
import threading
import time

import pyarrow as pa
import pytest
from support import find_free_port, wait_until

from cwsflow.model.errors import FileError
from cwsflow.tasks.runtime.storage import Store

TABLE = pa.table({"text": ["你好"]})


@pytest.mark.parametrize("root", ["s3://shards", None], ids=["s3", "directory"])
def test_a_path_may_contain_chinese_spaces_and_uri_delimiters(s3, tmp_path, root):
    store = Store.from_location(f"{root or tmp_path}/分词 模型#1?%41")
    assert not store.has_table("a.parquet") and store.read_json("a.json") is None
    store.write_table("a.parquet", TABLE)
    assert store.has_table("a.parquet") and store.read_table("a.parquet") == TABLE
    (source := tmp_path / "源" / "词表").mkdir(parents=True)
    (source / "一 二.txt").write_text("words")
    store.upload_directory("模型", source.parent)
    store.download_directory("模型", tmp_path / "副本")
    assert (tmp_path / "副本" / "词表" / "一 二.txt").read_text() == "words"
    store.delete("模型")
    assert store.list_entries("模型") == []


def test_a_killed_worker_leaves_no_copy_of_a_model(s3, tmp_path):
    Store("s3://shards/killed").write_json("model/weights.json", [1])
    script = """
import sys
from cwsflow.tasks.runtime.storage import Store
print(Store("s3://shards/killed").get_local_directory("model"), flush=True)
sys.stdin.read()
"""
    command, pipe = [sys.executable, "-P", "-c", script], subprocess.PIPE
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment) as worker:
        assert worker.stdout.readline()
        assert len(list(tmp_path.rglob("weights.json"))) == 1
        worker.kill()
    wait_until(lambda: not list(tmp_path.iterdir()), 10)


def test_an_outage_is_retried_but_a_wrong_address_is_not(s3, monkeypatch, caplog):
    store = Store("s3://shards/outage")
    store.write_table("a.parquet", TABLE)
    s3.server.stop()

    def restart_server():
        wait_until(lambda: "Waiting for a server" in caplog.text, 60)
        s3.start()

    (restart_thread := threading.Thread(target=restart_server)).start()
    assert store.has_table("a.parquet")
    restart_thread.join()
    assert "Waiting for a server" in caplog.text

    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{find_free_port()}")
    start_time = time.monotonic()
    with pytest.raises(FileError, match=r"s3://other/a\.parquet: cannot read it"):
        Store("s3://other").has_table("a.parquet")
    assert time.monotonic() < start_time + 60
