"""Compare two segmenters on the blocks of a file, and list the records that need reindexing."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..files.raw import TEXT_COLUMN, Block
from ..files.records import Record
from ..segmenter.jieba_segmenter import JiebaSegmenter
from ..segmenter.segmenter import Segmenter
from ..text.packing import PackedStrings
from ..writers.batch import SegmentedBatch
from ..writers.json_records import encode_record_prefix, rename_conflicting_columns
from .segmentation_diff import SegmentationDiff, find_rows

_ADDED_COLUMNS = {"file", "row", "old_words", "words", "offsets"}
_END_BITS = 32  # a span's key is start << _END_BITS | end


class BlockDiff(NamedTuple):
    diff: SegmentationDiff
    records: bytes  # JSONL


@dataclass(frozen=True)
class BlockDiffer:
    old: Segmenter | JiebaSegmenter
    new: Segmenter | JiebaSegmenter
    search: bool = False
    emits_records: bool = False

    def compare_block(self, block: Block) -> BlockDiff:
        text = block.lines
        old_spans, new_spans = self.old.spans(text), self.new.spans(text)
        lines = SegmentedBatch.from_lines(text, old_spans).texts
        diff = SegmentationDiff.from_spans(text, lines.offsets, old_spans, new_spans)
        if self.search:  # the subwords of a long word can change even if no boundary does
            old_spans, new_spans = self.old.spans(text, True), self.new.spans(text, True)
            starts = np.setxor1d(_to_span_keys(old_spans), _to_span_keys(new_spans)) >> _END_BITS
            rows = np.union1d(diff.changed_rows, find_rows(lines.offsets, starts))
            diff = diff._replace(changed_rows=rows)
        if not (self.emits_records and len(rows := diff.changed_rows)):
            return BlockDiff(diff, b"")
        prefixes = map(encode_record_prefix, _select_records(block, lines.offsets, rows))
        old_lines, new_lines = (
            _format_json_lines(SegmentedBatch(lines, spans), rows)
            for spans in (old_spans, new_spans)
        )
        # Both lines have the form {"words": ..., "offsets": ...}. The old offsets are omitted.
        records = (
            b'%s, "old_%s, %s\n'
            % (prefix, old_line[2 : old_line.rindex(b', "offsets"')], new_line[1:])
            for prefix, old_line, new_line in zip(prefixes, old_lines, new_lines, strict=True)
        )
        return BlockDiff(diff, b"".join(records))


def _to_span_keys(spans: np.ndarray) -> np.ndarray:
    return spans[:, 0].astype(np.int64) << _END_BITS | spans[:, 1]


def _select_records(block: Block, line_offsets: np.ndarray, rows: np.ndarray) -> Iterator[Record]:
    """Yield the records at `rows` with their file and row. A plain line becomes a text column."""
    if block.records is None:
        starts, ends = line_offsets[rows].tolist(), (line_offsets[rows + 1] - 1).tolist()
        records = [
            {TEXT_COLUMN: block.lines[start:end]} for start, end in zip(starts, ends, strict=True)
        ]
    elif isinstance(block.records, list):
        records = [block.records[row] for row in rows]
    else:
        records = block.records.take(rows).to_pylist()
    file, first_row = block.origin or ("", 0)
    for row, record in zip((first_row + rows).tolist(), records, strict=True):
        yield rename_conflicting_columns(record, _ADDED_COLUMNS) | {"file": file, "row": row}


def _format_json_lines(batch: SegmentedBatch, rows: np.ndarray) -> list[bytes]:
    """Return the words and offsets of `rows` as JSON lines, in the format of `cwsflow segment`."""
    row_mask = np.zeros(len(batch.texts.lengths), bool)
    row_mask[rows] = True
    spans = batch.spans.compress(np.repeat(row_mask, np.diff(batch.get_token_offsets())), axis=0)
    offsets = np.append(batch.texts.offsets[rows], batch.texts.offsets[-1])
    selected_batch = SegmentedBatch(PackedStrings(batch.texts.codes, offsets), spans)
    return bytes(selected_batch.to_json_lines()).splitlines()
