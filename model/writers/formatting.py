"""Segmenting text straight to the bytes that a file or an HTTP response contains."""

from collections.abc import Sequence

from ..files.formats import OutputFormat
from .batch import SegmentedBatch, SpanSource, find_tokens


def format_json_fields(
    segmenter: SpanSource,
    texts: Sequence[str],
    search: bool,
    with_offsets: bool = True,
    pos: bool = False,
) -> bytes:
    """Return the JSON fields `words`, `offsets` and `tags`, without the enclosing braces.

    Each has an array for each of `texts`, which may contain line feeds. `pos` selects `tags`.
    """
    joined = "\n".join(texts)
    spans, tags = find_tokens(segmenter, joined, search, pos)
    batch = SegmentedBatch.from_texts(texts, joined, spans)
    fields: list[bytes | memoryview] = [b'"words":', batch.to_json_words()]
    if with_offsets:
        fields += b',"offsets":', batch.to_json_offsets()
    if tags is not None:
        fields += b',"tags":', batch.to_json_tags(tags)
    return b"".join(fields)


def format_lines(
    segmenter: SpanSource, output_format: OutputFormat, search: bool, lines: str, pos: bool = False
) -> bytes:
    """Return one line of text or JSON for each of `lines`, which must end with a line feed."""
    spans, tags = find_tokens(segmenter, lines, search, pos)
    batch = SegmentedBatch.from_lines(lines, spans)
    output = batch.to_spaced_lines(tags) if output_format == "text" else batch.to_json_lines(tags)
    del batch, spans, tags  # Free a long line's arrays before its output is copied.
    return bytes(output)
