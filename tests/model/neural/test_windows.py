import numpy as np

from cwsflow.model.neural.windows import predict_in_windows
from cwsflow.model.text.packing import encode


def test_every_character_of_a_long_text_has_context_on_both_sides():
    def get_edge_distances(texts):
        return np.array(
            [min(index, len(text) - 1 - index) for text in texts for index in range(len(text))]
        )

    distances = predict_in_windows(encode("山" * 1000), get_edge_distances)
    assert distances[32:-32].min() >= 32
