"""The tags of dictionary entries, which override the tagger's predictions."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..native.kernels import NO_RUNTIME_OPTIONS, kernel, unsigned
from ..postprocessing.normalization import get_normalization_table
from ..text.cleaning import remove_invisible_from_keys
from ..text.matching import ABSENT, ROOT, Trie, get_child_node, look_up_node
from ..text.packing import PackedStrings
from .features import NO_TAG


class EntryTags(NamedTuple):
    tag_names: tuple[str, ...]  # the tagger's tags, and then those that only entries have
    nodes: np.ndarray  # the trie from a normalised word to its tag id


def build_entry_tags(tag_names: Sequence[str], tags_by_word: Mapping[str, str]) -> EntryTags:
    """Among words with the same normal form, the last one in `tags_by_word` applies."""
    tags_by_word = remove_invisible_from_keys(tags_by_word)
    all_tag_names = tuple(dict.fromkeys([*tag_names, *tags_by_word.values()]))
    if len(all_tag_names) > NO_TAG:
        raise InputError(f"the model and the dictionary have more than {NO_TAG:,} distinct tags")
    ids_by_name = {name: tag_id for tag_id, name in enumerate(all_tag_names)}
    codes, offsets = PackedStrings.from_strings(list(tags_by_word))
    tag_ids = np.array([ids_by_name[name] for name in tags_by_word.values()], np.int64)
    trie = Trie(PackedStrings(get_normalization_table()[codes], offsets), tag_ids)
    return EntryTags(all_tag_names, trie.nodes)


@kernel(**NO_RUNTIME_OPTIONS)
def write_entry_tags(
    nodes: np.ndarray,
    normalization_table: np.ndarray,
    codes: np.ndarray,
    spans: np.ndarray,
    tag_ids: np.ndarray,
) -> None:
    """Set the item of `tag_ids` for each span that is an entry. Call it before `predict_tags`."""
    for index in range(len(spans)):
        node = ROOT
        for position in range(spans[index, 0], spans[index, 1]):
            node = get_child_node(node, normalization_table[codes[unsigned(position)]])
        tag_id = look_up_node(nodes, node)[0]
        if tag_id != ABSENT:
            tag_ids[index] = tag_id
