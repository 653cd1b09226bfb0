"""One flag per character, which describes the gap before it, says where tokens lie."""

import numpy as np

from ..native.kernels import inline_kernel, signed, unsigned

# The first two values are also a model's output.
INSIDE = 0  # continues a token
BEGIN = 1  # begins a token
OUTSIDE = 2  # white space that is in no token
IN_ENTRY = 3  # continues a token that is a dictionary entry
PROTECTED = 4  # continues a token, and a rule forbids a boundary here


@inline_kernel
def is_boundary_allowed(boundaries: np.ndarray, position: int) -> bool:
    return boundaries[position] < IN_ENTRY


@inline_kernel
def is_continuation(boundaries: np.ndarray, position: int) -> bool:
    return (boundaries[position] != BEGIN) & (boundaries[position] != OUTSIDE)


@inline_kernel
def insert_boundary(boundaries: np.ndarray, position: int) -> None:
    """Begin a token at `position`, unless a rule or a dictionary entry forbids it."""
    if boundaries[position] == INSIDE:
        boundaries[position] = BEGIN


@inline_kernel
def protect_span(boundaries: np.ndarray, start: int, end: int) -> None:
    """Forbid every boundary strictly inside the span."""
    for position in range(start + 1, end):
        boundaries[position] = PROTECTED


@inline_kernel
def isolate_span(boundaries: np.ndarray, start: int, end: int) -> None:
    """Make the span one token, or part of one if `start` or `end` is already protected."""
    insert_boundary(boundaries, start)
    protect_span(boundaries, start, end)
    insert_boundary(boundaries, end)


@inline_kernel
def find_spans(boundaries: np.ndarray, spans: np.ndarray) -> int:
    """Write each token's start and end to `spans`, and return the token count."""
    start_count = end_count = unsigned(0)
    previous = np.uint8(OUTSIDE)
    for position in range(len(boundaries)):
        # Write unconditionally and overwrite later: a branch on BEGIN would be mispredicted.
        flag = boundaries[position]
        spans[start_count, 0] = spans[end_count, 1] = position
        start_count += unsigned(flag == BEGIN)
        end_count += unsigned((previous != OUTSIDE) & ((flag == BEGIN) | (flag == OUTSIDE)))
        previous = flag
    return signed(start_count)
