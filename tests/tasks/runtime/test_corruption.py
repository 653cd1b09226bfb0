"""Detecting and deleting corrupt shards."""

import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cwsflow.model.errors import CorruptFileError
from cwsflow.model.sorting.external import open_sorted_file, write_sorted_file
from cwsflow.tasks.runtime.corruption import delete_corrupt_shards, pop_corrupt_names
from cwsflow.tasks.runtime.storage import Store

KEY = "a" * 32
TABLE = pa.table({"text": ["你好", "再见"], "starts": [[0], [0, 1]]})
TABLE_NAME, SORTED_NAME = f"sentences/{KEY}.parquet", f"splits/{KEY}/claims"
CHECKPOINT_NAME = f"checkpoints/{KEY}/state.pt"
USED_PATHS = [TABLE_NAME, f"splits/{KEY}", f"checkpoints/{KEY}", f"models/{KEY}"]


@pytest.fixture
def store(tmp_path):
    store = Store.from_location(tmp_path)
    store.write_table(TABLE_NAME, TABLE)
    write_sorted_file(store, SORTED_NAME, np.arange(8, dtype=np.uint64).reshape(4, 2))
    store.write_json(f"splits/{KEY}/sums.json", [])
    with store.create(CHECKPOINT_NAME) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("data", b"weights" * 100)
    return store


def flip_bits(content, index, mask=0xFF):
    return content[:index] + bytes([content[index] ^ mask]) + content[index + 1 :]


def test_no_changed_bit_of_a_table_changes_what_is_read(store, tmp_path):
    content, path = (tmp_path / TABLE_NAME).read_bytes(), tmp_path / "copy.parquet"
    assert pq.read_table(tmp_path / TABLE_NAME) == TABLE
    undetected_count = 0
    for index in range(len(content)):
        path.write_bytes(flip_bits(content, index, 1 << index % 8))
        try:
            assert store.read_table(path.name) == TABLE
            undetected_count += 1
        except CorruptFileError:
            continue
    assert undetected_count <= len("cwsflow.crc32") + 2  # only the checksum's own key is exempt


@pytest.mark.parametrize("name", [TABLE_NAME, SORTED_NAME, CHECKPOINT_NAME])
def test_only_the_corrupt_shard_is_deleted(store, tmp_path, name):
    assert delete_corrupt_shards(store, USED_PATHS) == set()
    content = (tmp_path / name).read_bytes()
    for corrupt_content in (b"", content[:-9], flip_bits(content, 50), flip_bits(content, 0)):
        (tmp_path / name).write_bytes(corrupt_content)
        assert delete_corrupt_shards(store, USED_PATHS) == {name}
        assert not store.exists(name) and pop_corrupt_names(store) == set()


def test_readers_record_a_truncated_shard_but_not_a_missing_one(store, tmp_path):
    def check_files():
        return (
            store.has_table(TABLE_NAME),
            bool(open_sorted_file(store, SORTED_NAME)),
            store.has_archive(CHECKPOINT_NAME),
        )

    names = {TABLE_NAME, SORTED_NAME, CHECKPOINT_NAME}
    assert all(check_files()) and pop_corrupt_names(store) == set()
    for name in names:
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-9])
    assert not any(check_files()) and pop_corrupt_names(store) == names
    for name in names:
        store.delete(name)
    assert not any(check_files()) and pop_corrupt_names(store) == set()


def test_a_file_of_a_model_is_never_deleted(store):
    store.write_json(name := f"models/{KEY}/artifacts/learnt.parquet", "not a table")
    assert not store.has_table(name) and pop_corrupt_names(store) == set()
    assert delete_corrupt_shards(store, USED_PATHS) == set() and store.exists(name)
