"""A small raw corpus in several file formats, for the tests of corpus jobs."""

import gzip
import json
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
from support import make_corpus

from cwsflow.model.catalog import CATALOG
from cwsflow.model.files.paths import expand_path
from cwsflow.tasks.corpus import ngrams, parse

TEXTS = ["".join(words) for words in make_corpus(120)]
TEXTS[7], TEXTS[8] = "", " 他说：\nHello  world。\u200b"
RECORDS = [{"id": index, "text": text} for index, text in enumerate(TEXTS)]


def use_small_partitions(monkeypatch):
    monkeypatch.setitem(CATALOG, "fast", replace(CATALOG["fast"], partition_characters=400))
    monkeypatch.setattr(parse, "PARTITION_CHARACTERS", 1000)
    monkeypatch.setattr(ngrams, "_PARTITION_CHARACTERS", 1000)


def write_record_files(directory):
    """Write RECORDS to three files: one read by byte range, one by row group and one by copying."""
    directory.mkdir()
    lines = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
    (directory / "a.jsonl").write_text(lines, "utf-8")
    pq.write_table(pa.Table.from_pylist(RECORDS), directory / "b.parquet", row_group_size=25)
    (directory / "c.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    return expand_path(directory)
