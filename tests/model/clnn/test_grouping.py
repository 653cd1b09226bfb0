import numpy as np

from cwsflow.model.clnn.grouping import decode_clusters, rectify_labels
from cwsflow.model.neural.tags import B, E, M, S
from cwsflow.model.text.packing import PackedStrings, lengths_to_offsets


def test_rectification_prefers_a_label_that_matches_the_text():
    label_names = PackedStrings.from_strings(["", "", "", "", "", "武汉", "市长", "长江"])
    candidates, probabilities = np.array([[5, 6], [7, 6], [5, 7]]), np.full((3, 2), 0.5, np.float32)
    labels, votes = rectify_labels(
        candidates, probabilities, PackedStrings.from_strings(["市长好"]), label_names
    )
    assert labels.tolist() == [6, 6, 5]
    assert votes.tolist() == [[0.5, 0, 0, 0], [0, 0, 0.5, 0], [0, 0, 0, 0]]


def test_position_tags_delimit_words_without_a_label():
    labels = np.array([B, M, E, S, B, E, E])
    starts = decode_clusters(labels, labels, lengths_to_offsets([7]), np.zeros(4, np.int64))
    assert starts.tolist() == [1, 0, 0, 1, 1, 0, 1]
