"""Reading files of corrections."""

import pytest

from cwsflow.model.errors import FileError
from cwsflow.model.files.labeled_corpus import read_corrections, read_labeled_corpus
from cwsflow.model.files.validation import UNREVIEWED_HEADER


@pytest.mark.parametrize(
    ("content", "expected"),
    {
        "张小凡": ["张小凡"],
        "张小凡\n青云门\nA股\n噬魂棒\n": ["张小凡", "青云门", "A股", "噬魂棒"],
        "# 人名\n田不易\n  #地名 2024\n## 其他\n中华人民共和国\n": ["田不易", "中华人民共和国"],
        "# 防摔 # 手机 壳\n3 # 楼\n": ["# 防摔 # 手机 壳", "3 # 楼"],
        "1 月\n2 月\n研究 研究\n": ["1 月", "2 月", "研究 研究"],
        "我的世界/nz\n": ["我的世界"],
        "他 也 不 来\n": ["他 也 不 来"],
        "他 有过之而无不及\n": ["他 有过之而无不及"],
        "小凡/nr 笑/v 。/w\n": ["小凡 笑 。"],
    }.items(),
)
def test_short_corrections_are_read_regardless_of_the_corpus_format(tmp_path, content, expected):
    (path := tmp_path / "fix.txt").write_text(content, "utf-8")
    for corpus_format in ("auto", "conllu"):
        assert [
            " ".join(words) for _, words in read_corrections(path, None, corpus_format)
        ] == expected


@pytest.mark.parametrize(
    ("content", "message"),
    {
        "我们 去\n我们去北京。\n": "fix.txt, line 2.*not segmented",
        "今天下午我们一起去北京\n明天上午他们坐火车回来\n后天大家都在家里休息\n": "not segmented",
        "云计算 5 n\n青云门 3 nz\n": "--dict",
        "我们|去|北京\n": "not known",
        "我们 去\n今天天气很好\n": "line 2: '今天天气很好' is not segmented",
        "青云门\n他来了\n": "line 2: .*not segmented",
        "苹果手机防摔保护壳\n": "line 1: .*not segmented",
        "好 的\n今天天气很好 我们去北京\n": "line 2: .*not segmented",
        "青云门\n噬魂 棒 -> 噬魂棒\n": "line 2: .*old and a new",
        "青云门\n田不易\n噬魂 棒=>噬魂棒\n": "line 3: .*old and a new",
        "噬魂 棒→噬魂棒\n": "line 1: .*old and a new",
        "噬魂 棒\t噬魂棒\n": "line 1: .*old and a new",
        "噬魂 棒 改为 噬魂棒\n": "line 1: .*old and a new",
        "青云门 # 门派\n": "line 1: .*comment",
        "// 人名\n田不易\n": "line 1: .*comment",
        "# 人名 #\n田不易\n": "line 1: .*comment",
        "1. 噬魂棒\n2. 青云门\n": "line 1: .*start with an id",
        f"青云门\n\n{UNREVIEWED_HEADER}\n噬魂 棒\n": "line 3: .*unreviewed",
    }.items(),
)
def test_a_file_that_does_not_contain_corrections_is_rejected(tmp_path, content, message):
    (path := tmp_path / "fix.txt").write_text(content, "utf-8")
    with pytest.raises(FileError, match=message):
        list(read_corrections(path))


@pytest.mark.parametrize("lines", [["京 B 12345 的 车"], ["打 B 超 检查", "做 B 超"]])
def test_a_latin_letter_in_a_sentence_is_not_a_position_tag(tmp_path, lines):
    (path := tmp_path / "corrections.txt").write_text("\n".join(lines), "utf-8")
    assert [" ".join(words) for _, words in read_corrections(path)] == lines


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.tsv", "a.json", "a.jsonl"])
@pytest.mark.parametrize("content", ["", "\ufeff", "\r\n \n", "# 已撤回\n\n#噬魂 棒"])
def test_an_emptied_file_has_no_corrections(tmp_path, name, content):
    (path := tmp_path / name).write_text(content, "utf-8")
    assert list(read_corrections(path)) == []


def test_unreviewed_suggestions_are_not_a_corpus(tmp_path):
    (path := tmp_path / "a.txt").write_text(
        f"{UNREVIEWED_HEADER}\n" + "我们 去 北京\n" * 50, "utf-8"
    )
    with pytest.raises(FileError, match=r"line 1: .*unreviewed"):
        list(read_labeled_corpus(path))
