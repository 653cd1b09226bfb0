"""AdaGrad on the two-state CRF that `fast` decodes."""

from typing import NamedTuple

import numpy as np

from ..native.kernels import kernel, signed, unsigned
from ..native.vectors import add_scaled_row, clip_row
from .features import PADDING_LENGTH
from .model import HIDDEN_SIZE, OUTPUT_WEIGHTS

SPAN_LENGTH = 16  # gaps per update
MAX_WEIGHT = 2.0  # The magnitude of weights is bounded so that 8 bits give enough resolution.
QUANTIZATION_STEP = MAX_WEIGHT / 127
# Initial values of the accumulator. The second one makes a row's step size negligible.
INITIAL_ACCUMULATOR, FROZEN_ACCUMULATOR = 0.1, 1e30
_LEARNING_RATE = 0.3
_OUTPUT_WEIGHTS = (0.5 * OUTPUT_WEIGHTS).astype(np.float32)
_FIXED_GAP_ODDS = 1e13
_MAX_SCORE = 40.0
_WRONG_LABEL_BONUS = 1.0  # Gold labels must win by this margin, in nats (softmax-margin loss).
# Most gaps have a smaller gradient. They are sampled, and those that remain are scaled up to this.
_MIN_GRADIENT = 0.1


class Parameters(NamedTuple):
    """The weights, and the optimiser's values for each of their rows."""

    weights: np.ndarray
    accumulators: np.ndarray  # the sums of squared gradients
    learning_rates: np.ndarray
    limits: np.ndarray  # of the magnitude of a weight

    @classmethod
    def from_weights(cls, weights: np.ndarray) -> "Parameters":
        defaults = INITIAL_ACCUMULATOR, _LEARNING_RATE, MAX_WEIGHT
        return cls(weights, *(np.full(len(weights), value, np.float32) for value in defaults))


def quantize_weights(weights: np.ndarray) -> np.ndarray:
    return np.rint(weights.clip(-MAX_WEIGHT, MAX_WEIGHT) / QUANTIZATION_STEP).astype(np.int8)


@kernel(fastmath=True, error_model="numpy")
def run_adagrad_epoch(
    columns: np.ndarray,
    templates: np.ndarray,
    keep_masks: np.ndarray,
    starts: np.ndarray,
    is_trainable: np.ndarray,
    span_starts: np.ndarray,
    parameters: Parameters,
    pair_offset: float,
) -> float:
    """Update `parameters` for the span of gaps after each of `span_starts`. Return the mean loss.

    `columns` is [streams, positions], and `starts` holds the gold word starts. The spans take the
    rows of `keep_masks` [masks, templates] in turn: a template is dropped at each gap whose bit is
    0. `pair_offset` is the fraction of a pair score that the next gap's boundary score loses.
    """
    weights, accumulators, learning_rates, limits = parameters
    rows = np.empty((len(templates), SPAN_LENGTH + 1), np.uint32)
    active_rows = np.empty(len(templates), np.uint32)
    hidden = np.empty((SPAN_LENGTH + 1, HIDDEN_SIZE), np.float32)
    scores = np.empty((SPAN_LENGTH + 1, 2), np.float64)
    loss = skipped_gradient = 0.0
    for span_index, span_start in enumerate(span_starts):
        gap_count = min(SPAN_LENGTH + 1, len(starts) - PADDING_LENGTH - span_start)
        mask_index = span_index % len(keep_masks)
        hidden[:] = 0
        for template in range(len(templates)):
            column, row = unsigned(templates[template, 0]), templates[template, 2]
            first, keep_mask = span_start + templates[template, 1], keep_masks[mask_index, template]
            for gap in range(gap_count):
                block = signed(columns[column, unsigned(first + gap)])
                # Row 0 is zero, and is never updated.
                rows[template, gap] = (block + row) * (keep_mask >> gap & (block != 0))
            for gap in range(gap_count):
                add_scaled_row(hidden, gap, weights, rows[template, gap], 1.0)
        for gap in range(gap_count):
            clip_row(hidden, gap, 0.0, _FIXED_GAP_ODDS)  # the ReLU
            boundary_score = pair_score = np.float32(0)
            for unit in range(HIDDEN_SIZE):
                boundary_score += hidden[gap, unit] * _OUTPUT_WEIGHTS[0, unit]
                pair_score += hidden[gap, unit] * _OUTPUT_WEIGHTS[1, unit]
            scores[gap, 0], scores[gap, 1] = boundary_score, pair_score
        loss += compute_score_gradients(
            scores[:gap_count], starts[span_start:], is_trainable[span_start:], pair_offset
        )
        for gap in range(gap_count):
            boundary_gradient, pair_gradient = scores[gap, 0], scores[gap, 1]
            magnitude = abs(boundary_gradient) + abs(pair_gradient)
            if magnitude < _MIN_GRADIENT:
                skipped_gradient += magnitude
                if skipped_gradient < _MIN_GRADIENT:
                    continue
                skipped_gradient -= _MIN_GRADIENT
                boundary_gradient *= _MIN_GRADIENT / magnitude
                pair_gradient *= _MIN_GRADIENT / magnitude
            for unit in range(HIDDEN_SIZE):  # The activations are replaced by their gradients.
                hidden[gap, unit] = (hidden[gap, unit] > 0) * (
                    boundary_gradient * _OUTPUT_WEIGHTS[0, unit]
                    + pair_gradient * _OUTPUT_WEIGHTS[1, unit]
                )
            squared_gradient = np.float32(boundary_gradient**2 + pair_gradient**2)
            active_count = 0
            for template in range(len(templates)):
                active_rows[unsigned(active_count)] = rows[template, gap]
                active_count += rows[template, gap] != 0
            for index in range(active_count):
                active_row = active_rows[index]
                accumulators[active_row] += squared_gradient
                step_size = learning_rates[active_row] / np.sqrt(accumulators[active_row])
                add_scaled_row(weights, active_row, hidden, gap, -step_size)
                clip_row(weights, active_row, -limits[active_row], limits[active_row])
    return loss / len(starts)


