"""The kinds of errors, and their counts by property of the gold word."""

from itertools import accumulate, pairwise

from hypothesis import given
from hypothesis import strategies as st

from cwsflow.model.scoring.counts import count_words
from cwsflow.model.scoring.error_analysis import ErrorAnalysis, ErrorKind


def split_lines(*lines):
    return [line.split() for line in lines]


def test_each_error_has_a_kind_a_context_and_the_properties_of_its_gold_words():
    gold = split_lines("他 研究 生命 起源", "北京 市 很 大", "北京 市", "中华人民共和国")
    predicted = split_lines("他 研究生 命 起源", "北京市 很 大", "北京市", "中华 人民 共和国")
    tags = split_lines("r v n n", "ns n d a", "", "ns")
    analysis = ErrorAnalysis({"他", "研究", "起源", "北京", "市", "很", "大"})
    analysis.add_lines(gold[:2], predicted[:2], tags[:2]).add_lines(
        gold[2:], predicted[2:], tags[2:]
    )
    result = analysis.to_json(5)
    assert result["count"] == 4
    assert {
        kind: [tuple(error.values()) for error in errors["most_frequent"]]
        for kind, errors in result["by_kind"].items()
    } == {
        "joined": [(2, "北京 市", "北京市", "[北京市] 很 大")],
        "split": [(1, "中华人民共和国", "中华 人民 共和国", "[中华 人民 共和国]")],
        "crossing": [(1, "研究 生命", "研究生 命", "他 [研究生 命] 起源")],
    }

    def get_rows(key):
        return [tuple(group.values()) for group in result[key]]

    assert list(result["by_oov"][0])[1:] == ["gold_words", "missed", "joined", "split", "crossing"]
    assert get_rows("by_length") == [
        ("1", 5, 2, 2, 0, 0),
        ("2", 5, 4, 2, 0, 2),
        ("5+", 1, 1, 0, 1, 0),
    ]
    assert get_rows("by_oov") == [(False, 9, 5, 4, 0, 1), (True, 2, 2, 0, 1, 1)]
    assert get_rows("by_tag")[:3] == [
        ("n", 3, 2, 1, 0, 1),
        ("ns", 2, 2, 1, 1, 0),
        ("v", 1, 1, 0, 0, 1),
    ]


def test_a_space_is_a_boundary_only_in_a_gold_word():
    analysis = ErrorAnalysis(()).add_lines(
        [["去", "New York"]], [["去", "New York"]], [["v", "ns"]]
    )
    assert analysis.summaries[ErrorKind.JOINED].change_count == analysis.error_count == 1
    assert [group[:2] for group in analysis.group_by_tag()] == [("ns", 2), ("v", 1)]


@st.composite
def segment_twice(draw):
    text = draw(st.text("甲乙丙[a", max_size=12))
    inner_positions = st.sets(st.integers(0, len(text)))
    return [
        [text[start:end] for start, end in pairwise(sorted({0, len(text), *draw(inner_positions)}))]
        for _ in range(2)
    ]


@given(st.lists(segment_twice(), min_size=1, max_size=4))
def test_the_kinds_partition_the_words_that_the_scores_count_as_wrong(pairs):
    gold, predicted = zip(*pairs, strict=True)
    known_words = {"甲", "乙丙", "a"}
    analysis = ErrorAnalysis(known_words).add_lines(gold, predicted)
    totals = count_words(gold, predicted, known_words).sum(0).tolist()
    gold_count, predicted_count, correct_count, oov_count, correct_oov_count = totals
    missed_counts, extra_count = dict.fromkeys(ErrorKind, 0), 0
    for kind, summary in analysis.summaries.items():
        for count, expected, actual, _ in summary.get_most_common(999):
            expected_ends, actual_ends = (
                set(accumulate(map(len, side.words))) for side in (expected, actual)
            )
            assert "".join(expected.words) == "".join(actual.words)
            assert len(expected_ends & actual_ends) == 1
            assert (kind == ErrorKind.JOINED) == (actual_ends < expected_ends)
            assert (kind == ErrorKind.SPLIT) == (expected_ends < actual_ends)
            missed_counts[kind] += count * len(expected.words)
            extra_count += count * len(actual.words)
    assert sum(missed_counts.values()) == gold_count - correct_count
    assert extra_count == predicted_count - correct_count
    for groups in (analysis.group_by_length(), analysis.group_by_oov()):
        assert sum(group.word_count for group in groups) == gold_count
        for kind, count in missed_counts.items():
            assert sum(group.missed_counts[kind] for group in groups) == count
    missed_oov_count = sum(group.missed_count for group in analysis.group_by_oov() if group.value)
    assert missed_oov_count == oov_count - correct_oov_count


def test_no_lines_have_no_errors():
    analysis = ErrorAnalysis(()).add_lines([], [], [])
    assert analysis.error_count == 0 and analysis.group_by_tag() == []
