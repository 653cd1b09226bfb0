"""Classify the errors of a segmentation, and count them by kind and by property of the gold word.

An error extends from one correct word boundary to the next. Each gold word is therefore either
correct or part of exactly one error, and each error has exactly one kind.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import accumulate, chain, repeat
from typing import Any, NamedTuple

from ..text.privacy import is_known_word
from .counts import Lines
from .segmentation_diff import ChangeSummary, SegmentationDiff

_MAX_LENGTH_GROUP = 5  # longer words are counted with the words of this length


class ErrorKind(StrEnum):
    JOINED = "joined"  # several gold words are one predicted word
    SPLIT = "split"  # one gold word is several predicted words
    CROSSING = "crossing"  # both have several words, with different boundaries


class WordGroup(NamedTuple):
    """The gold words that have one `value` of a property, such as a length."""

    value: Any
    word_count: int
    missed_counts: dict[ErrorKind, int]  # the words in errors of each kind

    @property
    def missed_count(self) -> int:
        return sum(self.missed_counts.values())

    @property
    def missed_percent(self) -> float:
        return 100 * self.missed_count / self.word_count


class _WordProperties(NamedTuple):
    length: str
    oov: bool
    tag: str


@dataclass
class ErrorAnalysis:
    """An aggregate of many lines. A gold word is OOV unless it is in `known_words`."""

    known_words: Container[str]
    # In each summary, the old words are the gold words, and the new words are the predicted ones.
    summaries: dict[ErrorKind, ChangeSummary] = field(
        default_factory=lambda: {kind: ChangeSummary() for kind in ErrorKind}
    )
    # The kind is None for a correct word.
    _word_counts: Counter[tuple[_WordProperties, ErrorKind | None]] = field(default_factory=Counter)

    @property
    def error_count(self) -> int:
        return sum(summary.change_count for summary in self.summaries.values())

    def add_lines(self, gold: Lines, predicted: Lines, tags: Lines = ()) -> "ErrorAnalysis":
        """Count the errors of `predicted`, which must have the same text as `gold` in each line.

        `tags` is empty, or has the gold tags of each line. A line without tags has an empty list.
        """
        gold, tags = _split_at_spaces(gold, tags or [()] * len(gold))
        predicted_lines = [["".join(word.split()) for word in words] for words in predicted]
        diff = SegmentationDiff.from_words(list(map("".join, gold)), gold, predicted_lines)
        gold_starts, predicted_starts = (
            set(_iterate_starts(lines)) for lines in (gold, predicted_lines)
        )
        kinds, kinds_by_start = [], dict[int, ErrorKind]()
        for start, end in diff.spans.tolist():
            inner_positions = range(start + 1, end)
            if predicted_starts.isdisjoint(inner_positions):
                kind = ErrorKind.JOINED
            elif gold_starts.isdisjoint(inner_positions):
                kind = ErrorKind.SPLIT
            else:
                kind = ErrorKind.CROSSING
            kinds.append(kind)
            kinds_by_start |= dict.fromkeys(range(start, end), kind)
        for kind, summary in self.summaries.items():
            indices = [index for index, span_kind in enumerate(kinds) if span_kind == kind]
            summary.add_diff(diff._replace(spans=diff.spans[indices]))
        for start, word, tag in zip(_iterate_starts(gold), chain(*gold), chain(*tags), strict=True):
            length = str(len(word)) if len(word) < _MAX_LENGTH_GROUP else f"{_MAX_LENGTH_GROUP}+"
            properties = _WordProperties(length, not is_known_word(word, self.known_words), tag)
            self._word_counts[properties, kinds_by_start.get(start)] += 1
        return self

    def group_by_length(self) -> list[WordGroup]:
        return self._group_words("length")

    def group_by_oov(self) -> list[WordGroup]:
        return self._group_words("oov")

    def group_by_tag(self) -> list[WordGroup]:
        """Return a group for each gold tag, in descending order of missed words."""
        groups = (group for group in self._group_words("tag") if group.value)
        return sorted(groups, key=lambda group: -group.missed_count)

    def to_json(self, max_listed_count: int) -> dict[str, object]:
        """Return all counts, and the `max_listed_count` most frequent errors of each kind."""

        def format_groups(key: str, groups: list[WordGroup]) -> list[dict[str, object]]:
            return [
                {key: group.value, "gold_words": group.word_count, "missed": group.missed_count}
                | {kind.value: count for kind, count in group.missed_counts.items()}
                for group in groups
            ]

        kinds = {
            kind.value: {
                "count": summary.change_count,
                "most_frequent": [
                    {"times": count, "gold": gold, "predicted": predicted, "example": example}
                    for count, gold, predicted, example in summary.get_most_common(max_listed_count)
                ],
            }
            for kind, summary in self.summaries.items()
        }
        return {
            "count": self.error_count,
            "by_kind": kinds,
            "by_length": format_groups("length", self.group_by_length()),
            "by_oov": format_groups("oov", self.group_by_oov()),
            "by_tag": format_groups("tag", self.group_by_tag()),
        }

    def _group_words(self, property_name: str) -> list[WordGroup]:
        counts_by_value = defaultdict[Any, Counter[ErrorKind | None]](Counter)
        for (properties, kind), count in self._word_counts.items():
            counts_by_value[getattr(properties, property_name)][kind] += count
        return [
            WordGroup(value, counts.total(), {kind: counts[kind] for kind in ErrorKind})
            for value, counts in sorted(counts_by_value.items())
        ]


def _split_at_spaces(lines: Lines, tags: Lines) -> tuple[list[list[str]], list[list[str]]]:
    """Split each word that contains a space, as scoring does. Each part gets its tag, or ""."""
    pairs = [
        [
            (part, tag)
            for word, tag in zip(words, line_tags or repeat(""), strict=False)
            for part in word.split()
        ]
        for words, line_tags in zip(lines, tags, strict=True)
    ]
    return [[word for word, _ in line] for line in pairs], [
        [tag for _, tag in line] for line in pairs
    ]


def _iterate_starts(lines: Lines) -> Iterator[int]:
    """Yield the position of each word in the text that has a line feed after each of `lines`."""
    line_start = 0
    for words in lines:
        *starts, line_end = accumulate(map(len, words), initial=line_start)
        yield from starts
        line_start = line_end + 1
