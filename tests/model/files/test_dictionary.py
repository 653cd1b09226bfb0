import json
import random
from pathlib import Path

import pandas as pd
import pytest

from cwsflow.model.errors import FileError
from cwsflow.model.files.dictionary import Entry, read_dictionary, read_tagged_dictionary
from cwsflow.model.lexicon.word_list_sources import locate_word_list


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("量子通信 nz 1", ["量子通信"]),
        ("量子通信 nz 1024 n 1", ["量子通信"]),
        ("量子通信\tuserDefine\t1000", ["量子通信"]),
        ("量子通信 userDefine 1000", ["量子通信"]),
        ("量子通信 10 n1", ["量子通信"]),
        ("青禾电力 company", ["青禾电力"]),
        ("青禾电力 ORGANIZATION", ["青禾电力"]),
        ("卡拉OK nz 12", ["卡拉OK"]),
        ("Blue Harbor nx 3", ["Blue Harbor"]),
        ("华为 Mate", ["华为 Mate", "华为"]),
        ("青禾电力 10 机构", ["青禾电力"]),
        ("今天 天气 0", [Entry("今天 天气", "split")]),
        ("iPhone 15 Pro Max", ["iPhone 15 Pro Max"]),
        ("iPhone 15 3 nz", ["iPhone 15"]),
        ("量子通信,nz,10", ["量子通信"]),
        ('"量子通信", 10', ["量子通信"]),
        ("量子通信,冷链物流,云计算", ["量子通信", "冷链物流", "云计算"]),
        ("1,000米跑 3", ["1,000米跑"]),
        ("hello, world", ["hello, world"]),
        ("一波未平，一波又起 3 i", ["一波未平，一波又起"]),
        ("一波未平，一波又起\t", ["一波未平，一波又起"]),
        ("云计算\n一波未平，一波又起", ["云计算", "一波未平，一波又起"]),
        ("2,4-二硝基苯酚 3 nz", ["2,4-二硝基苯酚"]),
        ("N,N-二甲基甲酰胺", ["N,N-二甲基甲酰胺"]),
        ("云计算\n关键词,搜索\n区块链", ["云计算", "关键词", "搜索", "区块链"]),
        ("词汇，语法", ["词汇", "语法"]),
        ("['云计算', '区块链']", ["云计算", "区块链"]),
        ('"云计算",\n"区块链"', ["云计算", "区块链"]),
        ("青禾电力，Apple", ["青禾电力", "Apple"]),
        ("1,5G基站\n2,4S店", ["5G基站", "4S店"]),
        ('{"words": ["Apple", "Tesla"]}', ["Apple", "Tesla"]),
        ("我的世界手游", ["我的世界手游"]),
        ("985\n211", ["985", "211"]),
        ("量子通信;nz;10", ["量子通信"]),
        ("&nbsp;", ["&nbsp;"]),
        ("# 品牌", []),
        ("#话题#", ["#话题#"]),
        ("word,tag,count", []),
        ("中将 0", [Entry("中将", "split")]),
        ('word,freq\n中将,０\n和服,"1,000"', [Entry("中将", "split"), "和服"]),
        ("中将 n 0", [Entry("中将", "split")]),
        ("今天 天气\t0", [Entry("今天 天气", "split")]),
        ("中将 n 0 v 2", ["中将"]),
        ("和服 force", [Entry("和服", "force")]),
        ("和服 3 n force", [Entry("和服", "force")]),
    ],
)
def test_line_is_parsed_into_entries(tmp_path, line, expected):
    (tmp_path / "words.txt").write_text(line + "\r\n", "utf-8")
    assert read_dictionary(tmp_path / "words.txt") == expected


def test_csv_from_excel_is_read(tmp_path):
    table = '词语,说明\r\n云计算,"按需, 随取"\r\n"Smith, Inc.",\r\n'
    (tmp_path / "words.csv").write_text(table, "utf-8-sig")
    assert read_dictionary(tmp_path / "words.csv") == ["云计算", "Smith, Inc."]


