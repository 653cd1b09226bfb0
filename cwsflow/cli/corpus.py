"""The commands that run a flow over a large raw corpus."""

from typing import Annotated

from typer import Argument, Option

from ..model.catalog import DEFAULT_MODEL
from ..model.errors import attribute_errors
from ..model.files.formats import GraphFormat, OutputFormat
from . import options

_OutputDirectory = Annotated[
    str,
    Option(
        "--output",
        "-o",
        metavar="DIRECTORY",
        help="The output directory, as a local path or an s3:// URI.",
    ),
]


def segment_corpus(
    path: Annotated[str, Argument(help="The raw text: a file, directory or glob, local or on S3.")],
    output: _OutputDirectory,
    model: options.Reference = DEFAULT_MODEL,
    output_format: Annotated[
        OutputFormat,
        Option(
            "--format",
            help="The output format. `text` separates words with spaces, and the others write "
            "records.",
        ),
    ] = "text",
    dictionaries: options.Dictionaries = None,
    search: options.Search = False,
    pos: options.Pos = False,
    config: options.Config = None,
    overrides: options.Overrides = None,
    encoding: options.Encoding = None,
    dict_encoding: options.DictionaryEncoding = None,
    column: options.Column = None,
    workspace: options.Workspace = None,
) -> None:
    """Segment a large corpus on Ray, and write numbered output files.

    To resume an interrupted job, run the same command again.
    """
    from ..model.files.dictionary_loading import read_dictionaries
    from ..model.files.paths import expand_path
    from ..model.writers.file_writer import check_token_options
    from ..tasks.corpus.output_directory import check_output_directory
    from ..tasks.corpus.partitions import check_corpus
    from ..tasks.corpus.segment import share_model
    from ..tasks.runtime.storage import Store
    from .launching import add_reading_overrides, prepare_run, run_flow

    check_token_options(search, pos)
    overrides = add_reading_overrides(overrides, encoding=encoding, column=column)
    run = prepare_run(workspace, config, "cpu", overrides)
    with attribute_errors("path"):
        check_corpus(run.settings.reading, expand_path(path))
    check_output_directory(Store.from_location(output))
    read_dictionaries(dictionaries, dict_encoding)
    parameters = {
        "path": path,
        "output": output,
        "model": model,
        "output_format": output_format,
        "dictionary": dictionaries,
        "search": search,
        "pos": pos,
        "dict_encoding": dict_encoding,
        "overrides": overrides,
    }
    state = run_flow(
        run,
        "segment_corpus",
        parameters,
        lambda: share_model(run.runtime.store, run.registry, model, pos),
    )
    print(state.message)


def parse_corpus(
    paths: Annotated[
        list[str],
        Argument(
            metavar="PATH...", help="The raw text: files, directories or globs, local or on S3."
        ),
    ],
    output: _OutputDirectory,
    output_format: Annotated[
        GraphFormat,
        Option("--format", help="The output format: graphs with n-grams, or dependency trees."),
    ] = "parquet",
    config: options.Config = None,
    overrides: options.Overrides = None,
    encoding: options.Encoding = None,
    column: options.Column = None,
    workspace: options.Workspace = None,
) -> None:
    """Parse a large corpus on Ray, and write one row for each sentence.

    To resume an interrupted job, run the same command again.
    """
    from ..model.files.paths import expand_paths
    from ..model.parsing.source import locate_parser
    from ..tasks.corpus.output_directory import check_output_directory
    from ..tasks.corpus.parse import check_parser
    from ..tasks.corpus.partitions import check_corpus
    from ..tasks.runtime.storage import Store
    from .launching import add_reading_overrides, prepare_run, run_flow

    overrides = add_reading_overrides(overrides, encoding=encoding, column=column)
    run = prepare_run(workspace, config, "cpu", overrides)
    with attribute_errors("paths"):
        check_corpus(run.settings.reading, expand_paths(paths))
    check_output_directory(Store.from_location(output))
    parameters = {
        "paths": paths,
        "output": output,
        "output_format": output_format,
        "overrides": overrides,
    }
    parser_settings = run.settings.parser, run.settings.parser_command
    state = run_flow(
        run,
        "parse_corpus",
        parameters,
        lambda: check_parser(locate_parser(*parser_settings), output_format),
    )
    print(state.message)
