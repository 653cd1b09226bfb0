"""Reloading the files of `serve --dict`, with each poll called directly."""

import os

import pytest

from cwsflow.model.errors import FileError
from cwsflow.serving import dictionary
from cwsflow.serving.dictionary import DictionaryWatcher, SharedDictionary

WORDS = ["长江大桥", "云计算平台", "量子纠缠"]
CONTENT = "".join(f"{word}\n" for word in WORDS).encode()


@pytest.fixture
def shared(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(dictionary, "_RETRY_SECONDS", 0)
    monkeypatch.setattr(dictionary, "_RETRY_COST_FACTOR", 0)
    monkeypatch.setattr(dictionary.logger.parent, "propagate", True)
    return SharedDictionary(tmp_path_factory.mktemp("shared"))


@pytest.fixture
def path(tmp_path):
    (tmp_path / "words.txt").write_bytes(CONTENT)
    return tmp_path / "words.txt"


def poll_files(watcher, count=2):
    for _ in range(count):
        watcher.poll_files()


def test_a_missing_file_is_an_error_at_start(shared, tmp_path):
    with pytest.raises(FileError, match=r"no such file.*--dict"):
        DictionaryWatcher([str(tmp_path / "absent.txt")], None, shared)


def test_a_change_is_loaded_once_it_is_stable(shared, path):
    watcher = DictionaryWatcher([str(path)], None, shared)
    revision = shared.read_revision()
    poll_files(watcher)
    for word in ("人工智能", "机器学习"):
        path.write_text(word, "utf-8")
        watcher.poll_files()
    assert (shared.read_entries(), shared.read_revision()) == (WORDS, revision)
    watcher.poll_files()
    assert shared.read_entries() == ["机器学习"] and shared.read_revision() != revision
    path.write_text("\n")
    poll_files(watcher)
    assert (shared.read_entries(), shared.is_stale()) == ([], False)


def test_a_renamed_file_with_the_same_size_and_time_is_loaded(shared, path):
    watcher = DictionaryWatcher([str(path)], None, shared)
    (replacement := path.with_name("new")).write_bytes(CONTENT.replace(*map(str.encode, "长黄")))
    os.utime(replacement, ns=(0, path.stat().st_mtime_ns))
    replacement.replace(path)
    poll_files(watcher)
    assert shared.read_entries() == ["黄江大桥", *WORDS[1:]]


@pytest.mark.parametrize("pattern", ["words.txt", ".", "*.txt"])
def test_a_config_map_is_followed(shared, tmp_path, pattern):
    for name, word in (("..1", "长江大桥"), ("..2", "黄河大桥")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "words.txt").write_text(word, "utf-8")
    (tmp_path / "..data").symlink_to("..1")
    (tmp_path / "words.txt").symlink_to("..data/words.txt")
    watcher = DictionaryWatcher([str(tmp_path / pattern)], None, shared)
    (tmp_path / "..data_tmp").symlink_to("..2")
    (tmp_path / "..data_tmp").replace(tmp_path / "..data")
    poll_files(watcher)
    assert shared.read_entries() == ["黄河大桥"]


def test_files_that_are_added_to_a_directory_or_removed_are_followed(shared, path):
    watcher = DictionaryWatcher([str(path.parent)], None, shared)
    path.with_name("z.txt").write_text("人工智能", "utf-8")
    poll_files(watcher)
    assert shared.read_entries() == [*WORDS, "人工智能"]
    path.unlink()
    poll_files(watcher)
    assert shared.read_entries() == ["人工智能"]


@pytest.mark.parametrize(
    "content",
    [None, b"", CONTENT[:19], CONTENT[:20], b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\xff\xfe"],
    ids=["missing", "empty", "inside_a_word", "inside_a_character", "binary"],
)
def test_an_invalid_file_leaves_the_last_valid_entries_and_is_logged_once(
    shared, path, content, caplog
):
    watcher = DictionaryWatcher([str(path)], None, shared)
    path.unlink() if content is None else path.write_bytes(content)
    poll_files(watcher, 4)
    assert (shared.read_entries(), shared.is_stale()) == (WORDS, True)
    (record,) = caplog.records
    assert str(path) in record.getMessage()
    path.write_bytes(CONTENT + "人工智能".encode())
    poll_files(watcher)
    assert (shared.read_entries(), shared.is_stale()) == ([*WORDS, "人工智能"], False)


def test_a_file_is_not_loaded_while_its_writer_stalls(shared, path):
    watcher = DictionaryWatcher([str(path)], None, shared)
    with path.open("wb", 0) as file:
        file.write("人工智能\n".encode())
        poll_files(watcher)
        assert (shared.read_entries(), shared.is_stale()) == (WORDS, True)
    watcher.poll_files()
    assert (shared.read_entries(), shared.is_stale()) == (["人工智能"], False)
