"""Reading a word list, and merging a user dictionary into it."""

import pyarrow as pa
import pytest

from cwsflow.conf.loading import load_settings
from cwsflow.model.errors import InputError
from cwsflow.model.files.dictionary import Entry
from cwsflow.model.files.paths import compute_file_digest
from cwsflow.model.lexicon.word_list import (
    MAX_SMALL_DICTIONARY_SIZE,
    WORD_LIST_SCHEMA,
    compute_word_list_digest,
    merge_dictionary,
    read_word_list,
    select_feature_entries,
)


def to_features_by_word(word_list):
    return {row["word"]: (row["level"], row["tag"]) for row in word_list.to_pylist()}


def test_the_jieba_list_has_levels_tags_and_only_chinese_words():
    word_list = to_features_by_word(read_word_list("jieba"))
    assert len(word_list) > 300_000 and "a恤" not in word_list and "的" not in word_list
    assert word_list["我们"][0] > word_list["丘疹"][0] > 0
    assert word_list["毛泽东"][1] != word_list["丘疹"][1] == word_list["苹果"][1]
    assert not len(read_word_list("none"))


def test_the_default_lists_have_recent_words_as_frequent_ones():
    table = read_word_list(load_settings().word_list)
    word_list = to_features_by_word(table)
    assert table.schema == WORD_LIST_SCHEMA and len(word_list) == len(table) < 400_000
    for word in ("微信", "网红", "雾霾", "美团", "吐槽", "卡顿", "网约车", "支付宝", "魅族"):
        assert word_list[word][0] >= 4
    assert word_list["一价"][0] == 2 and word_list["点赞"] == word_list["雾霾"] == (4, 1)
    assert not {"很累", "这是", "之王", "张继科", "政治人物"} & set(word_list)
    # jieba's list has both as frequent words, but only the first is a headword of CC-CEDICT.
    assert word_list["我们"][0] == 6 and word_list["这件"][0] == 3
    assert word_list["苹果"][1] == 1


def test_several_lists_give_a_word_its_highest_level_and_keep_its_tag(tmp_path):
    (first := tmp_path / "first.txt").write_text("丘疹 1 n\n研究 1 v\n电脑 9000 n\n", "utf-8")
    (second := tmp_path / "second.txt").write_text("丘疹 9000\n電腦 1\n青云 1\n", "utf-8")
    expected = {"丘疹": (6, 1), "研究": (1, 2), "电脑": (6, 1), "青云": (1, 0)}
    assert to_features_by_word(read_word_list([str(first), str(second)])) == expected


def test_an_added_list_without_counts_has_frequent_words_and_demotes_none(tmp_path):
    (path := tmp_path / "products.txt").write_text("美团\n雾霾\n青云盒\n云播 v\n我们\n", "utf-8")
    word_list = to_features_by_word(read_word_list(["jieba", "cedict", "wordfreq", str(path)]))
    assert [word_list[word] for word in ("美团", "雾霾", "青云盒")] == [(4, 1)] * 3
    assert word_list["云播"] == (4, 2) and word_list["我们"][0] == 6


def test_the_digest_depends_on_every_list_and_is_unchanged_for_a_single_one(tmp_path):
    (path := tmp_path / "words.txt").write_text("丘疹\n", "utf-8")
    assert compute_word_list_digest(str(path)) == compute_file_digest(path)
    assert compute_word_list_digest("none") == ""
    values = ["jieba", "jieba,cedict", "jieba,wordfreq", f"jieba,{path}"]
    assert len(set(map(compute_word_list_digest, values))) == len(values)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gb18030"])
def test_a_custom_list_accepts_every_dictionary_line_format(tmp_path, encoding):
    text = "丘疹 3 n\r\n研究\tv\t9000\r\n電腦\r\n这种 0\r\nC++ 5\r\n"
    (path := tmp_path / "words.txt").write_bytes(text.encode(encoding))
    assert to_features_by_word(read_word_list(str(path))) == {
        "丘疹": (1, 1),
        "研究": (6, 2),
        "电脑": (1, 0),
    }


def test_a_list_that_is_missing_or_has_no_chinese_words_is_rejected(tmp_path):
    (path := tmp_path / "latin.txt").write_text("apple 3\n")
    with pytest.raises(InputError, match="contains no Chinese words"):
        read_word_list(str(path))
    with pytest.raises(InputError, match="neither jieba, cedict, wordfreq, none nor a file"):
        read_word_list("jieba,jeiba")


def test_user_entries_are_merged_and_the_last_entry_for_a_word_applies():
    word_list = pa.table([["我们", "这种", "张三"], [6, 6, 1], [0, 0, 3]], schema=WORD_LIST_SCHEMA)
    actions = [("青雲", "split"), ("青云", "keep"), ("这 种", "split"), ("张三", "force")]
    merged = merge_dictionary(word_list, [Entry(*entry) for entry in actions])
    assert to_features_by_word(merged) == {"我们": (6, 0), "青云": (5, 1), "张三": (5, 3)}


def test_only_attested_and_split_entries_of_a_large_dictionary_are_features():
    relevant = [Entry("電腦", "keep"), Entry("丘疹", "force"), Entry("这 种", "split")]
    irrelevant = [
        Entry(f"无{chr(0x4E00 + index)}关", "keep") for index in range(MAX_SMALL_DICTIONARY_SIZE)
    ]
    attested = pa.chunked_array([["电脑", "我们"]]), pa.chunked_array([["丘疹"]])
    assert select_feature_entries([*irrelevant, *relevant], *attested) == relevant
    assert select_feature_entries(irrelevant, *attested) == irrelevant
