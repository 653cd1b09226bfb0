"""The values of `word_list`, and the licence notices of the lists."""

import pytest

from cwsflow.model.lexicon.word_list_sources import (
    format_word_list_names,
    read_license_notice,
    split_word_list_names,
)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("none", "none"),
        ((), "none"),
        ("jieba", "jieba"),
        ("lists/words.txt", "words.txt"),
        ("jieba, cedict,jieba", "jieba,cedict"),
        (("jieba", "lists/words.txt"), "jieba,words.txt"),
    ],
)
def test_names_are_formatted_without_directories_or_duplicates(names, expected):
    assert format_word_list_names(names) == expected


def test_the_path_of_a_file_may_contain_a_comma(tmp_path):
    (path := tmp_path / "words, 2026.txt").touch()
    assert split_word_list_names(str(path)) == [str(path)]


def test_the_notice_has_the_licence_of_each_packaged_list_in_use():
    notice = read_license_notice("jieba,cedict,wordfreq,words.txt")
    assert all(name in notice for name in ("MIT License", "CC-CEDICT", "SUBTLEX", "ShareAlike"))
    assert "ShareAlike" not in read_license_notice("jieba")
    assert read_license_notice("none") == read_license_notice("words.txt") == ""
