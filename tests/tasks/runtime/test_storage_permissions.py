"""Unreadable storage is a permission error. It never looks empty."""

import pyarrow as pa
import pytest
from permissions import restrict_access

from cwsflow.model.errors import PermissionDeniedError
from cwsflow.tasks.runtime.storage import Store


@pytest.mark.parametrize(
    ("method", "name"),
    [
        ("exists", "shards/a.parquet"),
        ("has_table", "shards/a.parquet"),
        ("read_table", "shards/a.parquet"),
        ("read_json", "shards/a.json"),
        ("has_directory", "shards/nested"),
        ("list_entries", "shards"),
        ("list_entries", "shards/nested"),
        ("delete", "shards/a.parquet"),
    ],
)
def test_unreadable_storage_does_not_look_empty(tmp_path, method, name):
    store = Store.from_location(tmp_path)
    store.write_table("shards/a.parquet", pa.table({"id": [1]}))
    with restrict_access(tmp_path / "shards"), pytest.raises(PermissionDeniedError) as raised:
        getattr(store, method)(name)
    assert str(raised.value).endswith(f"permission on {tmp_path / 'shards'}")


def test_a_recursive_listing_does_not_skip_an_unreadable_directory(tmp_path):
    store = Store.from_location(tmp_path)
    store.write_json("shards/nested/a.json", 1)
    with (
        restrict_access(tmp_path / "shards/nested"),
        pytest.raises(PermissionDeniedError) as raised,
    ):
        store.list_entries("shards", recursive=True)
    assert str(tmp_path / "shards/nested") in str(raised.value)
