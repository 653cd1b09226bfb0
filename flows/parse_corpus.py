"""The flow that parses a large corpus on Ray."""

from typing import Annotated

from prefect.client.schemas import State

from ..model.errors import attribute_errors, attribute_file_errors
from ..model.files.formats import GraphFormat
from ..model.files.paths import expand_paths
from ..model.parsing.source import locate_parser
from ..tasks.corpus.output_directory import check_output_directory
from ..tasks.corpus.parse import ParseOptions, check_parser, parse_files
from ..tasks.corpus.partitions import check_corpus
from ..tasks.runtime.storage import Store
from .prefect_integration import (
    OverridesField,
    create_completed_state,
    create_flow,
    describe_field,
    open_flow_run,
    run_stage,
)

_DIGEST_PREFIX_LENGTH = 12


@create_flow
def parse_corpus(
    paths: Annotated[
        list[str],
        describe_field("Raw text to parse: files, directories or globs, on the server or on S3."),
    ],
    output: Annotated[str, describe_field("New output directory, or an s3:// URI.")],
    output_format: Annotated[
        GraphFormat,
        describe_field("parquet writes graphs with n-grams, and conllu writes dependency trees."),
    ] = "parquet",
    overrides: OverridesField = [],
) -> State:
    """Parse raw text into shards with a row for each sentence. Run it again to resume."""
    with attribute_errors("paths"):
        files = expand_paths(paths)
    output_store = Store.from_location(output)
    check_output_directory(output_store)
    with (
        attribute_file_errors(paths=files, output=[output_store.uri]),
        open_flow_run("cpu", overrides, exclusive=False) as run,
    ):
        settings = run.settings
        with attribute_errors("paths"):
            check_corpus(settings.reading, files)
        parser = run_stage(
            "Find the parser", locate_parser, settings.parser, settings.parser_command
        )
        check_parser(parser, output_format)
        options = ParseOptions(settings.reading, settings.ngrams, output_format)
        shard_count = run_stage(
            "Parse the corpus", parse_files, run.runtime, options, files, parser, output_store
        )
    version = (
        parser.source.hub_name
        or f"{settings.parser} {parser.source.digest[:_DIGEST_PREFIX_LENGTH]}".strip()
    )
    return create_completed_state(
        f"{shard_count} shard(s) in {output_store.uri}, parsed by {version}", shard_count
    )
