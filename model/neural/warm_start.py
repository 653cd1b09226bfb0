"""The amount of replayed text and the learning rates of an incremental update."""

from math import ceil

from .examples import MAX_CORRECTION_COPIES
from .settings import OptimizationSettings

_REPLAY_RATIO = 4  # old characters for each new one
_MIN_REPLAY_FRACTION = 0.03
_MIN_REPLAY_CHARACTERS = 10_000
_MIN_RATE_FACTOR = 0.1


def compute_replay_size(new_characters: int, corrected_characters: int, full_size: int) -> int:
    """Return how many characters of old text a warm start replays, to avoid forgetting."""
    return max(
        _REPLAY_RATIO * (new_characters + MAX_CORRECTION_COPIES * corrected_characters),
        int(_MIN_REPLAY_FRACTION * full_size),
        _MIN_REPLAY_CHARACTERS,
    )


def scale_for_update(settings: OptimizationSettings, fraction: float) -> OptimizationSettings:
    """Return the settings for a warm start on this fraction of a full training's text.

    At the full learning rate, so little text would overwrite what the model was trained on.
    """
    rate_factor = max(fraction, _MIN_RATE_FACTOR)
    return settings.model_copy(
        update={
            "learning_rate": rate_factor * settings.learning_rate,
            "encoder_learning_rate": rate_factor * settings.encoder_learning_rate,
            "evaluations": ceil(fraction * settings.evaluations),
        }
    )
