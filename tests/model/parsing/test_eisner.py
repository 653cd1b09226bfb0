import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from ltp_extension.algorithms import eisner

from cwsflow.model.parsing.eisner import decode_trees


@given(st.integers(0, 1000), st.lists(st.integers(1, 25), min_size=1, max_size=4))
def test_trees_equal_those_of_the_ltp_decoder(seed, word_counts):
    size = max(word_counts) + 1
    scores = np.random.default_rng(seed).normal(0, 5, (len(word_counts), size, size)).astype("f4")
    actual = decode_trees(scores, np.array(word_counts))
    scores[:, 0] = scores[:, np.arange(size), np.arange(size)] = -np.inf
    expected = eisner(scores.ravel().tolist(), [count + 1 for count in word_counts], True)
    assert actual.tolist() == [head for tree in expected for head in tree]
    assert np.count_nonzero(actual == 0) == len(word_counts)
