"""Splitting text of any length into windows for a network, and merging their predictions."""

from collections.abc import Callable

import numpy as np

from ..text.characters import SPACE, get_character_flags
from ..text.packing import SPACE_CODE, decode
from ..text.sentences import MAX_SENTENCE_LENGTH, find_sentence_spans

# Only the predictions for a window's core are used, so each has context on both sides.
_CONTEXT_LENGTH = 32
_WINDOWS_PER_CALL = 16384
_REPLACEMENT_CODE = 0xFFFD


def predict_in_windows(codes: np.ndarray, predict: Callable[[list[str]], np.ndarray]) -> np.ndarray:
    """Return each character's value from `predict`, or 1 for a character that is in no window.

    `predict` takes the texts of several windows and returns one value per character.
    """
    character_flags = get_character_flags()
    # As in training, the input has single ASCII spaces and no lone surrogates.
    is_space = character_flags[codes] & SPACE != 0
    input_positions = np.flatnonzero(~(is_space & np.roll(is_space, 1)) | (codes == ord("\n")))
    codes = codes[input_positions]
    can_split = np.ones(len(codes), np.uint8)
    sentence_spans = find_sentence_spans(codes, character_flags, can_split, len(codes) + 1).tolist()
    codes[is_space[input_positions]] = SPACE_CODE
    codes[(codes >= 0xD800) & (codes < 0xE000)] = _REPLACEMENT_CODE
    text = decode(codes)

    windows = [
        window for start, end in sentence_spans for window in _split_into_windows(start, end)
    ]
    values = np.ones(len(is_space), np.int32)
    for first in range(0, len(windows), _WINDOWS_PER_CALL):
        group = windows[first : first + _WINDOWS_PER_CALL]
        predictions, offset = predict([text[start:end] for start, _, _, end in group]), 0
        for start, core_start, core_end, end in group:
            core_predictions = predictions[offset:][core_start - start : core_end - start]
            values[input_positions[core_start:core_end]] = core_predictions
            offset += end - start
    return values


def _split_into_windows(start: int, end: int) -> list[tuple[int, int, int, int]]:
    """Return (start, core start, core end, end) for each window. The cores do not overlap."""
    if end - start <= MAX_SENTENCE_LENGTH:
        return [(start, start, end, end)]
    step = MAX_SENTENCE_LENGTH - 2 * _CONTEXT_LENGTH
    return [
        (
            max(start, core_start - _CONTEXT_LENGTH),
            core_start,
            min(end, core_start + step),
            min(end, core_start + step + _CONTEXT_LENGTH),
        )
        for core_start in range(start, end, step)
    ]
