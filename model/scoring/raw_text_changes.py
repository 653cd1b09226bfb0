"""Find the frequent strings whose segmentation a model changed because of raw text."""

from collections import Counter

import numpy as np

from ..segmenter.segmenter import Model, Segmenter
from .segmentation_diff import SegmentationDiff

_MIN_CHANGE_COUNT, _MAX_STRING_COUNT = 5, 200


def find_changed_strings(baseline: Model, segmenter: Segmenter, text: str) -> list[str]:
    """Return the strings of `text` that `baseline` often segments otherwise, most often first."""
    return _compare_with_baseline(baseline, segmenter, text, segmenter.spans(text))


def find_adapted_strings(segmenter: Segmenter, text: str, spans: np.ndarray) -> list[str]:
    """Return the changed strings of a model that has the method `copy_without_raw_text`.

    `spans` is the result of `segmenter` for `text`, which a neural model is slow to repeat.
    """
    remove_raw_text = getattr(segmenter.model, "copy_without_raw_text", None)
    baseline = remove_raw_text and remove_raw_text()
    return _compare_with_baseline(baseline, segmenter, text, spans) if baseline else []


def _compare_with_baseline(
    baseline: Model, segmenter: Segmenter, text: str, spans: np.ndarray
) -> list[str]:
    baseline_spans = Segmenter(baseline, segmenter.entries).spans(text)
    offsets = np.array([0, len(text) + 1])
    diff = SegmentationDiff.from_spans(f"{text}\n", offsets, baseline_spans, spans)
    counts = Counter(text[start:end] for start, end in diff.spans.tolist())
    frequent = counts.most_common(_MAX_STRING_COUNT)
    return [string for string, count in frequent if count >= _MIN_CHANGE_COUNT]
