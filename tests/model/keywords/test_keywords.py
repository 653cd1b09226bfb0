import math
import pickle
import random
import re
from collections import Counter
from itertools import permutations

import numpy as np
import pytest

from cwsflow.model.errors import FileError
from cwsflow.model.keywords.candidates import compute_word_keys
from cwsflow.model.keywords.extractor import KeywordExtractor
from cwsflow.model.keywords.frequencies import (
    DocumentFrequencies,
    count_document_frequencies,
    merge_document_frequencies,
)
from cwsflow.model.keywords.idf import compute_idf, estimate_idf, read_idf_file
from cwsflow.model.tagging.spans import filter_by_tag
from cwsflow.model.text.stop_words import STOP_WORDS

VOCABULARY = [first + second for first in "山水风云花月" for second in "天地人木火"]


def find_spans(text):
    spans = [match.span() for match in re.finditer(r"\S+", text)]
    return np.array(spans, np.int32).reshape(-1, 2)


def count_lines(lines):
    text = "\n".join(lines)
    return count_document_frequencies(text, find_spans(text))


def to_counts(frequencies, words):
    counts = dict(zip(frequencies.keys.tolist(), frequencies.counts.tolist(), strict=True))
    return [counts.get(key, 0) for key in compute_word_keys(words).tolist()]


def extract(text, idf=None, stop_words=STOP_WORDS, **options):
    extractor = KeywordExtractor(estimate_idf([]) if idf is None else idf, stop_words)
    return extractor.extract_keywords(text, find_spans(text), **options)


def extract_words(text, **options):
    return [word for word, _ in extract(text, **options)]


def generate_line(rng):
    weights = [1 / rank for rank in range(1, len(VOCABULARY) + 2)]
    return " ".join(rng.choices(["的", *VOCABULARY], weights, k=rng.randrange(1, 40)))


@pytest.mark.parametrize("seed", range(10))
def test_tfidf_equals_its_definition(seed):
    rng = random.Random(seed)
    lines, text = [generate_line(rng) for _ in range(10)], generate_line(rng)
    counts = Counter(word for word in text.split() if word != "的")
    expected = {
        word: count / counts.total() * math.log(12 / max(sum(word in line for line in lines), 1))
        for word, count in counts.items()
    }
    idf = compute_idf(count_lines(lines))
    keywords = extract(text, idf, top_k=None)
    assert dict(keywords) == pytest.approx(expected, rel=1e-5)
    assert keywords == sorted(keywords, key=lambda pair: (-pair[1], text.index(pair[0])))
    assert extract(text, idf, top_k=3) == keywords[:3]


@pytest.mark.parametrize("seed", range(10))
def test_textrank_approximates_the_exact_pagerank(seed):
    tokens = f"山天 水天 {generate_line(random.Random(seed))}".split()
    words = sorted(set(tokens) - {"的"})
    links = np.zeros((len(words), len(words)))
    for (left, first), (right, second) in permutations(enumerate(tokens), 2):
        if abs(left - right) < 5 and first != second and "的" not in (first, second):
            links[words.index(first), words.index(second)] += 1
    transitions = links / np.maximum(links.sum(0), 1)
    ranks = np.linalg.solve(np.eye(len(words)) - 0.85 * transitions, np.full(len(words), 0.15))
    expected = dict(zip(words, ranks / ranks.max(), strict=True))
    keywords = extract(" ".join(tokens), method="textrank", top_k=None)
    assert dict(keywords) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("method", ["tfidf", "textrank"])
def test_only_content_words_are_keywords(method):
    excluded = "我們 THE 猫 …… 3.5% 1998年 ２０平方米 -5度 👨🏽 https://a.cn/b me@a.cn 12:30"
    included = ["5G", "C++", "iPhone15", "双11", "360安全卫士", "防晒霜"]
    words = extract_words(" ".join([excluded, *included]), method=method)
    assert sorted(words) == sorted(included)
    assert extract(excluded, method=method) == extract("", method=method) == []
    assert extract_words("防晒霜", method=method) == ["防晒霜"]


def test_spellings_of_a_word_are_counted_together_under_the_first():
    assert extract_words("手机 電腦 ＧＰＵ gpu 电脑 Gpu") == ["ＧＰＵ", "電腦", "手机"]
    assert extract_words("手机 電腦 gpu", stop_words=["电脑", "GPU", ""]) == ["手机"]


