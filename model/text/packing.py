"""Strings as arrays of code points, which is the input format of every compiled kernel."""

import codecs
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

NEWLINE_CODE = 10
SPACE_CODE = 32
_UINT32 = np.dtype(np.uint32)


def to_utf32(text: str) -> bytes:
    # Python strings may contain lone surrogates, and offsets must still index them.
    return codecs.utf_32_le_encode(text, "surrogatepass")[0]


def encode(text: str) -> np.ndarray:
    return np.frombuffer(to_utf32(text), _UINT32)


def decode(codes: np.ndarray | bytearray) -> str:
    # An array is typed as a buffer only from Python 3.12 on.
    return codecs.utf_32_le_decode(codes, "surrogatepass", True)[0]  # type: ignore[arg-type, unused-ignore]


def lengths_to_offsets(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


class PackedStrings(NamedTuple):
    """Concatenated strings: string i is `codes[offsets[i]:offsets[i + 1]]`."""

    codes: np.ndarray
    offsets: np.ndarray

    @classmethod
    def from_strings(cls, texts: Sequence[str]) -> "PackedStrings":
        return cls(encode("".join(texts)), lengths_to_offsets([len(text) for text in texts]))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def take(self, rows: np.ndarray) -> "PackedStrings":
        lengths = self.lengths[rows]
        offsets = lengths_to_offsets(lengths)
        shifts = np.repeat(self.offsets[rows] - offsets[:-1], lengths)
        return PackedStrings(self.codes[np.arange(offsets[-1]) + shifts], offsets)

    def to_strings(self) -> list[str]:
        text = decode(self.codes)
        return [text[start:end] for start, end in pairwise(self.offsets.tolist())]
