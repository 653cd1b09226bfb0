"""The rates of corrected words in other sentences."""

from support import make_sentence_table

from cwsflow.model.text.sentences import split_raw_sentences
from cwsflow.model.text.tables import build_sentence_table
from cwsflow.tasks.release.word_rates import (
    count_whole_tokens,
    format_word_rates,
    sample_occurrences,
)


def make_table(*lines):
    return make_sentence_table([line.split() for line in lines])


def test_rates_count_other_sentences_and_a_fallen_word_comes_first():
    corrections = make_table("加绒 防摔 手机 壳")
    corpus = make_table("能 防 摔", "预防 摔倒", *[f"{word} 手机" for word in "甲乙丙丁戊己庚辛壬"])
    raw = build_sentence_table(
        split_raw_sentences("a b 防摔壳\n防摔加绒\n加絨裤"), is_labeled=False
    )
    occurrences = sample_occurrences(corrections, corpus, raw)

    def count_tokens(*lines):
        words_by_text = {line.replace(" ", ""): line.split() for line in lines}
        predictions = [words_by_text[item.text.replace(" ", "")] for item in occurrences]
        return count_whole_tokens(occurrences, predictions)

    champion_counts = count_tokens("能 防摔", "a b 防摔 壳", "防摔 加 绒", "加 絨 裤")
    counts = count_tokens("能 防摔", "a b 防摔 壳", "防 摔 加 绒", "加絨 裤")
    assert format_word_rates(occurrences, counts, champion_counts) == (
        [["防摔", "1 of 1", "1 of 2", "1 of 1", "2 of 2"], ["加绒", "-", "1 of 2", "-", "0 of 2"]],
        1,
    )
    assert format_word_rates(occurrences, champion_counts, None) == (
        [["加绒", "-", "0 of 2", "-", "-"], ["防摔", "1 of 1", "2 of 2", "-", "-"]],
        0,
    )


def test_corrections_without_chinese_words_have_no_occurrences():
    corrections = make_table("i Phone")
    assert sample_occurrences(corrections, corrections, corrections[:0]) == []