def test_csv_from_pandas_is_read(tmp_path):
    pd.DataFrame({"word": ["云计算", "C++"], "count": [3, 0]}).to_csv(tmp_path / "words.csv")
    assert read_dictionary(tmp_path / "words.csv") == ["云计算", Entry("C++", "split")]


def test_overlong_entry_is_rejected(tmp_path):
    (tmp_path / "words.txt").write_text("云计算\n" + "山" * 201, "utf-8")
    with pytest.raises(FileError, match=r"line 2: .* longer"):
        read_dictionary(tmp_path / "words.txt")


def write_and_read(path, content, read=read_dictionary):
    path.write_text(content, "utf-8")
    return read(path)


REPORTED_CASES = [
    json.loads(line)
    for line in (Path(__file__).parents[2] / "cases/dictionary_files.jsonl").open(encoding="utf-8")
]


@pytest.mark.parametrize("case", REPORTED_CASES, ids=lambda case: case["dictionary_file"][:20])
def test_a_reported_file_gives_its_words(tmp_path, case):
    path = tmp_path / case.get("dictionary_name", "terms.txt")
    entries = write_and_read(path, case["dictionary_file"])
    assert entries[: len(case["tokens"])] == case["tokens"] and len(entries) <= 2


# Maps a file name to its header and the template of its lines.
LAYOUTS = {
    "words.txt": ("", "{word}"),
    "jieba.txt": ("", "{word} {count} {tag}"),
    "jieba.csv": ("", "{word} {count} {tag}"),
    "hanlp.txt": ("", "{word} {tag} {count}"),
    "slash.txt": ("", "{word}/{tag}"),
    "colon.txt": ("", "{word}：{count}"),
    "bars.txt": ("", "{index}|{word}|{tag}"),
    "vocabulary.txt": ("", "{word}\t{index}"),
    "row numbers.txt": ("", "{index:08} \t{word}\t{count}  {tag}"),
    "spaced ids.txt": ("", "{index} {word} {count} {tag}"),
    "codes.txt": ("", "A{index:02},{word}"),
    "numbered.txt": ("", "{index}、{word}"),
    "dotted.txt": ("", "{index}.{word}"),
    "bullets.md": ("# 术语\n", "- {word}"),
    "pinyin first.txt": ("", "{pinyin} {word} {count}"),
    "pinyin last.txt": ("", "{word} {pinyin} {pinyin}"),
    "pinyin column.txt": ("", "{word}\t{pinyin}\t{count}"),
    "weights.txt": ("", "{word}  1.{count}  1.0  @"),
    "category first.csv": ("", "{category},{word}"),
    "category first.txt": ("", "{category} {word}"),
    "category last.txt": ("", "{word} {count} {category}"),
    "definitions.txt": ("", "{word}：这是一个常用的术语。"),
    "unnamed.csv": ("编号,药品\n", "{index},{word}"),
    "titled.csv": ("术语表;;\n;;\n类别;词语;词性\n", "{category};{word};{tag}"),
    "two headers.csv": ("基本信息,,标注\nid,word,tag\n", "{index},{word},{tag}"),
    "missing counts.csv": ("word,count,tag\n", "{word},NaN,{tag}"),
    "flags.tsv": ("word\tdeleted\tpos\n", "{word}\t0\t{tag}"),
    "header.txt": ("id word freq\n", "{index} {word} {count}"),
    "records.jsonl": ("", '{{"id": {index}, "term": "{word}", "tag": "{tag}"}}'),
    "unnamed.jsonl": ("", '{{"id": {index}, "drug": "{word}"}}'),
    "arrays.txt": ("", '["{word}", {count}, "{tag}"]'),
}
WORDS = ["青禾电力", "冷链物流", "5G基站", "云计算", "卡拉OK", "量子通信", "潮汐电站", "噬魂棒"]


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_gives_the_words_and_their_tags(tmp_path, name):
    (header, template), rng = LAYOUTS[name], random.Random(name)
    for word_count in (4, 6, 8):
        words, tags = rng.sample(WORDS, word_count), rng.choices(["n", "nz", "vn"], k=word_count)
        lines = [
            template.format(
                word=word,
                tag=tag,
                index=index,
                count=rng.randrange(1, 999),
                category=["公司", "行业"][index % 2],
                pinyin="qing'he" + "'li" * index,
            )
            for index, (word, tag) in enumerate(zip(words, tags, strict=True))
        ]
        entries = write_and_read(tmp_path / name, header + "\n".join(lines), read_tagged_dictionary)
        assert [(entry.word, entry.action) for entry in entries] == [(w, "keep") for w in words]
        expected_tags = tags if "{tag}" in template else [""] * word_count
        assert [entry.tag for entry in entries] == expected_tags


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "公司：青禾电力、冷链物流\n技术：云计算、iPhone 15。\n"),
        ("a.txt", "青禾电力；冷链物流；\n云计算\niPhone 15\t\n"),
        ("a.txt", "青禾电力,冷链物流\n云计算,iPhone 15\n"),
        ("a.csv", '青禾电力\n"冷链物流"\n云计算\niPhone 15\n'),
        ("a.csv", 'word,note\n青禾电力,"一家\n公司"\n冷链物流\n云计算,\niPhone 15,0\n'),
        ("a.json", '{"青禾电力": 3, "冷链物流": 1, "云计算": 8, "iPhone 15": 2}'),
        ("a.json", '{\n"公司": ["青禾电力", "冷链物流"],\n"技术": ["云计算", "iPhone 15"]}'),
        ("a.json", '{"version": 2, "words": ["青禾电力", "冷链物流", "云计算", "iPhone 15"]}'),
    ],
)
def test_lists_and_documents_are_read(tmp_path, name, content):
    expected = ["青禾电力", "冷链物流", "云计算", "iPhone 15"]
    assert write_and_read(tmp_path / name, content) == expected


