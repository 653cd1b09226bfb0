"""The command line. Each command imports its libraries when it runs, so that startup is fast."""

import atexit
import gc
import sys
from collections.abc import Callable
from io import TextIOWrapper
from typing import Annotated

import typer

from ..model.errors import InputError
from ..model.files.access import to_file_error
from ..tasks.runtime.environment import set_library_defaults
from . import (
    corpus,
    diff,
    graph,
    inbox,
    keywords,
    models,
    production,
    review,
    service,
    suggest,
    text,
    training,
)

_GC_ALLOCATION_THRESHOLD = 200_000

app = typer.Typer(
    help="Train, update and run a Chinese word segmenter. To get started, run `cwsflow demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_PANELS: dict[str, list[Callable[..., None]]] = {
    "Train": [
        training.demo,
        training.retrain,
        training.nightly,
        training.experiment,
        training.train_parser,
    ],
    "Use": [
        text.segment,
        keywords.keywords,
        corpus.segment_corpus,
        corpus.parse_corpus,
        text.score,
        text.evaluate,
        text.ngrams,
        production.serve,
    ],
    "Review": [review.review, suggest.suggest, diff.diff, graph.graph],
    "Operate": [service.up, service.prune, inbox.confirm_removal],
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(models.app, name="models", rich_help_panel="Operate")


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"cwsflow {version('cwsflow')}")
        raise typer.Exit


@app.callback()
def _declare_global_options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version and exit.", callback=_print_version)
    ] = False,
) -> None:
    pass


def main() -> None:
    set_library_defaults()
    if isinstance(sys.stdout, TextIOWrapper):
        # Chinese text must print under any locale, including cron's.
        sys.stdout.reconfigure(encoding="utf-8")
    # Imports make many long-lived objects. Scanning them for reference cycles, during the imports
    # and again at exit, measurably slows a short command.
    gc.set_threshold(_GC_ALLOCATION_THRESHOLD)
    atexit.register(gc.freeze)
    try:
        app()
    except (InputError, OSError) as error:
        if isinstance(error, PermissionError) and error.filename is not None:
            error = to_file_error(error.filename, error)
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
