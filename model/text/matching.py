"""Find every entry of a word list in text, with a trie that is stored in one hash table.

A node's key is a 64-bit hash of its string. Looking up a complete string therefore takes one table
access, and its row can be prefetched.
"""

from typing import Any, NamedTuple

import numpy as np

from ..native.kernels import kernel
from ..native.prefetch import prefetch
from .hashing import reduce_hash, update_hash
from .packing import PackedStrings

ROOT = np.uint64(1)
ABSENT = -1  # the value of a string that is not an entry


class Matches(NamedTuple):
    """Matches sorted by start, then by length. `starts` are positions in the concatenated text."""

    starts: np.ndarray
    lengths: np.ndarray
    entries: np.ndarray


class Trie:
    def __init__(self, entries: PackedStrings, values: np.ndarray | None = None) -> None:
        """`values` defaults to the entries' indices. Among duplicate entries, the last is used."""
        # Column 0 is the node's key, or 0 if unused. Column 1 is (value + 1) << 1 | has_children.
        self.nodes = np.zeros((2 * len(entries.codes) + 1, 2), np.uint64)
        values = np.arange(len(entries.offsets) - 1) if values is None else values
        self.insert_entries(entries, values)

    def insert_entries(self, entries: PackedStrings, values: np.ndarray) -> None:
        """Add or overwrite entries. `nodes` must keep an unused row, and must have no reader."""
        _insert_entries(
            self.nodes, entries.codes.copy(), entries.offsets, np.array(values, np.int64)
        )

    def find_matches(self, texts: PackedStrings) -> Matches:
        return Matches(*_find_matches(self.nodes, *texts).T)


@kernel(refcounts=False, forceinline=True)
def get_child_node(node: np.uint64, code: int) -> np.uint64:
    return update_hash(node, code)


@kernel(refcounts=False, forceinline=True)
def descend_trie(node: np.uint64, codes: np.ndarray, start: int, end: int) -> np.uint64:
    for position in range(start, end):
        node = get_child_node(node, codes[np.uint64(position)])
    return node


@kernel(refcounts=False, forceinline=True)
def prefetch_node(nodes: np.ndarray, node: np.uint64) -> None:
    prefetch(nodes, reduce_hash(node, len(nodes)) << np.uint64(1))


@kernel(refcounts=False, forceinline=True)
def _find_row(nodes: np.ndarray, node: np.uint64) -> np.uint64:
    row = reduce_hash(node, len(nodes))
    while nodes[row, 0] != node and nodes[row, 0]:
        row = (row or np.uint64(len(nodes))) - np.uint64(1)
    return row


@kernel(refcounts=False, forceinline=True)
def look_up_node(nodes: np.ndarray, node: np.uint64) -> tuple[Any, Any]:
    """Return the node's value, and whether its string is a prefix of a longer entry."""
    state = np.int64(nodes[_find_row(nodes, node), 1])
    return (state >> 1) - 1, state & 1


@kernel
def _insert_entries(
    nodes: np.ndarray, codes: np.ndarray, offsets: np.ndarray, values: np.ndarray
) -> None:
    for entry in range(len(offsets) - 1):
        node, last_position = ROOT, offsets[entry + 1] - 1
        for position in range(offsets[entry], last_position + 1):
            node = get_child_node(node, codes[position])
            row = _find_row(nodes, node)
            state = np.int64(nodes[row, 1])
            nodes[row, 0] = node
            nodes[row, 1] = (
                state | 1 if position < last_position else (values[entry] + 1) << 1 | state & 1
            )


@kernel
def _find_matches(nodes: np.ndarray, codes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    match_fields = []
    for row in range(len(offsets) - 1):
        end = offsets[row + 1]
        for start in range(offsets[row], end):
            node = ROOT
            for position in range(start, end):
                node = get_child_node(node, codes[position])
                value, has_children = look_up_node(nodes, node)
                if value != ABSENT:
                    match_fields.append(start)
                    match_fields.append(position + 1 - start)
                    match_fields.append(value)
                if not has_children:
                    break
    return np.array(match_fields, np.int64).reshape(-1, 3)
