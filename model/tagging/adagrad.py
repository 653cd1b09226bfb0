"""One epoch of AdaGrad on the tagger's softmax loss."""

from typing import NamedTuple

import numpy as np

from ..native.arrays import allocate_stack_array, assume_shape
from ..native.kernels import NO_RUNTIME_OPTIONS, kernel, signed, unsigned
from ..native.prefetch import prefetch
from ..text.hashing import update_hash
from .corpus import MAX_TAG_COUNT
from .features import (
    CANDIDATES,
    CHARACTER_BLOCK_SIZE,
    FIELD_COUNT,
    HIDDEN_SIZE,
    MAX_CANDIDATE_COUNT,
    NO_TAG,
    PAIR_TEMPLATE_COUNT,
    TAG,
    TEMPLATE_COUNT,
    compute_pair_offset,
    get_tag_block,
    get_weight_row,
)

DROPOUT_RESOLUTION = 256
_MIN_GRADIENT = 0.005  # A tag with a smaller gradient is not updated.
_MIN_PAIR_GRADIENT = 0.05  # This is higher, because all pairs share one table.
_PREFETCH_DISTANCE = 4


class Parameters(NamedTuple):
    """Float32 arrays: the model's weights, or an AdaGrad accumulator for each of their rows."""

    weights: np.ndarray
    output_weights: np.ndarray
    pair_weights: np.ndarray


@kernel(fastmath=True, **NO_RUNTIME_OPTIONS)
def run_adagrad_epoch(
    records: np.ndarray,
    gold_tag_ids: np.ndarray,
    order: np.ndarray,
    character_count: int,
    parameters: Parameters,
    accumulators: Parameters,
    learning_rates: np.ndarray,
    dropout_thresholds: np.ndarray,
    seed: int,
) -> None:
    """Make one update for each record index in `order`, and store the predicted tag in its record.

    Later updates thus see errors in the previous tags, as inference does. `learning_rates` has an
    item for each field of `Parameters`. `dropout_thresholds` has one for each template, then for
    each pair template and last for the candidates, in units of 1 / DROPOUT_RESOLUTION.
    """
    tag_count, pair_weights = len(parameters.output_weights), parameters.pair_weights
    weights = assume_shape(parameters.weights, (len(parameters.weights), HIDDEN_SIZE))
    output_weights = assume_shape(parameters.output_weights, (tag_count, HIDDEN_SIZE))
    rows = allocate_stack_array((TEMPLATE_COUNT,), np.uint64)
    pair_offsets = allocate_stack_array((PAIR_TEMPLATE_COUNT,), np.uint64)
    hidden = allocate_stack_array((HIDDEN_SIZE,), np.float32)
    hidden_gradient = allocate_stack_array((HIDDEN_SIZE,), np.float32)
    tag_ids = allocate_stack_array((MAX_TAG_COUNT,), np.uint64)
    scores = allocate_stack_array((MAX_TAG_COUNT,), np.float32)
    random_state, zero = unsigned(seed), np.float32(0)
    for step in range(len(order)):
        index = order[step]
        gold_tag_id = gold_tag_ids[index]
        upcoming_index = order[min(step + _PREFETCH_DISTANCE, len(order) - 1)]
        for offset in range(-2, 4):
            prefetch(records, unsigned((upcoming_index + offset) * FIELD_COUNT))

        row_count = pair_count = candidate_count = 0
        for feature in range(len(dropout_thresholds)):
            random_state = update_hash(random_state, step)
            is_active = random_state % unsigned(DROPOUT_RESOLUTION) >= dropout_thresholds[feature]
            if feature < TEMPLATE_COUNT:
                rows[row_count] = get_weight_row(records, index, feature)
                # Block 0 stays all zeros.
                row_count += is_active & (rows[row_count] >= CHARACTER_BLOCK_SIZE)
            elif feature < TEMPLATE_COUNT + PAIR_TEMPLATE_COUNT:
                pair_offsets[pair_count] = compute_pair_offset(
                    records, index, feature - TEMPLATE_COUNT, len(pair_weights) - tag_count
                )
                prefetch(pair_weights, pair_offsets[pair_count])
                pair_count += is_active
            elif is_active:
                has_gold_tag = False
                for number in range(MAX_CANDIDATE_COUNT):
                    tag_ids[number] = records[index, CANDIDATES + number]
                    candidate_count += tag_ids[number] != NO_TAG
                    has_gold_tag |= tag_ids[number] == gold_tag_id
                candidate_count *= has_gold_tag
        if candidate_count < 2:
            candidate_count = tag_count
            for number in range(tag_count):
                tag_ids[number] = number

        for unit in range(HIDDEN_SIZE):
            hidden[unit] = hidden_gradient[unit] = zero
        for number in range(row_count):
            row = rows[number]
            for unit in range(HIDDEN_SIZE):
                hidden[unit] += weights[row, unit]
        for unit in range(HIDDEN_SIZE):
            hidden[unit] = max(hidden[unit], zero)
        best_number = 0
        for number in range(candidate_count):
            score, tag_id = zero, tag_ids[number]
            for unit in range(HIDDEN_SIZE):
                score += hidden[unit] * output_weights[tag_id, unit]
            for pair in range(pair_count):
                score += pair_weights[pair_offsets[pair] + tag_id]
            scores[number] = score
            best_number = number if score > scores[best_number] else best_number
        records[index, TAG] = get_tag_block(signed(tag_ids[best_number]), character_count)
        best_score, total = scores[best_number], zero
        for number in range(candidate_count):
            difference = scores[number] - best_score
            scores[number] = np.exp(difference) if difference > -8 else zero
            total += scores[number]

        squared_gradient = zero
        for number in range(candidate_count):
            tag_id = tag_ids[number]
            gradient = scores[number] / total - np.float32(tag_id == gold_tag_id)
            if abs(gradient) < _MIN_GRADIENT:
                continue
            squared_gradient += gradient * gradient
            accumulators.output_weights[tag_id] += gradient * gradient
            step_size = gradient * learning_rates[1] / np.sqrt(accumulators.output_weights[tag_id])
            for unit in range(HIDDEN_SIZE):
                hidden_gradient[unit] += gradient * output_weights[tag_id, unit]
                output_weights[tag_id, unit] -= step_size * hidden[unit]
            for pair in range(pair_count if abs(gradient) >= _MIN_PAIR_GRADIENT else 0):
                cell = pair_offsets[pair] + tag_id
                accumulators.pair_weights[cell] += gradient * gradient
                pair_weights[cell] -= (
                    gradient * learning_rates[2] / np.sqrt(accumulators.pair_weights[cell])
                )
        for unit in range(HIDDEN_SIZE):
            hidden_gradient[unit] = hidden_gradient[unit] if hidden[unit] > zero else zero
        for number in range(row_count if squared_gradient else 0):
            row = rows[number]
            accumulators.weights[row] += squared_gradient
            step_size = learning_rates[0] / np.sqrt(accumulators.weights[row])
            for unit in range(HIDDEN_SIZE):
                weights[row, unit] -= step_size * hidden_gradient[unit]