@kernel(fastmath=True, error_model="numpy", refcounts=False)
def compute_score_gradients(
    scores: np.ndarray, starts: np.ndarray, is_trainable: np.ndarray, pair_offset: float
) -> float:
    """Replace `scores` [gaps, 2] with their gradients, by forward-backward. Return the loss.

    The first gap, the gap after the last one, and gaps that are not `is_trainable` are fixed to
    their gold values in `starts`.
    """
    message, previous_pair_score = 1.0, 0.0
    for gap in range(len(scores)):
        score = scores[gap, 0] - pair_offset * previous_pair_score
        odds = message * _compute_odds(score + _WRONG_LABEL_BONUS * (1.0 - 2.0 * starts[gap]))
        if gap == 0 or not is_trainable[gap]:
            odds = _FIXED_GAP_ODDS if starts[gap] else 1 / _FIXED_GAP_ODDS
        previous_pair_score = scores[gap, 1]
        # The odds of a boundary here, if the next gap has none and if it has one.
        scores[gap, 0], scores[gap, 1] = odds, odds * _compute_odds(previous_pair_score)
        message = (1 + scores[gap, 1]) / (1 + odds)
    likelihood, probability = 1.0, float(starts[len(scores)])
    for gap in range(len(scores) - 1, -1, -1):
        odds, pair_odds, next_start = scores[gap, 0], scores[gap, 1], float(starts[gap + 1])
        gold_odds = pair_odds if next_start else odds
        likelihood *= (gold_odds if starts[gap] else 1.0) / (1 + gold_odds)
        pair_probability = probability * pair_odds / (1 + pair_odds)
        next_gradient = probability - next_start
        probability = pair_probability + (1 - probability) * odds / (1 + odds)
        scores[gap, 0] = probability - starts[gap]
        scores[gap, 1] = pair_probability - starts[gap] * next_start - pair_offset * next_gradient
    return -np.log(max(likelihood, 1e-300))


@kernel(fastmath=True, refcounts=False)
def _compute_odds(score: float) -> float:
    return np.exp(np.float32(min(max(score, -_MAX_SCORE), _MAX_SCORE)))
