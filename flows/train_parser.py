"""The flow that trains a dependency parser in LTP's format."""

from pathlib import Path
from typing import Annotated

from prefect.client.schemas import State

from ..model.errors import InputError, Parameter, attribute_errors, attribute_file_errors
from ..model.files.atomic_writes import require_empty_directory
from ..model.files.paths import expand_paths
from ..tasks.release.tabulation import Table, format_percent
from ..tasks.run import Run
from ..tasks.training import parser as tasks
from .prefect_integration import (
    OverridesField,
    PresetField,
    create_completed_state,
    create_flow,
    describe_field,
    open_flow_run,
    run_stage,
)
from .reporting import publish_report


@create_flow
def train_parser(
    train: Annotated[list[str], describe_field("Training treebanks in CoNLL-U format.")],
    dev: Annotated[list[str], describe_field("Treebanks that are used to select the checkpoint.")],
    output: Annotated[str, describe_field("New output directory for the parser.")],
    raw: Annotated[list[str], describe_field("Raw text for a BERT teacher to parse.")] = [],
    test: Annotated[
        list[str], describe_field("Treebanks that are scored once, after training.")
    ] = [],
    preset: PresetField = "cpu",
    overrides: OverridesField = [],
) -> State:
    """Train a small parser. With raw text, it is also distilled from a BERT teacher's parses."""
    output_directory = Path(output).expanduser().absolute()
    treebanks = {"train": train, "dev": dev, "test": test}

    def check_inputs(run: Run) -> None:
        if not (train and dev):
            message = (
                "a treebank is required for both ",
                Parameter("train"),
                " and ",
                Parameter("dev"),
            )
            raise InputError(message, parameter="dev" if train else "train")
        with attribute_errors("output"):
            require_empty_directory(output_directory)
        for parameter, patterns in (treebanks | {"raw": raw}).items():
            with attribute_errors(parameter):
                expand_paths(patterns)

    with open_flow_run(preset, overrides, check=check_inputs) as run:
        reading, settings = run.settings.reading, run.settings.train_parser
        trees = {
            split: run_stage(
                f"Read {split}", attribute_errors(split)(tasks.read_treebanks), reading, patterns
            )
            for split, patterns in treebanks.items()
            if patterns
        }
        arguments = run.runtime, settings, reading, trees.pop("train"), trees, raw, output_directory
        with attribute_file_errors(raw=expand_paths(raw), output=[output_directory]):
            scores = run_stage("Train the parser", tasks.train_parser, *arguments)
    rows = [[name, *map(format_percent, metrics.values())] for name, metrics in scores.items()]
    table = Table("From raw text", ["Trees", "Word F1", "Unlabelled attachment F1"], rows)
    dev_f1 = format_percent(scores["dev"]["attachment_f1"])
    message = f"Wrote a parser to `{output_directory}`. Its attachment F1 on dev is {dev_f1}."
    publish_report(run, "parser-report", message, [table])
    return create_completed_state(message, table)
