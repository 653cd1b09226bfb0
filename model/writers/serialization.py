"""Kernels that write tokens as UTF-8 into `output`, which the caller must make large enough.

`spans` index `codes`. Text i has the tokens `spans[token_offsets[i]:token_offsets[i + 1]]`.
`tag_spans` index `tag_codes`, with a row for each token, or with none if there are no tags.
An `_append_*` kernel writes at index `size`, and returns the new size.
"""

import numpy as np

from ..native.kernels import inline_kernel, kernel, signed, unsigned
from ..text.packing import NEWLINE_CODE, SPACE_CODE

_QUOTE, _BACKSLASH, _COMMA, _LEFT_BRACKET, _RIGHT_BRACKET, _ZERO, _LETTER_U = map(ord, '"\\,[]0u')
_SLASH = ord("/")
_WORDS_KEY, _OFFSETS_KEY, _TAGS_KEY, _RECORD_END, _HEX_DIGITS = (
    np.frombuffer(literal, np.uint8)
    for literal in (b'{"words": ', b', "offsets": ', b', "tags": ', b"}\n", b"0123456789abcdef")
)
_SEPARATOR_LENGTH = len(", ")

# UTF-8: the first code point and the leading byte of each sequence length.
_MIN_TWO_BYTE_CODE, _MIN_THREE_BYTE_CODE, _MIN_FOUR_BYTE_CODE = 0x80, 0x800, 0x10000
_TWO_BYTE_LEAD, _THREE_BYTE_LEAD, _FOUR_BYTE_LEAD = 0xC0, 0xE0, 0xF0
_CONTINUATION_BYTE, _PAYLOAD_BITS, _PAYLOAD_MASK = 0x80, 6, 0x3F
_FIRST_SURROGATE, _LAST_SURROGATE = 0xD800, 0xDFFF


@kernel
def find_token_offsets(text_offsets: np.ndarray, spans: np.ndarray) -> np.ndarray:
    token_offsets, token = np.empty(len(text_offsets), np.int32), 0
    for index in range(len(text_offsets)):
        while token < len(spans) and spans[unsigned(token), 0] < text_offsets[index]:
            token += 1
        token_offsets[index] = token
    return token_offsets


@inline_kernel
def _append_byte(output: np.ndarray, size: int, byte: int) -> int:
    output[unsigned(size)] = byte
    return size + 1


@inline_kernel
def _append_bytes(output: np.ndarray, size: int, data: np.ndarray) -> int:
    for index in range(len(data)):
        size = _append_byte(output, size, data[index])
    return size


@inline_kernel
def _append_continuation(output: np.ndarray, size: int, bits: int) -> int:
    return _append_byte(output, size, _CONTINUATION_BYTE | bits & _PAYLOAD_MASK)


@inline_kernel
def _append_word(
    output: np.ndarray, size: int, codes: np.ndarray, span: np.ndarray, is_json: bool
) -> int:
    """A lone surrogate is escaped in JSON, and otherwise encoded as by `surrogatepass`."""
    for position in range(span[0], span[1]):
        code = signed(codes[unsigned(position)])
        is_surrogate = (code >= _FIRST_SURROGATE) & (code <= _LAST_SURROGATE)
        if _MIN_THREE_BYTE_CODE <= code < _MIN_FOUR_BYTE_CODE and not (is_json and is_surrogate):
            size = _append_byte(output, size, _THREE_BYTE_LEAD | code >> 2 * _PAYLOAD_BITS)
            size = _append_continuation(output, size, code >> _PAYLOAD_BITS)
            size = _append_continuation(output, size, code)
        elif is_json and (code < SPACE_CODE or is_surrogate):
            size = _append_byte(output, size, _BACKSLASH)
            size = _append_byte(output, size, _LETTER_U)
            for shift in (12, 8, 4, 0):
                size = _append_byte(output, size, _HEX_DIGITS[code >> shift & 0xF])
        elif code < _MIN_TWO_BYTE_CODE:
            if is_json and code in (_QUOTE, _BACKSLASH):
                size = _append_byte(output, size, _BACKSLASH)
            size = _append_byte(output, size, code)
        else:
            has_two_bytes = code < _MIN_THREE_BYTE_CODE
            shift = _PAYLOAD_BITS if has_two_bytes else 3 * _PAYLOAD_BITS
            lead = _TWO_BYTE_LEAD if has_two_bytes else _FOUR_BYTE_LEAD
            size = _append_byte(output, size, lead | code >> shift)
            while shift:
                shift -= _PAYLOAD_BITS
                size = _append_continuation(output, size, code >> shift)
    return size


