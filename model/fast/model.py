"""Inference for `fast`. Pickles store this module's path, so it must not change.

For each gap, a sum of 8-bit weight rows and a ReLU give two scores: the boundary score, for a word
boundary at the gap, and the pair score, for boundaries at both this gap and the next one. Viterbi
decoding then selects the boundaries. The pair score is centred: the next gap's boundary score loses
half of it. So one gap can also oppose a character with no boundary on either side.
"""

from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
import safetensors.numpy
from numba import types

from .. import bundle
from ..files.nesting import parse_json
from ..native.arrays import allocate_stack_array, assume_shape, copy_to_huge_pages
from ..native.boundary_kernel import (
    MAX_MARGIN,
    BoundaryKernel,
    compile_boundary_function,
    view_model_arrays,
)
from ..native.kernels import inline_kernel, signed, unsigned
from ..native.records import get_record_type, load_record, pin_record
from ..text.packing import NEWLINE_CODE
from .features import (
    FIRST_LISTED_CLASS,
    PADDING_ID,
    PADDING_LENGTH,
    STREAM_COUNT,
    TEMPLATES,
    extract_features,
)
from .migration import WIDE_CLASSES_FORMAT, has_wide_classes, widen_class_bits
from .word_matching import write_word_masks

HIDDEN_SIZE = 16
# Version 1 has other n-gram classes, and its pair scores are not centred.
FEATURE_VERSION = 2
_VERSION_1_FIRST_LISTED_CLASS = 256
# The contribution of each hidden unit to the two scores. It is constant and in {-1, 0, 1}, so
# scoring needs no multiplication.
OUTPUT_WEIGHTS = np.array(
    [[1, -1, 0, 0, 1, -1, 1, -1] * 2, [0, 0, 1, -1, -1, 1, 0, 0] * 2], np.int16
)
# A longer line is processed in chunks, whose overlap is much larger than any feature's window.
_CHUNK_LENGTH = 1024
_CHUNK_OVERLAP = 32
# Chunks are added to a batch until it has this many positions.
_BATCH_LENGTH = 256
_BUFFER_LENGTH = _BATCH_LENGTH + _CHUNK_LENGTH + 2 * _CHUNK_OVERLAP + PADDING_LENGTH
_MAX_CHUNK_COUNT = _BATCH_LENGTH // PADDING_LENGTH
_CHUNK_FIELD_COUNT = 5
_LINE_EDGE_SCORE = 1 << 28  # forces a boundary at the start and at the end of a line
# Scores have about 190 units per nat, and the margins of a `BoundaryKernel` have 12.
_MARGIN_SHIFT = 4
_EMPTY_PATCH = np.empty((0, 2), np.int64)


class _Tables(NamedTuple):
    character_ids: Annotated[np.ndarray, types.uint16[::1]]
    pilots: Annotated[np.ndarray, types.uint16[::1]]
    slots: Annotated[np.ndarray, types.uint64[::1]]
    rows: Annotated[np.ndarray, types.int8[:, ::1]]
    first_listed_class: Annotated[int, types.int64]  # 0 if the classes ignore the word list
    has_centered_pairs: Annotated[bool, types.int64]


_TABLES_TYPE = get_record_type(_Tables)


