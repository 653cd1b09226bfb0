"""Document frequencies, counted shard by shard and stored by word key."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from ..text.packing import NEWLINE_CODE, encode
from ..text.privacy import is_private_word
from .candidates import describe_spans

MAX_MERGED_WORD_COUNT = 2_000_000
MAX_BUNDLED_WORD_COUNT = 200_000
MIN_BUNDLED_FREQUENCY = 2


class DocumentFrequencies(NamedTuple):
    keys: np.ndarray  # uint64, sorted
    counts: np.ndarray  # int64: the number of documents that contain each word
    document_count: int

    def prune(
        self, max_word_count: int = MAX_BUNDLED_WORD_COUNT, min_count: int = MIN_BUNDLED_FREQUENCY
    ) -> "DocumentFrequencies":
        """Keep the most frequent words. The defaults give the counts that a bundle stores."""
        indices = np.flatnonzero(self.counts >= min_count)
        if len(indices) > max_word_count:
            order = np.argsort(-self.counts[indices], kind="stable")
            indices = np.sort(indices[order[:max_word_count]])
        return DocumentFrequencies(self.keys[indices], self.counts[indices], self.document_count)

    def to_bytes(self) -> bytes:
        """Return the content of a safetensors file. Its keys are fixed."""
        document_count = np.array([self.document_count], np.int64)
        return safetensors.numpy.save(
            {"keys": self.keys, "counts": self.counts, "document_count": document_count}
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> "DocumentFrequencies":
        arrays = safetensors.numpy.load(data)
        return cls(arrays["keys"], arrays["counts"], arrays["document_count"].item())


def count_document_frequencies(lines: str, spans: np.ndarray) -> DocumentFrequencies:
    """Count the candidates among `spans`, the words of `lines`. Each non-blank line is a document.

    `spans` has the start and end of each word, in order, as `Segmenter.spans` returns them.
    Private words, such as identifiers and domain names, are not counted.
    """
    codes = encode(lines)
    keys, is_candidate = describe_spans(codes, spans)
    line_numbers = np.searchsorted(np.flatnonzero(codes == NEWLINE_CODE), spans[:, 0])
    document_count = int(np.count_nonzero(np.diff(line_numbers, prepend=-1)))
    tokens = np.flatnonzero(is_candidate)[np.argsort(keys[is_candidate], kind="stable")]
    keys, line_numbers = keys[tokens], line_numbers[tokens]
    is_first_in_line = np.ones(len(keys), np.bool_)
    is_first_in_line[1:] = (keys[1:] != keys[:-1]) | (line_numbers[1:] != line_numbers[:-1])
    keys, indices, counts = np.unique(keys[is_first_in_line], return_index=True, return_counts=True)
    # The key of a phone number could be inverted by trying every number.
    first_spans = spans[tokens[is_first_in_line][indices]].tolist()
    is_public = np.array(
        [not is_private_word(lines[start:end]) for start, end in first_spans], bool
    )
    return DocumentFrequencies(keys[is_public], counts[is_public], document_count)


def merge_document_frequencies(
    shards: Iterable[DocumentFrequencies], max_word_count: int = MAX_MERGED_WORD_COUNT
) -> DocumentFrequencies:
    """Add up `shards`, which may be a generator, in memory that `max_word_count` bounds.

    The result is exact, and independent of the order, if it has at most `max_word_count` words.
    Otherwise the rarest words are dropped along the way, so the counts of rare words are too low.
    """
    pending = [DocumentFrequencies(np.empty(0, np.uint64), np.empty(0, np.int64), 0)]
    pending_word_count = 0
    for shard in shards:
        pending.append(shard)
        pending_word_count += len(shard.keys)
        if pending_word_count > max_word_count:
            pending, pending_word_count = [_add_frequencies(pending).prune(max_word_count, 1)], 0
    return _add_frequencies(pending).prune(max_word_count, 1)


def _add_frequencies(shards: list[DocumentFrequencies]) -> DocumentFrequencies:
    keys, inverse = np.unique(np.concatenate([shard.keys for shard in shards]), return_inverse=True)
    counts = np.zeros(len(keys), np.int64)
    np.add.at(counts, inverse, np.concatenate([shard.counts for shard in shards]))
    return DocumentFrequencies(keys, counts, sum(shard.document_count for shard in shards))
