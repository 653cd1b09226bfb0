"""The interface that a segmenter requires of a model."""

from typing import ClassVar, Protocol

import numpy as np


class Model(Protocol):
    """A model that predicts word boundaries.

    A model that is compiled with numba also has the attribute `compiled`, a `BoundaryKernel`. The
    engine then calls that kernel instead of `predict_word_starts`, and obtains margins from it.

    A model with a general word list provides it to search mode as word masks, which
    `model.native.boundary_kernel` defines. A model that is not compiled does so with the method
    `compute_word_masks(codes)`.
    """

    uses_all_cores: ClassVar[bool]

    def predict_word_starts(self, codes: np.ndarray) -> np.ndarray:
        """Return a new uint8 array with 1 at each code point that begins a word.

        `codes` may contain several lines. The result for a line must not depend on other lines.
        """

    def get_training_words(self) -> list[str]:
        """Return the words of the training text in their original spelling, most frequent first."""


def compute_word_masks(model: Model, codes: np.ndarray) -> np.ndarray:
    """Return the word masks of `codes`, which are zeros if `model` has no general word list."""
    compute_masks = getattr(getattr(model, "compiled", model), "compute_word_masks", None)
    return compute_masks(codes) if compute_masks else np.zeros(len(codes), np.uint16)
