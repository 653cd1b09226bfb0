"""The trained tagger and its file."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import safetensors.numpy

from ..files.nesting import parse_json
from ..native.arrays import copy_to_huge_pages
from ..native.records import PinnedRecord, pin_record
from ..postprocessing.normalization import get_normalization_table
from ..text.packing import encode, lengths_to_offsets
from .decoding import TaggerTables, predict_tags
from .entry_tags import EntryTags, build_entry_tags, write_entry_tags
from .features import NO_TAG


class Tagger:
    """Assigns a part-of-speech tag to each word. It can be shared among threads and pickled.

    Attributes:
        tag_names: The training corpus's tags, most frequent first. A tag id is an index into it.
    """

    def __init__(self, tag_names: Sequence[str], tables: TaggerTables) -> None:
        self.tag_names, self.tables = tuple(tag_names), tables

    @cached_property
    def pinned_tables(self) -> PinnedRecord:
        """The record whose address `predict_tags` takes."""
        arrays = self.tables._asdict()
        character_count = arrays.pop("character_count")
        return pin_record(
            TaggerTables(character_count=character_count, **copy_to_huge_pages(arrays))
        )

    def tag_spans(
        self, text: str, spans: np.ndarray, entry_tags: EntryTags | None = None
    ) -> np.ndarray:
        """Return the uint16 tag id of each word. With `entry_tags`, ids index its `tag_names`.

        `spans` has the start and end of each word of `text`, in order, as `Segmenter.spans` does.
        """
        codes, spans = encode(text).copy(), np.array(spans, np.int32).reshape(-1, 2)
        offsets = np.concatenate([[0], spans.ravel(), [len(codes)]])
        if (offsets[1:] < offsets[:-1]).any() or (spans[:, 0] == spans[:, 1]).any():
            raise ValueError("spans must be non-empty, sorted, disjoint and inside the text")
        tag_ids = np.full(len(spans), NO_TAG, np.uint16)
        if entry_tags is not None:
            write_entry_tags(entry_tags.nodes, get_normalization_table(), codes, spans, tag_ids)
        predict_tags(self.pinned_tables.address, codes, spans, tag_ids)
        return tag_ids

    def tag_sentences(
        self, sentences: Sequence[Sequence[str]], tags_by_word: Mapping[str, str] | None = None
    ) -> list[list[str]]:
        """Return the tags of words that are already segmented, such as those of a gold corpus."""
        entry_tags = build_entry_tags(self.tag_names, tags_by_word) if tags_by_word else None
        word_counts = [len(words) for words in sentences]
        offsets = lengths_to_offsets([len(word) for words in sentences for word in words])
        line_numbers = np.repeat(np.arange(len(sentences)), word_counts)
        spans = np.column_stack([offsets[:-1] + line_numbers, offsets[1:] + line_numbers])
        tag_ids = self.tag_spans("\n".join(map("".join, sentences)), spans, entry_tags)
        tags = map((entry_tags or self).tag_names.__getitem__, tag_ids.tolist())
        return [list(islice(tags, word_count)) for word_count in word_counts]

    def to_bytes(self) -> bytes:
        """Return the content of the bundle's file TAGGER_FILENAME. Its keys are fixed."""
        tables = self.tables
        return safetensors.numpy.save(
            {
                "tag_names": np.frombuffer(json.dumps(self.tag_names).encode(), np.uint8),
                "character_ids": tables.character_ids,
                "character_count": np.array([tables.character_count], np.int64),
                "pilots": tables.pilots,
                "slots": tables.slots,
                "classes": tables.classes,
                "weights": tables.weights,
                "output_weights": tables.output_weights,
                "pair_weights": tables.pair_weights,
            }
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> "Tagger":
        arrays = safetensors.numpy.load(data)
        tables = TaggerTables(
            character_ids=arrays["character_ids"],
            character_count=arrays["character_count"].item(),
            pilots=arrays["pilots"],
            slots=arrays["slots"],
            classes=arrays["classes"],
            weights=arrays["weights"],
            output_weights=arrays["output_weights"],
            pair_weights=arrays["pair_weights"],
        )
        return cls(parse_json(arrays["tag_names"].tobytes()), tables)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tagger.from_bytes, (self.to_bytes(),)