@dataclass
class FastModel:
    """The trained `fast` model. `pilots` and `slots` form its perfect hash table of n-grams."""

    character_ids: np.ndarray  # by code point; the last item is for all higher code points
    pilots: np.ndarray
    slots: np.ndarray
    rows: np.ndarray  # the weights: int8 [rows, HIDDEN_SIZE]
    words_json: bytes
    feature_version: int = FEATURE_VERSION
    # For each word that only raw text has: its slot, and the bits that listing it has flipped.
    new_word_patch: np.ndarray = field(default_factory=_EMPTY_PATCH.copy)
    uses_all_cores: ClassVar[bool] = False

    @property
    def has_centered_pairs(self) -> bool:
        return self.feature_version > 1

    @property
    def compiled(self) -> BoundaryKernel:
        first_listed_class = FIRST_LISTED_CLASS
        if self.feature_version == 1:
            first_listed_class = _VERSION_1_FIRST_LISTED_CLASS * has_wide_classes(self.rows)
        arrays = self.character_ids, self.pilots, self.slots, self.rows
        tables = _Tables(*arrays, first_listed_class, self.has_centered_pairs)
        return BoundaryKernel(_get_kernel_address(), pin_record(tables))

    def predict_word_starts(self, codes: np.ndarray) -> np.ndarray:
        return self.compiled.predict_boundaries(codes)[0]

    def copy_without_raw_text(self) -> "FastModel | None":
        """Return a copy that lacks the new words of the raw text, or None if there are none."""
        if not len(self.new_word_patch):
            return None
        slots = apply_patch(self.slots, self.new_word_patch)
        return replace(self, slots=slots, new_word_patch=_EMPTY_PATCH)

    def get_training_words(self) -> list[str]:
        return parse_json(self.words_json)

    def save(self, directory: Path, **manifest_fields: Any) -> None:
        safetensors.numpy.save_file(self._to_arrays(), directory / bundle.WEIGHTS_FILENAME)
        bundle.write_manifest(directory, self.get_training_words(), model="fast", **manifest_fields)

    @classmethod
    def load(cls, directory: Path, manifest: dict[str, Any], *_: object) -> "FastModel":
        """Load a bundle. The catalog also passes a device and a parser, which are ignored."""
        arrays = safetensors.numpy.load_file(directory / bundle.WEIGHTS_FILENAME)
        if manifest["format"] < WIDE_CLASSES_FORMAT:
            arrays = widen_class_bits(arrays)
        return cls._from_arrays(
            copy_to_huge_pages(arrays), (directory / bundle.WORDS_FILENAME).read_bytes()
        )

    def _to_arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays by name. Bundles and pickles store these keys, so they are fixed."""
        return {
            "character_ids": self.character_ids,
            "pilots": self.pilots,
            "slots": self.slots,
            "rows": self.rows,
            "feature_version": np.array([self.feature_version]),
            "new_word_patch": self.new_word_patch,
        }

    @classmethod
    def _from_arrays(cls, arrays: dict[str, np.ndarray], words_json: bytes) -> "FastModel":
        tables = arrays["character_ids"], arrays["pilots"], arrays["slots"], arrays["rows"]
        feature_version = int(arrays.get("feature_version", [1])[0])
        return cls(*tables, words_json, feature_version, arrays.get("new_word_patch", _EMPTY_PATCH))

    def __getstate__(self) -> dict[str, Any]:
        return {**self._to_arrays(), "words_json": self.words_json}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = self._from_arrays(state, state["words_json"]).__dict__


def apply_patch(slots: np.ndarray, patch: np.ndarray) -> np.ndarray:
    """Return a copy of `slots` with the bits of `patch` flipped. A second call reverts that."""
    patched = slots.copy()
    patched[patch[:, 0]] ^= patch[:, 1].astype(np.uint64)
    return patched


@cache
def _get_kernel_address() -> int:
    return compile_boundary_function(_predict_boundaries)


def _predict_boundaries(
    tables_address: int,
    codes_address: int,
    size: int,
    starts_address: int,
    margins_address: int,
    masks_address: int,
) -> None:
    """Write the word starts and margins of `size` code points. This is the `BoundaryKernel`."""
    character_ids, pilots, slots, rows, first_listed_class, has_centered_pairs = load_record(
        tables_address, _TABLES_TYPE
    )
    weights = assume_shape(rows, (len(rows), HIDDEN_SIZE))  # makes the width a constant
    codes, starts, margins, word_masks = view_model_arrays(
        codes_address, size, starts_address, margins_address, masks_address
    )
    streams = allocate_stack_array((_BUFFER_LENGTH, STREAM_COUNT), np.uint32)
    scores = allocate_stack_array((_BUFFER_LENGTH, 2), np.int32)
    ids = allocate_stack_array((_BUFFER_LENGTH,), np.uint16)
    chunks = allocate_stack_array((_MAX_CHUNK_COUNT, _CHUNK_FIELD_COUNT), np.int64)
    ids[:PADDING_LENGTH] = PADDING_ID
    line_start = position = 0
    while position < size:
        # Short lines are looked up in one batch, so that their cache misses overlap.
        chunk_count, id_count = 0, signed(PADDING_LENGTH)
        while position < size and id_count < _BATCH_LENGTH:
            if codes[unsigned(position)] == NEWLINE_CODE:
                starts[unsigned(position)] = 1
                line_start = position = position + 1
                continue
            # The chunk reads codes[read_start:read_end], and writes results up to `chunk_end`.
            read_start = read_end = max(line_start, position - _CHUNK_OVERLAP)
            read_limit = min(size, position + _CHUNK_LENGTH + _CHUNK_OVERLAP)
            while read_end < read_limit and codes[unsigned(read_end)] != NEWLINE_CODE:
                code = min(signed(codes[unsigned(read_end)]), len(character_ids) - 1)
                ids[unsigned(id_count + read_end - read_start)] = character_ids[unsigned(code)]
                read_end += 1
            chunk_end, chunk = (
                min(read_end, position + _CHUNK_LENGTH),
                chunks[unsigned(chunk_count)],
            )
            chunk[0], chunk[1], chunk[2], chunk[3], chunk[4] = (
                id_count,
                read_start,
                position,
                chunk_end,
                read_end,
            )
            for offset in range(PADDING_LENGTH):
                ids[unsigned(id_count + read_end - read_start + offset)] = PADDING_ID
            chunk_count, id_count, position = (
                chunk_count + 1,
                id_count + read_end - read_start + PADDING_LENGTH,
                chunk_end,
            )
        extract_features(ids[:id_count], pilots, slots, weights, streams)
        for index in range(chunk_count):
            offset, read_start, chunk_start, chunk_end, read_end = chunks[index]
            _score_gaps(
                streams[offset - PADDING_LENGTH :], weights, scores[: read_end - read_start]
            )
            _decode_boundaries(
                scores[: read_end - read_start],
                chunk_start - read_start,
                has_centered_pairs,
                starts[chunk_start:chunk_end],
                margins[chunk_start:chunk_end],
            )
            if len(word_masks) and first_listed_class:
                first = offset + chunk_start - read_start
                write_word_masks(
                    character_ids,
                    pilots,
                    slots,
                    first_listed_class,
                    ids[first:id_count],
                    streams[first:],
                    word_masks[chunk_start:chunk_end],
                )


@inline_kernel
def _score_gaps(streams: np.ndarray, weights: np.ndarray, scores: np.ndarray) -> None:
    # The sizes are constants and the sums are 16-bit, so the loop over units is vectorised.
    # No sum overflows: a score has at most 6 activations of one sign, each below 128 per template.
    for gap in range(len(scores)):
        boundary_score = pair_score = np.int16(0)
        for unit in range(HIDDEN_SIZE):
            total = np.int16(0)
            for template in range(len(TEMPLATES)):
                stream, offset, row = TEMPLATES[template]
                block = streams[unsigned(gap + PADDING_LENGTH + offset), stream]
                total = np.int16(total + weights[unsigned(block) + unsigned(row), unit])
            activation = np.int16(max(total, np.int16(0)))
            boundary_score = np.int16(boundary_score + activation * OUTPUT_WEIGHTS[0, unit])
            pair_score = np.int16(pair_score + activation * OUTPUT_WEIGHTS[1, unit])
        scores[gap, 0], scores[gap, 1] = boundary_score, pair_score


@inline_kernel
def _decode_boundaries(
    scores: np.ndarray,
    context_length: int,
    has_centered_pairs: int,
    starts: np.ndarray,
    margins: np.ndarray,
) -> None:
    """Fill `starts` and `margins` by Viterbi decoding. The first `context_length` gaps are overlap.

    With two states, Viterbi needs only one number per gap: the score of the best path with a
    boundary there, minus that of the best path without one. A gap's margin is the magnitude of this
    difference over the preceding text plus the difference over the following text.
    """
    message = signed(_LINE_EDGE_SCORE)
    forward_deltas = allocate_stack_array((_BUFFER_LENGTH,), np.int64)
    pair_offset, offset_mask = signed(0), -has_centered_pairs
    for gap in range(len(scores)):
        scores[gap, 0] = boundary_score = scores[gap, 0] - pair_offset
        pair_offset = scores[gap, 1] >> 1 & offset_mask
        forward_deltas[gap] = forward_delta = boundary_score + message
        message = max(0, forward_delta + scores[gap, 1]) - max(0, forward_delta)
    is_boundary, backward_delta = signed(1), signed(_LINE_EDGE_SCORE)
    for step in range(len(scores) - context_length):
        gap = unsigned(len(scores) - 1 - step)
        forward_delta, pair_score = forward_deltas[gap], signed(scores[gap, 1])
        is_boundary = signed(forward_delta + (pair_score & -is_boundary) > 0)
        message = max(0, backward_delta + pair_score) - max(0, backward_delta)
        backward_delta = scores[gap, 0] + message
        index = gap - unsigned(context_length)
        if index < unsigned(len(starts)):
            starts[index], margins[index] = (
                is_boundary,
                min(abs(forward_delta + message) >> _MARGIN_SHIFT, MAX_MARGIN),
            )
