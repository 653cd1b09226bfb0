"""Detecting text in a different segmentation standard."""

from hypothesis import given
from hypothesis import strategies as st
from support import make_corpus, make_sentence_table

from cwsflow.model.lexicon.standard import Occurrences, Standard


def make_occurrences(lines):
    return Occurrences.from_sentences(make_sentence_table(lines))


def test_conflicts_are_consistent_strings_with_a_different_segmentation():
    lines = [["一个", "人", "到", "这", "里", "2", "次"]] * 10 + [["国内"], ["国", "内"]] * 10
    standard = Standard().merge_occurrences(make_occurrences([*lines, ["罕见"]]))
    conflicts = standard.find_conflicts(
        make_occurrences(
            [["一", "個", "人到", "这", "里", "2次", "国", "内", "罕", "见"], ["一"], ["个"]]
        )
    )
    assert (conflicts.checked_count, conflicts.segmentation_counts) == (3, {"一 个": 1, "人到": 1})
    assert not conflicts.is_different_standard


@given(st.integers(0, 1000), st.integers(1, 300))
def test_text_in_the_same_standard_has_no_conflicts(seed, line_count):
    standard = Standard().merge_occurrences(make_occurrences(make_corpus(200)))
    conflicts = standard.find_conflicts(make_occurrences(make_corpus(line_count, seed)))
    assert conflicts.checked_count and not conflicts.segmentation_counts
