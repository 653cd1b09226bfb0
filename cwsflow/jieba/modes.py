"""Computes the token spans of jieba's modes from a segmenter's output."""

import re
from collections.abc import Iterator

from ..model.segmenter.segmenter import Segmenter

Span = tuple[int, int]

_MAX_SUBWORD_LENGTH = 16  # the maximum length of a known word that is matched inside another word

_IDEOGRAPHS = re.compile(r"[\u3400-\u9fff]{2,}")
_SPACE_TOKEN = re.compile(r"\r\n|\s")


def insert_whitespace_spans(text: str, spans: list[Span]) -> list[Span]:
    """Add a span for each white-space character, as jieba does. CR LF is a single span."""
    if not _SPACE_TOKEN.search(text):
        return spans
    # In reverse order, only a normal word ends before the start of the word that follows it.
    result, word_start = [], len(text)
    for start, end in [*reversed(spans), (0, 0)]:
        if end <= word_start:
            if end < word_start:
                matches = _SPACE_TOKEN.finditer(text, end, word_start)
                result += [match.span() for match in matches][::-1]
            word_start = start
        result.append((start, end))
    return result[-2::-1]  # restores the order, and drops the (0, 0) sentinel


def find_full_mode_spans(segmenter: Segmenter, text: str) -> list[Span]:
    """Return the tokens and all known words, except single characters inside a longer span."""
    spans = {
        *insert_whitespace_spans(text, find_spans(segmenter, text)),
        *_find_known_spans(segmenter, text),
    }
    covered_positions = {
        position for start, end in spans if end - start > 1 for position in range(start, end)
    }
    return sorted(
        span for span in spans if span[1] - span[0] > 1 or span[0] not in covered_positions
    )


def find_spans(segmenter: Segmenter, text: str, search: bool = False) -> list[Span]:
    return list(map(tuple, segmenter.spans(text, search).tolist()))


def find_spans_without_hmm(segmenter: Segmenter, text: str, search: bool) -> list[Span]:
    """Split each unknown word into known words, because jieba finds no new word with HMM=False."""
    known_spans, spans = _find_known_spans(segmenter, text), []
    for word_span in find_spans(segmenter, text):
        is_unknown = word_span not in known_spans and _IDEOGRAPHS.fullmatch(text, *word_span)
        for part_span in (
            _split_by_longest_match(word_span, known_spans) if is_unknown else [word_span]
        ):
            if search:
                spans += [span for span in _iterate_subspans(part_span) if span in known_spans]
            spans.append(part_span)
    return spans


def _find_known_spans(segmenter: Segmenter, text: str) -> set[Span]:
    spans = segmenter.known_spans(text).tolist()
    return {(start, end) for start, end in spans if _IDEOGRAPHS.fullmatch(text, start, end)}


def _split_by_longest_match(word_span: Span, known_spans: set[Span]) -> Iterator[Span]:
    start, word_end = word_span
    while start < word_end:
        ends = range(min(word_end, start + _MAX_SUBWORD_LENGTH), start, -1)
        end = next((end for end in ends if (start, end) in known_spans), start + 1)
        yield start, end
        start = end


def _iterate_subspans(word_span: Span) -> Iterator[Span]:
    word_start, word_end = word_span
    for start in range(word_start, word_end):
        for end in range(start + 2, min(word_end, start + _MAX_SUBWORD_LENGTH) + 1):
            if (start, end) != word_span:
                yield start, end