def test_the_tag_filter_applies_to_each_occurrence():
    text, tag_ids = "研究 历史 研究 研究 喜欢", np.array([1, 0, 2, 2, 1], np.uint16)
    is_allowed = filter_by_tag(tag_ids, ["n", "v", "vn"], ("n", "vn", "absent"))
    extractor = KeywordExtractor(estimate_idf([]), ())
    first, second = extractor.rank_tokens(text, find_spans(text), is_allowed=is_allowed)
    assert (first[:3], second[:3]) == ((2, 6, 8), (1, 3, 5))
    assert first[3] == pytest.approx(2 * second[3])
    assert filter_by_tag(tag_ids, ["n", "v", "vn"], "vn").tolist() == [0, 0, 1, 1, 0]


def test_invalid_arguments_are_rejected():
    for options, message in [
        ({"top_k": -1}, "top_k"),
        ({"method": "bm25"}, "method"),
        ({"is_allowed": np.ones(5, np.bool_)}, "is_allowed"),
    ]:
        with pytest.raises(ValueError, match=message):
            extract("手机 电脑", **options)
    with pytest.raises(ValueError, match="inside the text"):
        KeywordExtractor(estimate_idf([]), ()).rank_tokens("手机", find_spans("手机 电脑"))
    assert extract("手机 电脑", top_k=0) == []
    assert extract_words("手机 电脑", top_k=10**30) == ["手机", "电脑"]


def test_a_pickled_extractor_gives_the_same_keywords():
    extractor, text = KeywordExtractor(estimate_idf(["手机"]), ["电视"]), "手机 电视 电脑"
    keywords = pickle.loads(pickle.dumps(extractor)).extract_keywords(text, find_spans(text))
    assert keywords == extractor.extract_keywords(text, find_spans(text))
    assert [word for word, _ in keywords] == ["电脑", "手机"]


def test_the_estimated_idf_grows_with_the_rank_and_is_highest_for_unknown_words():
    idf = estimate_idf(["中国", "经济", "中國", "雾霾"])
    assert extract_words("中国 经济 雾霾 网红", idf=idf) == ["网红", "雾霾", "经济", "中国"]


def test_a_word_is_counted_once_in_each_line_and_private_words_are_not_counted():
    private_words = "13800138000 E12345678 一三八零零一三八零零零 example.cn"
    frequencies = count_lines(["手机 手机 Mate60", "", f"手機 {private_words}", "。"])
    assert frequencies.document_count == 3
    assert to_counts(frequencies, ["手机", "mate60"]) == [2, 1]
    assert len(frequencies.keys) == 2
    assert count_lines([]).document_count == merge_document_frequencies([]).document_count == 0


def test_merged_shards_equal_one_count_and_survive_saving():
    rng = random.Random(0)
    lines = [generate_line(rng) for _ in range(60)]
    shards = (count_lines(lines[start : start + 7]) for start in range(0, 60, 7))
    merged = merge_document_frequencies(shards, max_word_count=len(VOCABULARY))
    assert merged.to_bytes() == count_lines(lines).to_bytes()
    loaded = DocumentFrequencies.from_bytes(merged.to_bytes())
    assert loaded.document_count == 60
    expected_counts = [sum(word in line for line in lines) for word in VOCABULARY]
    assert to_counts(loaded, VOCABULARY) == expected_counts


def test_merging_and_pruning_keep_the_most_frequent_words():
    shards = [count_lines([f"手机 电脑 {word}", "手机"]) for word in VOCABULARY]
    merged = merge_document_frequencies(shards, max_word_count=5)
    assert len(merged.keys) == 5
    assert to_counts(merged, ["手机", "电脑"]) == [60, 30]
    assert len(merged.prune().keys) == 2
    assert to_counts(merged.prune(max_word_count=1), ["手机", "电脑"]) == [60, 0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030"])
def test_an_idf_file_gives_other_words_its_median(tmp_path, encoding):
    content = "中国 7\r\n劳动防护 12\r\n\r\nNew York\t9\r\n中国 3\r\n"
    (path := tmp_path / "idf.txt").write_bytes(content.encode(encoding))
    keywords = extract("中国 网红 劳动防护", read_idf_file(path))
    assert keywords == [("劳动防护", 4), ("网红", 3), ("中国", 1)]


@pytest.mark.parametrize(
    ("content", "line"), [("中国 3\n经济\n", 2), ("中国 高\n", 1), ("中国 nan\n", 1), ("\n", None)]
)
def test_an_invalid_idf_file_is_reported_with_its_line(tmp_path, content, line):
    (path := tmp_path / "idf.txt").write_text(content, "utf-8")
    with pytest.raises(FileError) as error_info:
        read_idf_file(path)
    assert (error_info.value.path, error_info.value.line) == (str(path), line)
