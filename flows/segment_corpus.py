"""The flow that segments a large corpus on Ray."""

from typing import Annotated

from prefect.client.schemas import State

from ..model.catalog import DEFAULT_MODEL
from ..model.errors import attribute_errors, attribute_file_errors
from ..model.files.dictionary_loading import read_dictionaries, read_tagged_dictionaries
from ..model.files.formats import OutputFormat
from ..model.files.paths import expand_path
from ..model.writers.file_writer import check_token_options
from ..tasks.corpus.output_directory import check_output_directory
from ..tasks.corpus.partitions import check_corpus
from ..tasks.corpus.segment import SegmentOptions, segment_files, share_model
from ..tasks.runtime.storage import Store
from .prefect_integration import (
    OverridesField,
    create_completed_state,
    create_flow,
    describe_field,
    open_flow_run,
    run_stage,
)


@create_flow
def segment_corpus(
    path: Annotated[
        str,
        describe_field("Raw text to segment: a file, directory or glob, on the server or on S3."),
    ],
    output: Annotated[str, describe_field("New output directory, or an s3:// URI.")],
    model: Annotated[
        str, describe_field("Model name, name:version, or the path of a bundle directory.")
    ] = DEFAULT_MODEL,
    output_format: Annotated[
        OutputFormat,
        describe_field("text writes words separated by spaces. The other formats write records."),
    ] = "text",
    dictionary: Annotated[
        list[str], describe_field("Dictionary files. Each of their words is kept as one token.")
    ] = [],
    search: Annotated[
        bool, describe_field("Also output the alternative words of search mode.")
    ] = False,
    dict_encoding: Annotated[
        str, describe_field("Encoding of the dictionary files. Default: detected.")
    ] = "",
    overrides: OverridesField = [],
    pos: Annotated[bool, describe_field("Also output each word's part-of-speech tag.")] = False,
) -> State:
    """Segment a corpus into numbered output files. Run it again to resume.

    The output has one line or record for each line or record of the input.
    """
    check_token_options(search, pos)
    with attribute_errors("path"):
        files = expand_path(path)
    output_store = Store.from_location(output)
    entries = (read_tagged_dictionaries if pos else read_dictionaries)(dictionary, dict_encoding)
    check_output_directory(output_store)
    with (
        attribute_file_errors(path=files, output=[output_store.uri]),
        open_flow_run("cpu", overrides, exclusive=False) as run,
    ):
        reading, parser_command = run.settings.reading, run.settings.parser_command
        check_corpus(reading, files)
        stored, version = run_stage(
            "Find the model", share_model, run.runtime.store, run.registry, model, pos
        )
        options = SegmentOptions(reading, output_format, search, entries, parser_command)
        partition_count = run_stage(
            "Segment the corpus",
            segment_files,
            run.runtime,
            options,
            files,
            stored,
            output_store,
            pos,
        )
    return create_completed_state(
        f"{partition_count} part(s) in {output_store.uri}, segmented by {version}", partition_count
    )
