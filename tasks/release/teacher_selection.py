"""Selecting the neural champion that labels raw text for distillation."""

import numpy as np

from ...model.catalog import NEURAL_MODELS
from ...model.scoring.comparison import is_worse
from ..registry.champions import ReleasedModel, get_verified_champions
from ..registry.client import Registry
from .evaluation import HeldOutSet


def select_teacher(registry: Registry, dev: HeldOutSet) -> ReleasedModel | None:
    """Return the first neural champion, in catalog order, that no other significantly outperforms.

    The champions are compared on the `dev` sentences that none was trained on. Those are from the
    training domain, so a tie goes by catalog order: a pretrained encoder generalises better.
    """
    champions = get_verified_champions(registry, NEURAL_MODELS)
    if len(champions) < 2:
        return next(iter(champions), None)
    evaluations = [dev.evaluate_model(stored, str(version)) for version, stored in champions]
    unseen_mask = np.all([evaluation.not_trained_mask for evaluation in evaluations], 0)
    model_counts = [evaluation.counts[unseen_mask] for evaluation in evaluations]
    is_outperformed = [
        any(is_worse(counts, other_counts) for other_counts in model_counts)
        for counts in model_counts
    ]
    return champions[np.argmin(is_outperformed)]
