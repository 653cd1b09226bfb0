"""Decoding files and dividing their text into lines."""

import pytest
from support import read_peoples_daily

from cwsflow.model.errors import FileError
from cwsflow.model.files import decoding
from cwsflow.model.files.dictionary import read_dictionary
from cwsflow.model.files.raw import read_raw_text


def test_only_a_line_feed_ends_a_line(tmp_path):
    (tmp_path / "t").write_text("上\u2028下\f左\n\n右", "utf-8")
    assert list(decoding.read_lines(tmp_path / "t")) == [(1, "上\u2028下\f左"), (2, ""), (3, "右")]


def test_an_overlong_line_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_LINE_LENGTH", 200_000)
    (tmp_path / "t").write_text("短\n" + "长" * 400_000, "utf-8")
    with pytest.raises(FileError, match="line 2: the line is longer than 200,000"):
        list(read_raw_text(tmp_path / "t"))


def test_a_gbk_dictionary_with_crlf_line_endings_is_decoded(tmp_path):
    entries = {
        "云计算 5 n": "云计算",
        "创新办\u30003": "创新办",
        "凱特琳 nz": "凱特琳",
        "  台中 ": "台中",
        "Blue Harbor咖啡 10 nz": "Blue Harbor咖啡",
        "卡拉OK nz": "卡拉OK",
        "ice tea": "ice tea",
        "iPhone 15\t3": "iPhone 15",
        "C++\t8\tnz": "C++",
        "2024": "2024",
    }
    (tmp_path / "d").write_bytes("\r\n\r\n".join(entries).encode("gbk"))
    assert read_dictionary(tmp_path / "d") == list(entries.values())


@pytest.mark.parametrize("suffix", ["", "€", "€5\n", "€€\n"])
@pytest.mark.parametrize(
    ("encoding", "text"),
    [("gbk", "这件商品的价格是€100，包邮～\n"), ("cp950", "這件商品的價格是€100，包郵～\n")],
)
def test_windows_euro_sign_is_decoded(tmp_path, encoding, text, suffix):
    euro_sign = {"gbk": b"\x80", "cp950": b"\xa3\xe1"}[encoding]
    parts = (text + suffix).split("€")
    (path := tmp_path / "a.txt").write_bytes(euro_sign.join(x.encode(encoding) for x in parts))
    assert "".join(decoding.read_text(path)) == text + suffix
    assert "".join(decoding.read_text(path, encoding)) == text + suffix


def test_hong_kong_characters_in_big5_are_decoded(tmp_path):
    (path := tmp_path / "a.txt").write_bytes("我哋今日去咗邊度食飯？\n".encode("big5hkscs"))
    assert "".join(decoding.read_text(path)) == "我哋今日去咗邊度食飯？\n"


def test_a_one_word_gbk_file_is_decoded_or_reported_as_ambiguous(tmp_path):
    words = sorted({word for line in read_peoples_daily(60) for word in line if len(word) > 1})
    path, rejected_count = tmp_path / "a.txt", 0
    for word in ["系统", *words[::4]]:
        path.write_bytes(f"{word}\r\n".encode("gbk"))
        try:
            assert "".join(decoding.read_text(path)).strip() == word
        except FileError as error:
            assert "ambiguous" in str(error) and word in str(error)
            rejected_count += 1
    assert 0 < rejected_count < len(words[::4]) / 10


@pytest.mark.parametrize("text", ["café", "25°C", "α", "Привет", "mère déçue", "系统"])
def test_short_utf8_text_is_not_ambiguous(tmp_path, text):
    (path := tmp_path / "a.txt").write_text(text, "utf-8")
    assert "".join(decoding.read_text(path)) == text
