"""Find where two models segment a text differently, and count the most frequent differences."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from heapq import nlargest
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ..text.packing import lengths_to_offsets
from .segmentation import Segmentation

# Bit flags for each position where a word of the old or the new model starts or ends.
_OLD_BOUNDARY, _NEW_BOUNDARY = 1, 2
_MAX_DISTINCT_CHANGES = 200_000
_CONTEXT_CHARACTERS = 8  # on each side of the change in an example

# A text, and the boundary flags of the position before each of its characters.
_FlaggedText = tuple[str, bytes]


class Change(NamedTuple):
    """One difference. `example` is the new segmentation in context, with the change marked."""

    occurrence_count: int
    old: Segmentation
    new: Segmentation
    example: Segmentation


class SegmentationDiff(NamedTuple):
    """The differences between two segmentations of a block of lines."""

    text: str
    line_offsets: np.ndarray  # the start of each line, then the end of the text
    flags: bytes
    spans: np.ndarray  # [changes, 2]: each extends between two boundaries common to both models
    changed_rows: np.ndarray

    @classmethod
    def from_spans(
        cls, text: str, line_offsets: np.ndarray, old_spans: np.ndarray, new_spans: np.ndarray
    ) -> "SegmentationDiff":
        """Compare two arrays of word spans. Every line of `text` must end with a line feed."""
        old_flags, new_flags = np.zeros((2, len(text)), np.uint8)
        old_flags[old_spans.ravel()], new_flags[new_spans.ravel()] = _OLD_BOUNDARY, _NEW_BOUNDARY
        flags = old_flags | new_flags
        # One segmenter may omit a character at the edge of a line that the other makes a word.
        flags[line_offsets[:-1]] = flags[line_offsets[1:] - 1] = _OLD_BOUNDARY | _NEW_BOUNDARY
        common_positions = np.flatnonzero(flags == _OLD_BOUNDARY | _NEW_BOUNDARY)
        changed_positions = np.flatnonzero((flags == _OLD_BOUNDARY) | (flags == _NEW_BOUNDARY))
        end_indices = np.unique(common_positions.searchsorted(changed_positions))
        spans = np.column_stack([common_positions[end_indices - 1], common_positions[end_indices]])
        changed_rows = np.unique(find_rows(line_offsets, spans[:, 0]))
        return cls(text, line_offsets, flags.tobytes(), spans, changed_rows)

    @classmethod
    def from_words(
        cls, lines: Sequence[str], old_words: Sequence[list[str]], new_words: Sequence[list[str]]
    ) -> "SegmentationDiff":
        line_offsets = lengths_to_offsets([len(line) + 1 for line in lines])
        text = "".join(f"{line}\n" for line in lines)
        changed_rows = [row for row in range(len(lines)) if old_words[row] != new_words[row]]

        def find_spans(words_by_row: Sequence[list[str]]) -> np.ndarray:
            spans = []
            for row in changed_rows:
                end = int(line_offsets[row])
                for word in words_by_row[row]:
                    start = text.index(word, end)
                    spans.append((start, end := start + len(word)))
            return np.array(spans, np.int64)

        return cls.from_spans(text, line_offsets, find_spans(old_words), find_spans(new_words))


def find_rows(line_offsets: np.ndarray, positions: np.ndarray) -> np.ndarray:
    return line_offsets.searchsorted(positions, "right") - 1


@dataclass
class ChangeSummary:
    """An aggregate of many diffs, in bounded memory."""

    line_count: int = 0
    changed_line_count: int = 0
    change_count: int = 0
    max_undercount: int = 0  # an upper bound on how much any change's count is too low
    _counts: Counter[_FlaggedText] = field(default_factory=Counter)
    # The context of each change's first occurrence, and the change's offset in that context.
    _examples: dict[_FlaggedText, tuple[_FlaggedText, int]] = field(default_factory=dict)

    @property
    def changed_line_percent(self) -> float:
        return 100 * self.changed_line_count / max(1, self.line_count)

    def add_diff(self, diff: SegmentationDiff) -> "ChangeSummary":
        text, line_offsets, flags, spans, changed_rows = diff
        self.line_count += len(line_offsets) - 1
        self.changed_line_count += len(changed_rows)
        self.change_count += len(spans)
        starts, ends = spans.T.tolist()
        keys = [
            (text[start:end], flags[start:end]) for start, end in zip(starts, ends, strict=True)
        ]
        self._counts.update(keys)
        for key, start, end in zip(keys, starts, ends, strict=True):
            if key not in self._examples:
                context = slice(max(0, start - _CONTEXT_CHARACTERS), end + _CONTEXT_CHARACTERS + 1)
                self._examples[key] = (text[context], flags[context]), start - context.start
        if len(self._counts) > _MAX_DISTINCT_CHANGES:
            self._evict_rare_changes()
        return self

    def get_most_common(self, max_count: int) -> list[Change]:
        return [
            Change(
                count,
                Segmentation(_split_words(key, _OLD_BOUNDARY)),
                Segmentation(_split_words(key, _NEW_BOUNDARY)),
                self._build_example(key),
            )
            for key, count in nlargest(max_count, self._counts.items(), itemgetter(1))
        ]

    def _build_example(self, key: _FlaggedText) -> Segmentation:
        (text, flags), start = self._examples[key]
        end = start + len(key[0])
        line = range(text.rfind("\n", 0, start) + 1, text.find("\n", end) + 1 or len(text))
        # A word that extends beyond the context is omitted, because a part of it is not a word.
        first, *_, last = (position for position in line if flags[position] & _NEW_BOUNDARY)
        before, changed, after = (
            _split_words((text[part], flags[part]), _NEW_BOUNDARY)
            for part in (slice(first, start), slice(start, end), slice(end, last))
        )
        marked = range(len(before), len(before) + len(changed))
        return Segmentation([*before, *changed, *after], marked)

    def _evict_rare_changes(self) -> None:
        median_count = int(np.median(list(self._counts.values())))
        self.max_undercount += median_count
        self._counts = Counter(
            {key: count for key, count in self._counts.items() if count > median_count}
        )
        self._examples = {key: self._examples[key] for key in self._counts}


def _split_words(flagged_text: _FlaggedText, boundary_flag: int) -> list[str]:
    spaced_text = "".join(
        f" {character}" if flags & boundary_flag else character
        for character, flags in zip(*flagged_text, strict=True)
    )
    return spaced_text.split()
