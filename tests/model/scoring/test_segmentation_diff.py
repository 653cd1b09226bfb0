"""Finding and counting the differences between two segmentations."""

from collections import Counter

import numpy as np

from cwsflow.model.scoring import segmentation_diff
from cwsflow.model.scoring.segmentation_diff import Change, ChangeSummary, SegmentationDiff


def make_diff(old_lines, new_lines):
    texts = ["".join(line.split()) for line in old_lines]
    return SegmentationDiff.from_words(
        texts, [line.split() for line in old_lines], [line.split() for line in new_lines]
    )


def test_a_change_extends_between_two_common_boundaries():
    old_lines = ["他 研究生 命 起源", "好", "研究生 命", "长江 大桥"]
    new_lines = ["他 研究 生命 起源", "好", "研究 生命", "长江大桥"]
    summary = ChangeSummary().add_diff(make_diff(old_lines, new_lines))
    assert (summary.changed_line_percent, summary.change_count) == (75, 3)
    assert summary.get_most_common(5) == [
        Change(2, "研究生 命", "研究 生命", "他 [研究 生命] 起源"),
        Change(1, "长江 大桥", "长江大桥", "[长江大桥]"),
    ]


def test_rare_changes_are_evicted_and_frequent_changes_remain(monkeypatch):
    monkeypatch.setattr(segmentation_diff, "_MAX_DISTINCT_CHANGES", 20)
    summary, expected_counts = ChangeSummary(), Counter()
    for block in range(30):
        words = ["大桥", "大桥", *(chr(0x5000 + 5 * block + index) * 2 for index in range(5))]
        summary.add_diff(make_diff(words, list(map(" ".join, words))))
        expected_counts.update(words)
    changes = summary.get_most_common(999)
    assert len(changes) <= 20 and changes[0][:2] == (60, "大桥")
    assert summary.change_count == expected_counts.total()
    assert summary.max_undercount > 0


def test_a_word_that_only_one_segmenter_has_changes_only_its_own_line():
    old_spans, new_spans = np.array([[0, 1], [1, 2], [3, 4], [4, 5]]), np.array([[1, 2], [3, 4]])
    diff = SegmentationDiff.from_spans("\0好\n好\0\n", np.array([0, 3, 6]), old_spans, new_spans)
    assert all(start < end and "\n" not in diff.text[start:end] for start, end in diff.spans)


def test_an_example_has_only_complete_words_of_its_own_line():
    line = "中华人民共和国 驻 美国 大使馆 {} 的 一二三四五六七 八九"
    diff = make_diff(["前", line.format("所 在"), "后"], ["前", line.format("所在"), "后"])
    (change,) = ChangeSummary().add_diff(diff).get_most_common(1)
    assert change.example == "驻 美国 大使馆 [所在] 的 一二三四五六七"
