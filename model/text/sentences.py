"""Split lines into sentences, and compute sentence hashes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..native.kernels import kernel
from .characters import (
    ALPHANUMERIC,
    CLOSING,
    PUNCTUATION,
    SENTENCE_FINAL,
    SPACE,
    get_character_flags,
)
from .cleaning import clean_text, get_lookalike_table, has_ignorable
from .folding import get_folding_table
from .hashing import update_hash
from .packing import NEWLINE_CODE, SPACE_CODE, PackedStrings, decode, encode

MAX_SENTENCE_LENGTH = 250
_CLAUSE_SEPARATORS = tuple(map(ord, "，、；：,;:"))


class Sentences(NamedTuple):
    """Sentences in the form of model input. `starts` is 1 at each gold word's first character."""

    packed: PackedStrings
    starts: np.ndarray

    def to_word_lists(self) -> list[list[str]]:
        codes, offsets = self.packed
        word_positions = np.flatnonzero(self.starts)
        spaced_text = decode(np.insert(codes, word_positions, SPACE_CODE))
        bounds = (offsets + np.searchsorted(word_positions, offsets)).tolist()
        return [
            spaced_text[bounds[row] : bounds[row + 1]].split() for row in range(len(offsets) - 1)
        ]


def split_raw_sentences(text: str) -> Sentences:
    return _split_sentences(text, is_labeled=False)


def split_labeled_sentences(lines: Sequence[Sequence[str]]) -> Sentences:
    return _split_sentences(_join_with_spaces(lines), is_labeled=True)


def to_raw_text(lines: Sequence[Sequence[str]]) -> list[str]:
    """Join the words of each line, with a space only between two alphanumeric characters."""
    codes, _ = _collapse_spaces(encode(_join_with_spaces(lines)), get_character_flags(), True)
    return decode(codes).split("\n")


def clean_sentences(sentences: Sentences, is_labeled: bool) -> Sentences:
    """Apply `clean_text` to each sentence. A word or a sentence may become empty."""
    codes, offsets = sentences.packed
    if not has_ignorable(codes):
        return sentences._replace(packed=PackedStrings(get_lookalike_table()[codes], offsets))
    texts = (
        map(" ".join, sentences.to_word_lists()) if is_labeled else sentences.packed.to_strings()
    )
    text = "".join(f"{line.strip()}\n" for line in clean_text("\n".join(texts)).split("\n"))
    codes, starts = _collapse_spaces(encode(text), get_character_flags(), is_labeled)
    is_kept = codes != NEWLINE_CODE
    offsets = np.r_[0, np.flatnonzero(~is_kept) - np.arange(len(offsets) - 1)]
    return Sentences(PackedStrings(codes[is_kept], offsets), starts[is_kept])


def _join_with_spaces(lines: Sequence[Sequence[str]]) -> str:
    return "\n".join(" ".join(words) for words in lines)


def hash_sentences(packed: PackedStrings) -> np.ndarray:
    """Return a 64-bit hash of each sentence's folded text without spaces.

    The data split depends on these values, so they must never change.
    """
    return _hash_without_spaces(get_folding_table()[packed.codes], packed.offsets)


def _split_sentences(text: str, is_labeled: bool) -> Sentences:
    character_flags = get_character_flags()
    codes, starts = _collapse_spaces(encode(text), character_flags, is_labeled)
    spans = find_sentence_spans(codes, character_flags, starts, MAX_SENTENCE_LENGTH)
    mask, offsets = _build_span_mask(spans, len(codes))
    return Sentences(PackedStrings(codes[mask], offsets), starts[mask])


@kernel
def _collapse_spaces(
    codes: np.ndarray, character_flags: np.ndarray, is_labeled: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Replace each run of white space in a line with one space. Return the codes and word starts.

    In labelled text, the space remains only between two alphanumeric characters. In raw text, every
    other character counts as a word start.
    """
    output = np.empty(len(codes), np.uint32)
    starts = np.zeros(len(codes), np.uint8)
    size, is_after_space = 0, True
    for code in codes:
        if code != NEWLINE_CODE and character_flags[code] & SPACE:
            is_after_space = True
            continue
        if is_after_space and size and output[size - 1] != NEWLINE_CODE:
            is_between_alphanumerics = (
                character_flags[code] & ALPHANUMERIC
                and character_flags[output[size - 1]] & ALPHANUMERIC
            )
            if is_between_alphanumerics or not is_labeled:
                output[size] = SPACE_CODE
                size += 1
        output[size] = code
        starts[size] = is_after_space or not is_labeled
        size += 1
        is_after_space = code == NEWLINE_CODE
    return output[:size], starts[:size]


@kernel
def find_sentence_spans(
    codes: np.ndarray, character_flags: np.ndarray, can_start_word: np.ndarray, max_length: int
) -> np.ndarray:
    """Return the [sentences, 2] starts and ends of the sentences, without surrounding white space.

    A sentence longer than `max_length` is split after its last clause separator, such as a comma.
    If it has none, it is split at the last position where `can_start_word` is set.
    """
    bounds = []
    start = 0
    while start < len(codes):
        if character_flags[codes[start]] & SPACE:
            start += 1
            continue
        end, last_clause_start, last_word_start = start + 1, 0, 0
        is_ending = character_flags[codes[start]] & SENTENCE_FINAL != 0
        while end < len(codes) and codes[end] != NEWLINE_CODE:
            flags = character_flags[codes[end]]
            if can_start_word[end]:
                if is_ending and not flags & (SENTENCE_FINAL | CLOSING | SPACE):
                    break
                last_word_start = end
                # Gold text always has a boundary here, so raw and gold text are split identically.
                if codes[end - 1] in _CLAUSE_SEPARATORS and not flags & (
                    ALPHANUMERIC | PUNCTUATION
                ):
                    last_clause_start = end
            if end - start >= max_length:
                end = last_clause_start or last_word_start or end
                break
            is_ending = flags & SENTENCE_FINAL != 0 or (
                is_ending and flags & (CLOSING | SPACE) != 0
            )
            end += 1
        trimmed_end = end
        while character_flags[codes[trimmed_end - 1]] & SPACE:
            trimmed_end -= 1
        bounds.append(start)
        bounds.append(trimmed_end)
        start = end
    return np.array(bounds, np.int64).reshape(-1, 2)


@kernel
def _build_span_mask(spans: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a mask of the positions in `spans`, and the spans' offsets in the masked text."""
    mask = np.zeros(size, np.bool_)
    offsets = np.zeros(len(spans) + 1, np.int64)
    for row in range(len(spans)):
        mask[spans[row, 0] : spans[row, 1]] = True
        offsets[row + 1] = offsets[row] + spans[row, 1] - spans[row, 0]
    return mask, offsets


@kernel
def _hash_without_spaces(codes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for row in range(len(hashes)):
        state = np.uint64(1)
        for code in codes[offsets[row] : offsets[row + 1]]:
            if code != SPACE_CODE:
                state = update_hash(state, code)
        hashes[row] = state
    return hashes
