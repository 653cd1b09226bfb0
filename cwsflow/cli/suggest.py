"""The command that selects text for labelling."""

import sys
from functools import partial
from itertools import chain
from typing import Annotated

from typer import Option

from .. import load
from ..model.catalog import DEFAULT_MODEL
from ..model.errors import FileError, InputError
from ..model.files.formats import detect_input_format, get_format_suffix
from ..model.scoring import SUGGESTED_CHARACTERS
from . import options

# `suggest` explains the shortfall if it finds less than this fraction of --characters.
_MIN_OUTPUT_FRACTION = 0.9


def suggest(
    paths: options.RawText,
    output: Annotated[
        str,
        Option(
            "--output", "-o", metavar="FILE", help="The text file to create. It must not exist."
        ),
    ],
    model: options.Reference = DEFAULT_MODEL,
    characters: Annotated[
        int, Option(min=20, help="The number of characters to suggest, not counting spaces.")
    ] = SUGGESTED_CHARACTERS,
    corrections: Annotated[
        list[str] | None,
        Option(
            metavar="PATH",
            help="Existing corrections, in addition to those in the inbox. "
            "This option can be repeated.",
        ),
    ] = None,
    recheck: Annotated[
        bool,
        Option(
            "--recheck",
            help="Also select from the training text. Use this if a program labelled that text.",
        ),
    ] = False,
    encoding: options.Encoding = None,
    column: options.Column = None,
    device: options.Device = "cpu",
    config: options.Config = None,
    workspace: options.Workspace = None,
) -> None:
    """Select the spans of raw text that are most useful to label.

    The output has one span on each line, as the model segments it. Delete its first line to confirm
    that you have checked the others.
    """
    from ..conf.loading import load_settings
    from ..conf.workspace import Workspace
    from ..model.files.paths import expand_paths
    from ..model.files.raw import read_raw_text
    from ..model.scoring import suggestions
    from ..model.text.tables import join_sentences
    from ..tasks.data.ingest import read_sentence_tables
    from ..tasks.release.reviewed_text import read_suggestion_context
    from .destination import expand_inputs, open_output, require_new_output

    if detect_input_format(output) != "lines" or get_format_suffix(output) in (".xls", ".xlsx"):
        raise FileError(
            output, None, "suggestions are lines of plain text: use a .txt file as --output"
        )
    require_new_output(output)
    files, resolved_workspace = expand_inputs(paths), Workspace.find(workspace)
    reading = load_settings(files=resolved_workspace.list_config_files(config)).reading
    correction_tables = (
        read_sentence_tables(path, "corrections", reading)
        for path in expand_paths(corrections or ())
    )
    correction_texts = list(map(join_sentences, chain.from_iterable(correction_tables)))
    segmenter = load(model, workspace=workspace, device=device, config=config)
    labeled_texts, reviewed_text, changed_strings = read_suggestion_context(
        resolved_workspace, reading, segmenter.version, partial(print, file=sys.stderr), recheck
    )
    corrections_text = "\n".join([reviewed_text, *correction_texts])
    blocks = (block for path in files for block in read_raw_text(path, encoding, column))
    text = suggestions.sample_sentences(blocks, suggestions.get_pool_size(segmenter))
    lines = suggestions.suggest_spans(
        segmenter, text, characters, labeled_texts, corrections_text, changed_strings
    )
    exclusion_reason = (
        "labelled, skipped, repeated, or not in Chinese clauses of six characters or more"
    )
    exclusion_reason += "" if recheck else " (--recheck includes training text)"
    if not lines:
        raise InputError(f"nothing to suggest: the text is {exclusion_reason}")
    with open_output(output) as file:
        file.write(suggestions.encode_lines(lines))
    character_count = sum(len(line) - line.count(" ") for line in lines)
    print(f"{len(lines):,} spans ({character_count:,} characters) in {output}", file=sys.stderr)
    if character_count < _MIN_OUTPUT_FRACTION * characters:
        print(f"The rest of the text is {exclusion_reason}.", file=sys.stderr)
    print(
        "Correct the spaces, delete the lines that you did not check and the first line, "
        "then move the file to inbox/corrections/.",
        file=sys.stderr,
    )