def test_one_file_can_mix_the_forms_of_the_default_layout(tmp_path):
    lines = [
        "云计算 5 n",
        "量子通信 nz 1024 n 1",
        "冷链物流,n,3",
        "绿茶,红茶",
        "中将 0",
        "和服 force",
    ]
    assert write_and_read(tmp_path / "a.txt", "\n".join(lines), read_tagged_dictionary) == [
        ("云计算", "keep", 5, "n"),
        ("量子通信", "keep", 1025, "nz"),
        ("冷链物流", "keep", 3, "n"),
        ("绿茶", "keep", 1, ""),
        ("红茶", "keep", 1, ""),
        ("中将", "split", 0, ""),
        ("和服", "force", 1, ""),
    ]


def test_jiebas_own_dictionary_is_read_completely():
    lines = (path := locate_word_list("jieba")).read_text("utf-8").splitlines()
    assert read_dictionary(path) == [line.split(" ")[0] for line in lines]


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.txt", "".join(f"{number}\n" for number in range(20)), "line 1: most entries are"),
        ("a.txt", "今天天气很好，我们出去走走。\n他来了，又走了。\n", "line 1: most entries"),
        ("a.txt", "我们 明天 去 图书馆 。\n他 喜欢 喝 绿茶 。\n", "line 1: most entries"),
        ("a.txt", "我们/r 明天/t 去/v 。/w\n他/r 喜欢/v 绿茶/n 。/w\n", "line 1: most entries"),
        ("a.xml", "<w>青禾电力</w>\n<w>冷链物流</w>\n", "line 1: most entries"),
        ("a.csv", "id,text\n1,质量很好我喜欢\n", "line 2: most entries"),
        ("a.csv", "公司,青禾电力\n行业,冷链物流\n", "line 1: .*column 1 .* or column 2"),
        ("a.tsv", "Cloud\t云计算\nTide\t潮汐\n", "line 1: .*add a header"),
        ("a.tsv", "id\tword\n1\t青禾电力\n冷链物流\n", "line 3: the words are in column 2"),
        ("a.json", '[\n\n"青禾电力",\n冷链物流]', "line 4: expected JSON"),
    ],
)
def test_a_file_whose_words_are_not_evident_is_rejected(tmp_path, name, content, reason):
    with pytest.raises(FileError, match=f"{name}, {reason}"):
        write_and_read(tmp_path / name, content)
