"""Word counts by character span."""

from itertools import accumulate, pairwise

from hypothesis import given
from hypothesis import strategies as st

from cwsflow.model.scoring.counts import CORRECT, count_words


@given(st.lists(st.tuples(st.booleans(), st.booleans()), max_size=30))
def test_correct_words_are_the_spans_common_to_both_segmentations(boundary_pairs):
    gold, predicted = (
        "".join("山" + " " * pair[side] for pair in boundary_pairs).split() for side in (0, 1)
    )
    spans = [set(pairwise(accumulate(map(len, words), initial=0))) for words in (gold, predicted)]
    assert count_words([gold], [predicted])[0, CORRECT] == len(spans[0] & spans[1])


def test_a_dictionary_word_with_a_space_does_not_shift_the_later_words():
    gold, predicted = [["New", "York", "很", "大"], ["北京"]], [["New York", "很", "大"], ["北京"]]
    assert count_words(gold, predicted)[:, :3].tolist() == [[4, 3, 2], [1, 1, 1]]
