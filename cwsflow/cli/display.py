"""Terminal output: tables, reports, scores and progress bars."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskID,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
)
from rich.table import Table as RichTable

from ..tasks.release.tabulation import Table, drop_empty_tables, replace_control_characters
from ..tasks.runtime.progress import subscribe_to_progress

if TYPE_CHECKING:
    from ..tasks.release.report import Report

_PIPE_WIDTH = 200


def create_console(file: TextIO | None = None) -> Console:
    file = file or sys.stdout
    # Markup is disabled, because corpus text and file names may contain [brackets].
    width = None if file.isatty() else _PIPE_WIDTH
    return Console(file=file, markup=False, highlight=False, emoji=False, width=width)


def print_table(
    title: str, columns: Sequence[str], rows: Sequence[Sequence[str]], note: str = ""
) -> None:
    console, table = create_console(), RichTable(box=None, pad_edge=False)
    console.print(replace_control_characters(title), style="bold")
    if note:
        # Soft wrapping inserts no line break, so a path in the note can be copied.
        console.print(replace_control_characters(note), soft_wrap=True)
    for column in columns:
        table.add_column(replace_control_characters(column), overflow="fold")
    for row in rows:
        table.add_row(*map(replace_control_characters, row))
    console.print(*([table] if columns else []), "")


def print_tables(tables: Iterable[Table]) -> None:
    for table in drop_empty_tables(tables):
        print_table(table.title, table.columns, table.rows, table.note)


def print_report(report: Report) -> None:
    create_console().print(
        replace_control_characters(report.headline), "", style="bold", sep="\n", soft_wrap=True
    )
    print_tables(report.get_tables())
    if report.path:
        print(f"Report: {report.path}")


def print_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=2))


def print_scores(scores: Mapping[str, float | int | None], as_json: bool) -> None:
    from ..model.scoring.counts import SCORE_NAMES

    if as_json:
        print_json(scores)
        return
    for key, name in SCORE_NAMES.items():
        if (value := scores.get(key)) is not None:
            print(
                f"{name:<16}{value:>10.2f}"
                if isinstance(value, float)
                else f"{name:<16}{value:>10,}"
            )


@contextmanager
def show_progress_bars(file: TextIO | None = None, quiet_in_pipes: bool = False) -> Iterator[None]:
    """Show a progress bar for each stage on `file`, which defaults to standard error.

    If `file` is not a terminal, print a line at every 25% of a stage, unless `quiet_in_pipes`.
    """
    console = create_console(file or sys.stderr)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn())
    progress = Progress(
        *columns,
        TimeElapsedColumn(),
        console=console,
        disable=not console.is_terminal,
        refresh_per_second=2,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    stages: dict[str, tuple[TaskID, float]] = {}

    def update_progress(stage: str, fraction: float) -> None:
        task_id, previous_fraction = stages.get(stage) or (progress.add_task(stage, total=1), -1)
        progress.update(task_id, completed=fraction)
        stages[stage] = task_id, fraction
        if (
            progress.disable
            and not quiet_in_pipes
            and int(4 * fraction) > 4 * previous_fraction // 1
        ):
            console.print(f"{stage}: {fraction:.0%}")

    with progress, subscribe_to_progress(update_progress):
        yield
