"""Models with a fixed output, for testing the rules and dictionaries that apply after a model."""

import numpy as np

from cwsflow.model.text.packing import decode


class ConstantModel:
    """Predicts `starts`: a boundary at every character if it is true, and at none if it is false.

    `words` are its training words. `model_input` records the text of the last prediction.
    """

    def __init__(self, starts, words=()):
        self.starts, self.words, self.model_input = starts, words, ""

    def predict_word_starts(self, codes):
        self.model_input = decode(codes)
        return np.full(len(codes), self.starts, np.uint8)

    def get_training_words(self):
        return self.words


class FixedSegmentationModel(ConstantModel):
    """Predicts, for one text, the boundaries that the spaces in `spaced_text` mark."""

    def __init__(self, spaced_text, words=()):
        starts = [index == 0 for word in spaced_text.split() for index in range(len(word))]
        super().__init__(starts, words)
