"""Expanding PATH arguments into local files."""

import pytest

from cwsflow.model.errors import FileError
from cwsflow.model.files.paths import expand_path


def test_directories_and_globs_expand_without_ignored_files(tmp_path):
    directory = tmp_path / "我的 语料"
    (directory / "内").mkdir(parents=True)
    for name in ("甲[1].txt", "内/乙.txt", ".DS_Store", "~$甲.txt", "丙.txt.part"):
        (directory / name).touch()
    assert [path.name for path in expand_path(directory)] == ["乙.txt", "甲[1].txt"]
    assert (
        expand_path(directory / "甲[1].txt")
        == expand_path(f"{directory}/*.txt")
        == [directory / "甲[1].txt"]
    )
    with pytest.raises(FileError, match="no such file"):
        expand_path(f"{directory}/*.conllu")
