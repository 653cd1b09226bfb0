"""A report as one self-contained HTML page, and the workspace's directory of such pages."""

import re
import time
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from ...conf.workspace import Workspace
from ...model.files.access import list_directory, translate_os_errors
from ...model.files.atomic_writes import write_file_atomically
from ...model.scoring.segmentation import Segmentation
from .redaction import mask_message, mask_segmentation
from .tabulation import Status, Table, to_browser_text

_LATEST_FILE_NAME = "latest.html"
_RUN_ID_LENGTH = 8
_MAX_LABEL_LENGTH = 30  # a column with a longer cell may wrap
# Only names that cwsflow generates are deleted, so a report that a user has renamed is kept.
_GENERATED_NAME = re.compile(rf"\d{{4}}-\d\d-\d\d-\d{{6}}-[0-9a-f]{{{_RUN_ID_LENGTH}}}\.html")
_NUMERIC_CELL = re.compile(r"-|[+-]?\d[\d,.]*%?( (\(.*\)|(of|to|±) [+-]?[\d,.]+))?")


def render_html(headline: str, byline: str, tables: Sequence[Table]) -> str:
    """Return a page that has no script, loads no other file and masks personal data."""
    import jinja2

    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {
        "display": lambda text: to_browser_text(mask_message(text)),
        "mask_segmentation": mask_segmentation,
        "classify_columns": _classify_columns,
    }
    environment.tests |= {
        "segmentation": lambda cell: isinstance(cell, Segmentation),
        "status": lambda cell: isinstance(cell, Status),
    }
    template = files(__package__).joinpath("report.html.jinja").read_text("utf-8")
    return environment.from_string(template).render(headline=headline, byline=byline, tables=tables)


def _classify_columns(table: Table) -> list[str]:
    """Return the CSS class of each column of `table`, which must have rows."""

    def classify_column(cells: Sequence[str]) -> str:
        if any(isinstance(cell, Segmentation) for cell in cells):
            return "words"
        if all(map(_NUMERIC_CELL.fullmatch, cells)):
            return "number"
        return "prose" if max(map(len, cells)) > _MAX_LABEL_LENGTH else "label"

    return list(map(classify_column, zip(*table.rows, strict=True)))


def write_html_report(workspace: Workspace, run_id: str, html: str, keep_count: int | None) -> Path:
    """Write `reports/DATE-RUN.html` and `latest.html`, and return the path of the first.

    `run_id` is hexadecimal. Unless `keep_count` is None, only that many dated reports are kept.
    """
    directory = workspace.root / "reports"
    path = directory / f"{time.strftime('%Y-%m-%d-%H%M%S')}-{run_id[:_RUN_ID_LENGTH]}.html"
    with translate_os_errors(directory):
        older_paths = [
            entry for entry in list_directory(directory) if _GENERATED_NAME.fullmatch(entry.name)
        ]
        for target_path in (path, directory / _LATEST_FILE_NAME):
            with write_file_atomically(target_path) as file:
                file.write(html.encode())
        for older_path in older_paths[::-1][keep_count - 1 :] if keep_count else ():
            older_path.unlink(missing_ok=True)
    return path
