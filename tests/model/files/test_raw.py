"""Reading raw text from files of records."""

import json
import random
import tracemalloc

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cwsflow.model.errors import FileError
from cwsflow.model.files.raw import read_raw_text


def test_a_record_is_one_line(tmp_path):
    records = [{"正文": "甲\n乙"}, {"正文": None}, {"正文": "丙"}]
    (tmp_path / "r.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "r.parquet")
    for path in tmp_path.iterdir():
        assert "".join(read_raw_text(path, column="正文")) == "甲\r乙\n\n丙\n"
        with pytest.raises(FileError, match=r"no column 'text'.*正文"):
            list(read_raw_text(path))


def test_parquet_is_streamed_in_bounded_memory(tmp_path):
    # 40 MB in one row group
    texts = [random.Random(seed).randbytes(5000).hex() for seed in range(4000)]
    pq.write_table(pa.table({"text": texts}), tmp_path / "a.parquet", write_batch_size=64)
    tracemalloc.start()
    initial_bytes = pa.total_allocated_bytes()
    allocated_bytes = [
        pa.total_allocated_bytes() - initial_bytes + tracemalloc.get_traced_memory()[0]
        for _ in read_raw_text(tmp_path / "a.parquet")
    ]
    tracemalloc.stop()
    assert max(allocated_bytes) < 20_000_000
