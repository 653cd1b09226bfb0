import numpy as np

from cwsflow.tasks.study.published import PublishedResult
from cwsflow.tasks.study.report import build_comparison_table


def test_the_comparison_table_has_the_mean_standard_deviation_and_gain():
    def make_counts(correct_count):
        return np.tile([10, 10, correct_count, 0, 0], (50, 1))

    variants = {"a": [make_counts(8), make_counts(8)], "b": [make_counts(8), make_counts(10)]}
    baseline_row, variant_row = build_comparison_table("", variants, {"a": "a", "b": "a"}).rows
    assert baseline_row[:4] == ["a", "2", "80.00 ± 0.00", "-"]
    assert variant_row[2] == "90.00 ± 14.14"
    assert variant_row[-3:] == ["a", "+10.00", "+10.00 to +10.00"]


def test_a_published_score_follows_the_measured_one():
    variants = {name: [np.array([[10, 10, 8, 2, 1]])] for name in "ab"}
    published = {"b": PublishedResult("PKU", {"f1": 88.4})}
    table = build_comparison_table("", variants, {"a": "a", "b": "a"}, published)
    assert [row[2:4] for row in table.rows] == [["80.00", "50.00"], ["80.00 (88.40)", "50.00"]]
    assert "PKU" in table.note