@inline_kernel
def _append_number(output: np.ndarray, size: int, number: int) -> int:
    if number < 100:  # This path has no branch on the digit count.
        tens = signed(np.uint32(number) // np.uint32(10))
        output[unsigned(size)] = _ZERO + tens
        return _append_byte(output, size + (tens > 0), _ZERO + number - 10 * tens)
    end, quotient = size, unsigned(number)
    while quotient:
        end, quotient = end + 1, quotient // unsigned(10)
    quotient = unsigned(number)
    for index in range(end - 1, size - 1, -1):
        output[unsigned(index)] = _ZERO + signed(quotient % unsigned(10))
        quotient //= unsigned(10)
    return end


@inline_kernel
def _append_separator(output: np.ndarray, size: int) -> int:
    return _append_byte(output, _append_byte(output, size, _COMMA), SPACE_CODE)


@inline_kernel
def _close_array(output: np.ndarray, size: int, item_count: int) -> int:
    """Replace the separator after the last item, if there is one, by a bracket."""
    return _append_byte(output, size - _SEPARATOR_LENGTH * (item_count > 0), _RIGHT_BRACKET)


@inline_kernel
def _append_word_array(output: np.ndarray, size: int, codes: np.ndarray, spans: np.ndarray) -> int:
    size = _append_byte(output, size, _LEFT_BRACKET)
    for token in range(len(spans)):
        size = _append_byte(output, size, _QUOTE)
        size = _append_word(output, size, codes, spans[token], True)
        size = _append_separator(output, _append_byte(output, size, _QUOTE))
    return _close_array(output, size, len(spans))


@inline_kernel
def _append_offset_array(output: np.ndarray, size: int, spans: np.ndarray, text_start: int) -> int:
    size = _append_byte(output, size, _LEFT_BRACKET)
    for token in range(len(spans)):
        size = _append_byte(output, size, _LEFT_BRACKET)
        size = _append_number(output, size, spans[token, 0] - text_start)
        size = _append_separator(output, size)
        size = _append_number(output, size, spans[token, 1] - text_start)
        size = _append_separator(output, _append_byte(output, size, _RIGHT_BRACKET))
    return _close_array(output, size, len(spans))


@kernel(refcounts=False)
def write_spaced_lines(
    output: np.ndarray,
    codes: np.ndarray,
    spans: np.ndarray,
    token_offsets: np.ndarray,
    tag_codes: np.ndarray,
    tag_spans: np.ndarray,
) -> int:
    """Write a line of space-separated words, or of word/tag, for each text. Return the size."""
    size = 0
    for index in range(len(token_offsets) - 1):
        for token in range(token_offsets[index], token_offsets[index + 1]):
            size = _append_word(output, size, codes, spans[unsigned(token)], False)
            if len(tag_spans):
                size = _append_byte(output, size, _SLASH)
                size = _append_word(output, size, tag_codes, tag_spans[unsigned(token)], False)
            size = _append_byte(output, size, SPACE_CODE)
        has_trailing_space = token_offsets[index + 1] > token_offsets[index]
        size = _append_byte(output, size - has_trailing_space, NEWLINE_CODE)
    return size


@kernel(refcounts=False)
def write_words(
    output: np.ndarray, codes: np.ndarray, spans: np.ndarray, byte_offsets: np.ndarray
) -> None:
    """Write the words without separators, and the end of each to `byte_offsets[1:]`."""
    for token in range(len(spans)):
        start = byte_offsets[token]
        byte_offsets[token + 1] = _append_word(output, start, codes, spans[token], False)


@kernel(refcounts=False, error_model="numpy")
def write_json(
    output: np.ndarray,
    codes: np.ndarray,
    text_offsets: np.ndarray,
    spans: np.ndarray,
    token_offsets: np.ndarray,
    tag_codes: np.ndarray,
    tag_spans: np.ndarray,
    with_words: bool,
    with_offsets: bool,
    with_tags: bool,
) -> int:
    """Write JSON, and return the byte count.

    With words and offsets, write one object per line, which may also have tags. With only one of
    them, write a single array that has an item for each text.
    """
    is_json_lines, text_count = with_words and with_offsets, len(token_offsets) - 1
    size = 0 if is_json_lines else _append_byte(output, signed(0), _LEFT_BRACKET)
    for index in range(text_count):
        text_spans = spans[token_offsets[index] : token_offsets[index + 1]]
        if with_words:
            size = _append_bytes(output, size, _WORDS_KEY) if is_json_lines else size
            size = _append_word_array(output, size, codes, text_spans)
        if with_offsets:
            size = _append_bytes(output, size, _OFFSETS_KEY) if is_json_lines else size
            size = _append_offset_array(output, size, text_spans, text_offsets[index])
        if with_tags:
            text_tag_spans = tag_spans[token_offsets[index] : token_offsets[index + 1]]
            size = _append_bytes(output, size, _TAGS_KEY)
            size = _append_word_array(output, size, tag_codes, text_tag_spans)
        if is_json_lines:
            size = _append_bytes(output, size, _RECORD_END)
        else:
            size = _append_separator(output, size)
    return size if is_json_lines else _close_array(output, size, text_count)
