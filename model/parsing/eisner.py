"""Eisner's algorithm for the best projective dependency tree with a single root.

LTP's decoder gives the same trees, but it takes a Python float for each score and holds the GIL.
"""

import numpy as np

from ..native.kernels import kernel


@kernel
def decode_trees(scores: np.ndarray, word_counts: np.ndarray) -> np.ndarray:
    """Return the head of every word of every sentence, where 0 is the root and words count from 1.

    `scores` is float32 [sentences, dependent, head], with the same numbering.
    """
    size = scores.shape[1]
    heads = np.empty(word_counts.sum(), np.int64)
    # [head, other end] for the span between the two. `transposed` mirrors `complete`, so that
    # every inner loop reads consecutive memory.
    complete, transposed, incomplete = np.zeros((3, size, size), np.float32)
    complete_splits, incomplete_splits = np.zeros((2, size, size), np.int64)
    offset = 0
    for sentence, word_count in enumerate(word_counts):
        for width in range(1, word_count + 1):
            for left in range(word_count + 1 - width):
                right = left + width
                best, split = _find_best_split(complete[left], complete[right, 1:], left, right)
                incomplete[right, left] = best + scores[sentence, left, right]
                incomplete[left, right] = best + scores[sentence, right, left]
                incomplete_splits[right, left] = incomplete_splits[left, right] = split

                best, split = _find_best_split(incomplete[right], transposed[left], left, right)
                complete[right, left] = transposed[left, right] = best
                complete_splits[right, left] = split

                best, split = _find_best_split(
                    incomplete[left], transposed[right], left + 1, right + 1
                )
                if left == 0 and right != word_count:  # the root takes only one dependent
                    best = np.float32(-np.inf)
                complete[left, right] = transposed[right, left] = best
                complete_splits[left, right] = split
        _backtrack(complete_splits, incomplete_splits, heads[offset : offset + word_count])
        offset += word_count
    return heads


@kernel(inline="always")
def _find_best_split(
    first_scores: np.ndarray, second_scores: np.ndarray, start: int, end: int
) -> tuple[np.float32, int]:
    """Return the maximum of the two rows' sum over `range(start, end)`, and its first index."""
    best, best_split = np.float32(-np.inf), start
    for split in range(start, end):
        score = first_scores[np.uint64(split)] + second_scores[np.uint64(split)]
        if score > best:
            best, best_split = score, split
    return best, best_split


@kernel
def _backtrack(
    complete_splits: np.ndarray, incomplete_splits: np.ndarray, heads: np.ndarray
) -> None:
    """Fill `heads` by expanding complete spans, from the root's span over the whole sentence."""
    spans = [(0, len(heads))]
    while spans:
        head, other = spans.pop()
        if head != other:
            dependent = complete_splits[head, other]
            heads[dependent - 1] = head
            split = incomplete_splits[head, dependent]
            spans.append((dependent, other))
            spans.append((min(head, dependent), split))
            spans.append((max(head, dependent), split + 1))
