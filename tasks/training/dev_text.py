"""The dev sentences on which adaptation and distillation validate their use of raw text."""

import numpy as np
import pyarrow as pa

from ...model.text.corrections import apply_corrections
from ..data.dataset import Dataset, Split

MIN_SENTENCE_COUNT = 10  # fewer sentences cannot show a difference between two models


def sample_unseen_dev(
    dataset: Dataset, max_characters: int, training_ids: np.ndarray
) -> pa.Table | None:
    """Return a corrected sample of the dev split without the sentences in `training_ids`.

    Return None if fewer than MIN_SENTENCE_COUNT sentences remain.
    """
    dev = apply_corrections(
        dataset.sample_sentences(Split.DEV, max_characters), dataset.read_corrections()
    )
    dev = dev.filter(~np.isin(dev["id"].to_numpy(), training_ids))
    return dev if len(dev) >= MIN_SENTENCE_COUNT else None
