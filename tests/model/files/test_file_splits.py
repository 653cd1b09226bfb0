"""Reading a file in splits gives the same text and errors as reading it in one pass."""

import bz2
import gzip
import json
import pickle

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cwsflow.model.errors import FileError
from cwsflow.model.files.file_splits import split_file, to_file_split
from cwsflow.model.files.labeled_corpus import read_labeled_corpus, split_labeled_file
from cwsflow.model.files.paths import compute_file_digest, expand_path
from cwsflow.model.files.raw import read_raw_text
from cwsflow.model.files.s3 import open_s3

TEXT = "".join(f"第{index}行：今天的天氣很好，我們一起去公園散步。\n" for index in range(300))
COMPRESSORS = {
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


@pytest.fixture
def s3_bucket(s3):
    return "s3://shards"


def read_all_text(sources, **options):
    return "".join(block for source in sources for block in read_raw_text(source, **options))


@given(st.text("甲乙a \n", max_size=40), st.integers(1, 30))
def test_splits_contain_each_line_exactly_once(tmp_path_factory, text, split_bytes):
    path = tmp_path_factory.getbasetemp() / "lines.txt"
    path.write_text(text, "utf-8")
    assert read_all_text(split_file(path, split_bytes, "utf-8")) == read_all_text(
        [path], encoding="utf-8"
    )


@pytest.mark.parametrize(
    ("encoding", "line_ending", "is_splittable"),
    [("gbk", "\r\n", True), ("big5", "\n", True), ("utf-16", "\n", False), ("utf-8", "\r", False)],
)
def test_splits_keep_the_encoding_and_line_endings_of_the_file(
    tmp_path, encoding, line_ending, is_splittable
):
    (tmp_path / "a").write_bytes(TEXT.replace("\n", line_ending).encode(encoding))
    file_splits = pickle.loads(pickle.dumps(split_file(tmp_path / "a", 100)))
    assert (len(file_splits) > 1) == is_splittable
    assert read_all_text(file_splits).replace("\r", "") == TEXT


def test_an_error_in_a_split_reports_the_line_number_in_the_file(tmp_path):
    lines = [json.dumps({"text": line}) for line in TEXT.split()]
    lines[250] = "{"
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    with pytest.raises(FileError, match=r"a\.jsonl, line 251"):
        read_all_text(split_file(tmp_path / "a.jsonl", 1000))
    texts = TEXT.replace("第250", "\0").split()
    pq.write_table(pa.table({"text": texts}), tmp_path / "a.parquet", row_group_size=40)
    file_splits = split_file(tmp_path / "a.parquet", 1000)
    assert len({file_split.compute_digest() for file_split in file_splits}) == 8
    assert read_all_text(file_splits).split() == texts
    with pytest.raises(FileError, match=r"a\.parquet, line 251.*NUL"):
        read_all_text(file_splits, allow_nul=False)


def test_splits_of_a_labeled_file_keep_its_format_and_validation(tmp_path):
    path, line = tmp_path / "a.txt", "我们/r 明天/t 去/v 图书馆/n 。/w\n"

    def read_splits():
        file_splits = split_labeled_file(path, 1000)
        return len(file_splits), [
            words for file_split in file_splits for _, words in read_labeled_corpus(file_split)
        ]

    path.write_text(line * 600, "gbk")
    assert read_splits() == (20, [["我们", "明天", "去", "图书馆", "。"]] * 600)
    path.write_text("我\tB\n们\tE\n去\tS\n\n" * 600, "utf-8")
    assert read_splits() == (1, [["我们", "去"]] * 600)
    path.write_text("我们 明天 去 。\n" * 600 + line, "gbk")
    with pytest.raises(FileError, match="line 601: these words have tags"):
        read_splits()


def test_appending_to_a_file_keeps_the_digests_of_earlier_splits(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text(TEXT, "utf-8")
    old_splits = split_file(path, 1000)
    old_digests = [file_split.compute_digest() for file_split in old_splits]
    assert old_splits[0].is_available()
    assert to_file_split(path).compute_digest() == compute_file_digest(path)
    path.write_text(TEXT * 2, "utf-8")
    assert not old_splits[0].is_available()
    new_digests = [file_split.compute_digest() for file_split in split_file(path, 1000)]
    assert new_digests[: len(old_splits) - 1] == old_digests[:-1]


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_a_compressed_file_is_read_and_its_truncation_is_detected(tmp_path, suffix):
    path, compressed = tmp_path / f"a.txt{suffix}", COMPRESSORS[suffix](TEXT.encode())
    path.write_bytes(compressed * 2)
    assert read_all_text(split_file(path, 100)) == TEXT * 2
    path.write_bytes(compressed[:-20])
    with pytest.raises(FileError, match=f"a.txt{suffix}"):
        read_all_text([path])


def test_s3_paths_and_globs_expand_into_readable_splits(s3_bucket):
    filesystem, root = open_s3(f"{s3_bucket}/我的 语料#1")
    names = ["a/b/丙.txt", "a/乙.txt.zst", "甲[1].txt"]
    for name in [*names, "_SUCCESS", ".hidden/x.txt"]:
        with filesystem.open_output_stream(f"{root}/{name}") as file:
            file.write(TEXT.encode())

    def list_matches(pattern):
        return [path.key.removeprefix(f"{root}/") for path in expand_path(f"s3://{root}/{pattern}")]

    assert list_matches("") == list_matches("*") == list_matches("**") == names
    assert list_matches("*.txt") == list_matches("甲[1].txt") == ["甲[1].txt"]
    assert list_matches("**/*.txt") == ["a/b/丙.txt", "甲[1].txt"]
    assert list_matches("?/*.zst") == list_matches("a/乙*") == ["a/乙.txt.zst"]
    with pytest.raises(FileError, match="no such file"):
        list_matches("*.csv")
    file_splits = [
        file_split for path in expand_path(f"s3://{root}") for file_split in split_file(path, 9000)
    ]
    assert len(file_splits) > 3 and all(file_split.is_available() for file_split in file_splits)
    assert read_all_text(file_splits) == TEXT * 3
