"""Many texts with their tokens as arrays, and the conversion of those to UTF-8."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ..tagging.spans import TaggedSpans
from ..text.packing import NEWLINE_CODE, PackedStrings, encode, lengths_to_offsets
from .serialization import find_token_offsets, write_json, write_spaced_lines, write_words

# Upper bounds on the output size.
_MAX_UTF8_BYTES = 4
_MAX_JSON_CHARACTER_BYTES = len(r"\ud800")
_JSON_WORD_OVERHEAD = len('"", ')
_JSON_SPAN_OVERHEAD = len("[, ], ")
_JSON_TEXT_OVERHEAD = len('{"words": [], "offsets": [], "tags": []}\n')


class SpanSource(Protocol):
    """The part of `Segmenter` that the writers use."""

    def spans(self, text: str, search: bool = False) -> np.ndarray: ...

    def tag_spans(self, text: str) -> TaggedSpans: ...


class _Strings(NamedTuple):
    """A string for each token, such as its word or its tag, as a span of `codes`."""

    codes: np.ndarray
    spans: np.ndarray

    def compute_max_size(self, bytes_per_character: int, bytes_per_string: int) -> int:
        if not len(self.spans):
            return 0
        character_count = int(self.spans[:, 1].sum()) - int(self.spans[:, 0].sum())
        return character_count * bytes_per_character + len(self.spans) * bytes_per_string


_NO_STRINGS = _Strings(encode(""), np.empty((0, 2), np.int32))


def _to_tag_strings(tags: TaggedSpans | None) -> _Strings:
    if tags is None:
        return _NO_STRINGS
    codes, offsets = PackedStrings.from_strings(tags.tag_names)
    name_spans = np.column_stack([offsets[:-1], offsets[1:]]).astype(np.int32)
    return _Strings(codes, name_spans.take(tags.tag_ids, axis=0))


class SegmentedBatch(NamedTuple):
    """In each method, `tags` must describe the same tokens as `spans`."""

    texts: PackedStrings  # Each text's length includes a line feed after it.
    spans: np.ndarray  # int32 [token_count, 2]: offsets into `texts.codes`

    @classmethod
    def from_lines(cls, lines: str, spans: np.ndarray) -> "SegmentedBatch":
        """Each line is a text, and must end with a line feed."""
        codes = encode(lines)
        return cls(PackedStrings(codes, np.r_[0, np.flatnonzero(codes == NEWLINE_CODE) + 1]), spans)

    @classmethod
    def from_texts(cls, texts: Sequence[str], joined: str, spans: np.ndarray) -> "SegmentedBatch":
        """`joined` has `texts` with a line feed between them, and `spans` are its tokens."""
        offsets = lengths_to_offsets(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)
        return cls(PackedStrings(encode(joined), offsets), spans)

    @property
    def _words(self) -> _Strings:
        return _Strings(self.texts.codes, self.spans)

    def get_token_offsets(self) -> np.ndarray:
        """Return `offsets` such that text i has the tokens `spans[offsets[i]:offsets[i + 1]]`."""
        return find_token_offsets(self.texts.offsets, self.spans)

    def to_spaced_lines(self, tags: TaggedSpans | None = None) -> memoryview:
        """Return a line of space-separated words for each text, as word/tag if there are `tags`."""
        words, tag_strings = self._words, _to_tag_strings(tags)
        max_size = sum(item.compute_max_size(_MAX_UTF8_BYTES, 1) for item in (words, tag_strings))
        output = _allocate_output(max_size + len(self.texts.offsets))
        size = write_spaced_lines(output, *words, self.get_token_offsets(), *tag_strings)
        return output[:size].data

    def to_json_lines(self, tags: TaggedSpans | None = None) -> memoryview:
        """Return a line `{"words": [...], "offsets": [...]}` for each text, with any `tags`."""
        return self._to_json(self._words, with_words=True, with_offsets=True, tags=tags)

    def to_json_words(self) -> memoryview:
        """Return a JSON array with each text's array of words."""
        return self._to_json(self._words, with_words=True, with_offsets=False)

    def to_json_offsets(self) -> memoryview:
        """Return a JSON array with each text's array of [start, end] pairs."""
        return self._to_json(self._words, with_words=False, with_offsets=True)

    def to_json_tags(self, tags: TaggedSpans) -> memoryview:
        """Return a JSON array with each text's array of tags."""
        return self._to_json(_to_tag_strings(tags), with_words=True, with_offsets=False)

    def to_utf8_words(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the concatenated words, and the byte offset of each word and of the end."""
        output = _allocate_output(self._words.compute_max_size(_MAX_UTF8_BYTES, 0))
        byte_offsets = np.zeros(len(self.spans) + 1, np.int64)
        write_words(output, self.texts.codes, self.spans, byte_offsets)
        return output[: byte_offsets[-1]], byte_offsets

    def _to_json(
        self, words: _Strings, with_words: bool, with_offsets: bool, tags: TaggedSpans | None = None
    ) -> memoryview:
        tag_strings, text_offsets = _to_tag_strings(tags), self.texts.offsets
        max_size = len(text_offsets) * _JSON_TEXT_OVERHEAD
        for strings in (words, tag_strings) if with_words else ():
            max_size += strings.compute_max_size(_MAX_JSON_CHARACTER_BYTES, _JSON_WORD_OVERHEAD)
        if with_offsets:
            max_digits = len(str(self.texts.lengths.max(initial=0)))
            max_size += len(self.spans) * (2 * max_digits + _JSON_SPAN_OVERHEAD)
        output = _allocate_output(max_size)
        arrays = words.codes, text_offsets, words.spans, self.get_token_offsets(), *tag_strings
        return output[
            : write_json(output, *arrays, with_words, with_offsets, tags is not None)
        ].data


def _allocate_output(max_size: int) -> np.ndarray:
    """Allocate for the worst case. Pages that are never written use no physical memory."""
    return np.empty(max_size, np.uint8)


def find_tokens(
    segmenter: SpanSource, text: str, search: bool, pos: bool
) -> tuple[np.ndarray, TaggedSpans | None]:
    """Return the spans of `text`, and their tags if `pos`, which excludes `search`."""
    if not pos:
        return segmenter.spans(text, search), None
    tags = segmenter.tag_spans(text)
    return tags.spans, tags


def segment_lines(segmenter: SpanSource, lines: str, search: bool = False) -> SegmentedBatch:
    """Segment each line as a text. Every line must end with a line feed."""
    return SegmentedBatch.from_lines(lines, segmenter.spans(lines, search))
