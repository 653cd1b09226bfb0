"""The command that compares two segmenters on raw text."""

from collections.abc import Iterator
from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from .. import load
from ..model.errors import FileError, to_printable
from ..model.files.formats import JSON_SUFFIXES, get_format_suffix
from . import options

if TYPE_CHECKING:
    from ..model.files.paths import InputPath
    from ..model.files.raw import Block
    from ..model.scoring.segmentation_diff import ChangeSummary


def diff(
    old: Annotated[
        str, Argument(metavar="OLD_REF", help="The baseline: a model such as fast, or jieba.")
    ],
    new: Annotated[
        str,
        Argument(
            metavar="NEW_REF",
            help="The model to compare, such as fast:4 or fast@challenger, or jieba.",
        ),
    ],
    paths: options.RawText,
    output: Annotated[
        str | None, Option("--output", "-o", help="Write the changed records to this .jsonl file.")
    ] = None,
    top: Annotated[int, Option(min=0, help="The number of most frequent changes to list.")] = 20,
    as_json: options.Json = False,
    dictionaries: options.Dictionaries = None,
    search: options.Search = False,
    encoding: options.Encoding = None,
    dict_encoding: options.DictionaryEncoding = None,
    column: options.Column = None,
    device: options.Device = "cpu",
    config: options.Config = None,
    workspace: options.Workspace = None,
) -> None:
    """Segment text with two models, or with a model and jieba, and report the differences."""
    from ..model.files.dictionary_loading import read_complete_entries, read_dictionaries
    from ..model.files.paths import expand_paths
    from ..model.scoring.record_diff import BlockDiffer
    from ..model.scoring.segmentation_diff import ChangeSummary
    from ..model.segmenter.jieba_segmenter import JIEBA_REFERENCE, JiebaSegmenter
    from ..model.threads import map_in_threads
    from .destination import check_output_is_not_input, expand_inputs, open_output

    if output and get_format_suffix(output) not in (*JSON_SUFFIXES, ""):
        raise FileError(
            output, None, "the changed records are JSON Lines: use a .jsonl file as --output"
        )
    files = expand_inputs(paths)
    check_output_is_not_input([*files, *expand_paths(dictionaries or ())], output)
    entries = read_dictionaries(dictionaries, dict_encoding) or None
    old_segmenter, new_segmenter = (
        JiebaSegmenter(read_complete_entries(dictionaries, dict_encoding))
        if reference == JIEBA_REFERENCE
        else load(reference, entries, workspace=workspace, device=device, config=config)
        for reference in (old, new)
    )
    differ = BlockDiffer(old_segmenter, new_segmenter, search, emits_records=bool(output))
    summary = ChangeSummary()
    # Threads gain nothing with jieba, which holds the GIL, or with a model that uses all cores.
    is_sequential = any(
        isinstance(segmenter, JiebaSegmenter) or segmenter.model.uses_all_cores
        for segmenter in (old_segmenter, new_segmenter)
    )
    map_function = map if is_sequential else map_in_threads
    blocks = (
        block
        for path in files
        for block in _read_blocks_with_origin(path, encoding, column, bool(output))
    )
    with open_output(output) if output else nullcontext() as file:
        for block_diff, records in map_function(differ.compare_block, blocks):
            summary.add_diff(block_diff)
            if file:
                file.write(records)
    _print_changes(
        old_segmenter.version or old, new_segmenter.version or new, summary, top, as_json
    )


def _read_blocks_with_origin(
    path: InputPath | None, encoding: str | None, column: str | None, keep_records: bool
) -> Iterator[Block]:
    """Yield the blocks of `path`, each with `origin` set to its file name and first row index."""
    from ..model.files.raw import read_raw_blocks

    row = 0
    for block in read_raw_blocks(path, encoding, column, keep_records):
        yield block._replace(origin=(to_printable(path or "-"), row))
        row += block.lines.count("\n")


def _print_changes(old: str, new: str, summary: ChangeSummary, top: int, as_json: bool) -> None:
    from .display import print_json, print_table

    most_common = summary.get_most_common(top)
    if as_json:
        print_json(
            {
                "old": old,
                "new": new,
                "lines": summary.line_count,
                "changed_lines": summary.changed_line_count,
                "changed_percent": round(summary.changed_line_percent, 4),
                "places": summary.change_count,
                "undercount": summary.max_undercount,
                "changes": [
                    {
                        "times": change.occurrence_count,
                        "old": change.old,
                        "new": change.new,
                        "example": change.example,
                    }
                    for change in most_common
                ],
            }
        )
        return
    line_summary = (
        f"{summary.changed_line_count:,} of {summary.line_count:,} lines "
        f"({summary.changed_line_percent:.1f}%)"
    )
    print(f"From {old} to {new}, {line_summary} change, in {summary.change_count:,} spans.")
    if most_common:
        note = (
            f"A count may be up to {summary.max_undercount:,} too low."
            if summary.max_undercount
            else ""
        )
        rows = [[f"{count:,}", *words] for count, *words in most_common]
        print()
        columns = ["Times", f"Words of {old}", f"Words of {new}", "Example"]
        print_table("Most frequent changes", columns, rows, note)
