"""Saving to the inbox, and withdrawing from it."""

import gzip
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from filelock import FileLock
from review_support import read_saved_corrections
from support import make_corpus

from cwsflow.conf.settings import ReadingSettings
from cwsflow.model.errors import FileError, InputError
from cwsflow.model.files.labeled_corpus import read_corrections
from cwsflow.review import inbox_files
from cwsflow.review.corrections import CorrectionIndex


@pytest.fixture
def index(empty_workspace):
    return CorrectionIndex(empty_workspace, ReadingSettings())


def test_the_inbox_has_the_accepted_items_in_order(index, empty_workspace, monkeypatch):
    monkeypatch.setattr(inbox_files, "_FULL_FILE_BYTES", 150)
    rng, expected = random.Random(0), []
    for words in make_corpus(25):
        index.files.append_item(" ".join(words))
        expected.append(words)
        if rng.random() < 0.4:
            index.files.remove_latest(" ".join(expected.pop(rng.randrange(len(expected)))))
    assert read_saved_corrections(empty_workspace) == expected
    assert 2 < len(index.files.list_files()) < len(expected)


def test_no_file_changes_during_a_run_and_its_files_are_merged_afterwards(index, empty_workspace):
    lines = make_corpus(4)
    index.files.append_item(" ".join(lines[0]))
    (path,) = index.files.list_files()
    modification_time = path.stat().st_mtime_ns
    with FileLock(empty_workspace.get_lock_path("run")), ThreadPoolExecutor(1) as pool:
        list(pool.map(index.files.append_item, map(" ".join, lines[1:3])))
    assert path.stat().st_mtime_ns == modification_time
    assert read_saved_corrections(empty_workspace) == lines[:3]
    index.files.append_item(" ".join(lines[3]))
    assert index.files.list_files() == [path] and read_saved_corrections(empty_workspace) == lines


@pytest.mark.parametrize("text", ["# 备注\n长江 大桥", "长江/ns 大桥/n\n", "# UNREVIEWED\n"])
def test_a_manual_edit_survives_the_next_item(index, text):
    index.files.append_item("长江 大桥")
    (path,) = index.files.list_files()
    path.write_text(text)
    index.files.append_item("研究 生命")
    assert path.read_text("utf-8-sig").startswith(text)
    assert list(read_corrections(index.files.list_files()[-1]))[-1][1] == ["研究", "生命"]


def test_files_use_the_encoding_that_runs_are_told_to_read(empty_workspace):
    files = CorrectionIndex(empty_workspace, ReadingSettings(encoding="gbk")).files
    files.append_item("长江 大桥")
    assert list(read_corrections(*files.list_files(), "gbk")) == [(1, ["长江", "大桥"])]
    with pytest.raises(InputError, match="encoding=gbk cannot store"):
        files.append_item("𠮷野家")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
def test_withdrawal_keeps_every_other_byte_of_a_users_file(index, empty_workspace, encoding):
    lines = ["# 备注", "武汉市/ns 长江/ns 大桥/n", "噬魂棒/n", "研究/v 生命/n 的/u 起源/n", ""]
    path = empty_workspace.root / "inbox/corrections/mine.txt"
    path.write_bytes("\r\n".join(lines).encode(encoding))
    index.refresh_files()
    index.withdraw_correction(*index.search_corrections("噬魂棒"))
    assert path.read_bytes() == "\r\n".join(lines[:2] + lines[3:]).encode(encoding)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt.gz", gzip.compress("长江 大桥\n噬魂棒\n".encode())),
        ("a.txt", "长 B\n江 E\n\n噬 B\n魂 M\n棒 E\n".encode()),
        ("a.json", '[{"words": ["长江", "大桥"]}, {"words": ["噬魂棒"]}]'.encode()),
    ],
    ids=["compressed", "several lines", "part of a line"],
)
def test_a_correction_that_is_not_one_line_is_left_alone(index, empty_workspace, name, content):
    (path := empty_workspace.root / "inbox/corrections" / name).write_bytes(content)
    index.refresh_files()
    with pytest.raises(FileError, match="edit the file instead"):
        index.withdraw_correction(*index.search_corrections("噬魂棒"))
    assert path.read_bytes() == content
