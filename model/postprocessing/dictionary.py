"""Building and extending the tables of a user's dictionary."""

from collections.abc import Mapping, Sequence
from copy import copy, deepcopy
from itertools import accumulate

import numpy as np

from ..native.arrays import copy_to_huge_pages
from ..native.kernels import inline_kernel, kernel
from ..text.cleaning import remove_invisible_from_keys
from ..text.matching import ABSENT, ROOT, Trie, descend_trie, look_up_node
from ..text.packing import PackedStrings
from .contexts import UNKNOWN_CHARACTER_COST
from .conventions import Conventions
from .normalization import get_normalization_table
from .prefix_filter import allocate_prefix_filter, insert_prefixes

# The values of `entries`. KEEP_KNOWN is KEEP for an entry that is also a training word.
# A word to split has SPLIT plus the index of its first item in `split_offsets`.
KEEP, KEEP_KNOWN, FORCE, SPLIT = range(4)

# The limit on the characters of all inserted entries, as a fraction of the trie's rows.
_MAX_LOAD_FACTOR = 0.75
_MIN_HUGE_PAGE_ENTRY_COUNT = 2000


class Dictionary:
    """The tables for `actions`, which map each word to "keep", "force" or "split".

    In a word to split, spaces mark the boundaries. Among words with the same normal form, the
    last one applies.
    """

    def __init__(self, actions: Mapping[str, str], conventions: Conventions) -> None:
        self._conventions = conventions
        actions = remove_invisible_from_keys(actions)
        words, values = self._encode_entries(actions)
        self.entries = Trie(words, values)
        self.prefix_filter = allocate_prefix_filter(len(actions))
        if len(actions) >= _MIN_HUGE_PAGE_ENTRY_COUNT:
            self._copy_to_huge_pages()
        self.has_single_characters = False  # whether any entry has length 1
        # For each word to split, the offsets of its boundaries and then 0.
        self.split_offsets = np.empty(0, np.uint8)
        self._character_count = 0
        # Both are keyed by normal form: each word to split, as it was spelled with its spaces, and
        # for a training word, the words to split whose best split may have it as a part.
        self._split_words: dict[str, str] = {}
        self._dependent_words: dict[str, set[str]] = {}
        self._index_entries(words, actions)

    def has_capacity(self, actions: Mapping[str, str]) -> bool:
        character_count = self._character_count + sum(map(len, actions))
        return character_count <= _MAX_LOAD_FACTOR * len(self.entries.nodes)

    def add_entries(self, actions: Mapping[str, str]) -> None:
        """Change the tables in place. This requires `has_capacity`, and that no call reads them."""
        actions = remove_invisible_from_keys(actions)
        words, values = self._encode_entries(actions)
        self.entries.insert_entries(words, values)
        self._index_entries(words, actions)

    def copy(self) -> "Dictionary":
        clone = copy(self)
        clone.entries, clone.prefix_filter = deepcopy(self.entries), self.prefix_filter.copy()
        clone._split_words = self._split_words.copy()
        clone._dependent_words = {part: {*words} for part, words in self._dependent_words.items()}
        return clone

    def _copy_to_huge_pages(self) -> None:
        arrays = {"entries": self.entries.nodes, "prefix_filter": self.prefix_filter}
        self.entries.nodes, self.prefix_filter = copy_to_huge_pages(arrays).values()

    def _encode_entries(self, actions: Mapping[str, str]) -> tuple[PackedStrings, np.ndarray]:
        """Return the normalised words and their values. `_update_splits` sets the SPLIT values."""
        words, values = list(actions), np.full(len(actions), KEEP)
        for row, action in enumerate(actions.values()):
            if action == "force":
                values[row] = FORCE
            elif action == "split":
                words[row] = words[row].replace(" ", "")
        codes, offsets = PackedStrings.from_strings(words)
        normalized_words = PackedStrings(get_normalization_table()[codes], offsets)
        lexicon, has_large_lexicon = self._conventions.lexicon, self._conventions.has_large_lexicon
        _flag_known_entries(values, lexicon.nodes, has_large_lexicon, *normalized_words)
        return normalized_words, values

    def _index_entries(self, words: PackedStrings, actions: Mapping[str, str]) -> None:
        """Update every table but `entries`, in which `words` have just been inserted."""
        insert_prefixes(self.prefix_filter, *words)
        self.has_single_characters |= bool((words.lengths == 1).any())
        self._character_count += len(words.codes)
        if self._split_words or "split" in actions.values():
            self._update_splits(words.to_strings(), actions)

    def _update_splits(self, normal_forms: Sequence[str], actions: Mapping[str, str]) -> None:
        stale_words = set[str]()
        for normal_form, (word, action) in zip(normal_forms, actions.items(), strict=True):
            if self._split_words.pop(normal_form, None) or action == "split":
                stale_words.update([normal_form], self._dependent_words.get(normal_form, ()))
            if action == "split":
                self._split_words[normal_form] = word
        words = [word for word in stale_words if word in self._split_words]
        values, offsets = [], list[int]()
        for word in words:
            values.append(SPLIT + len(self.split_offsets) + len(offsets))
            parts = self._split_words[word].split()
            offsets += accumulate(map(len, parts[:-1])) if parts[1:] else self._find_split(word)
            offsets.append(0)
        self.split_offsets = np.append(self.split_offsets, np.array(offsets, np.uint8))
        self.entries.insert_entries(PackedStrings.from_strings(words), np.array(values))

    def _find_split(self, word: str) -> list[int]:
        """Return the offsets that split `word` into the most probable training words.

        No part is itself a word to split.
        """
        matches = self._conventions.lexicon.find_matches(PackedStrings.from_strings([word]))
        span_costs = {(start, start + 1): UNKNOWN_CHARACTER_COST for start in range(len(word))}
        for start, length, cost in zip(*matches, strict=True):
            part = word[start : start + length]
            if length > 1:
                self._dependent_words.setdefault(part, set()).add(word)
            if length == 1 or part not in self._split_words:
                span_costs[start, start + length] = cost
        return _find_cheapest_path(span_costs, len(word))


def _find_cheapest_path(span_costs: Mapping[tuple[int, int], int], length: int) -> list[int]:
    """Return the inner offsets of the spans that cover `length` characters at the lowest cost."""
    best_paths: dict[int, tuple[int, list[int]]] = {0: (0, [])}
    for (start, end), cost in sorted(span_costs.items()):
        prefix_cost, prefix_offsets = best_paths[start]
        path = prefix_cost + cost, [*prefix_offsets, end]
        best_paths[end] = min(best_paths.get(end, path), path)
    return best_paths[length][1][:-1]


@kernel
def _flag_known_entries(
    values: np.ndarray,
    lexicon: np.ndarray,
    has_large_lexicon: bool,
    codes: np.ndarray,
    offsets: np.ndarray,
) -> None:
    for index in range(len(values) if has_large_lexicon else 0):
        is_known = look_up_span(lexicon, codes, offsets[index], offsets[index + 1]) != ABSENT
        if is_known and values[index] == KEEP:
            values[index] = KEEP_KNOWN


@inline_kernel
def look_up_span(trie: np.ndarray, normalized: np.ndarray, start: int, end: int) -> int:
    """Return the value of `normalized[start:end]` in `trie`, or ABSENT."""
    return look_up_node(trie, descend_trie(ROOT, normalized, start, end))[0]
