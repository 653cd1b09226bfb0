"""The words of a text and their tags, as arrays."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import InputError

_BYTES_PER_SPAN, _BYTES_PER_TAG_ID = 8, 2


class TaggedSpans(NamedTuple):
    """The result of `Segmenter.tag_spans`. Word i has the tag `tag_names[tag_ids[i]]`.

    Attributes:
        spans: An int32 array with the start and the end of each word.
        tag_ids: A uint16 array with the tag id of each word.
        tag_names: The model's tags, and then those that only dictionary entries have.
    """

    spans: np.ndarray
    tag_ids: np.ndarray
    tag_names: tuple[str, ...]

    @classmethod
    def from_bytes(cls, data: bytearray, tag_names: tuple[str, ...]) -> "TaggedSpans":
        """View `data`, which has all spans and then all tag ids."""
        word_count = len(data) // (_BYTES_PER_SPAN + _BYTES_PER_TAG_ID)
        tag_ids = np.frombuffer(data, np.uint16, word_count, word_count * _BYTES_PER_SPAN)
        return cls(np.frombuffer(data, np.int32, 2 * word_count).reshape(-1, 2), tag_ids, tag_names)


def filter_by_tag(
    tag_ids: np.ndarray, tag_names: Sequence[str], allowed_tags: Collection[str]
) -> np.ndarray:
    """Return whether each of `tag_ids`, which index `tag_names`, is among `allowed_tags`."""
    allowed_names = {allowed_tags} if isinstance(allowed_tags, str) else set(allowed_tags)
    if allowed_names.isdisjoint(tag_names):  # Tags of another tag set would match no word.
        actual, expected = " ".join(sorted(map(str, allowed_names))), " ".join(tag_names)
        raise InputError(
            f"the tag filter {actual!r:.80} has none of the model's tags: {expected:.400}"
        )
    return np.array([name in allowed_names for name in tag_names], np.bool_).take(tag_ids)
