"""Publishing a run's report: an artifact in the Prefect UI, and an HTML file in the workspace."""

import time
from collections.abc import Sequence
from pathlib import Path

from prefect import runtime
from prefect.artifacts import create_markdown_artifact

from ..model.errors import FileError
from ..tasks.release.html_report import render_html, write_html_report
from ..tasks.release.tabulation import Table, escape_markdown, format_markdown
from ..tasks.run import Run
from ..tasks.runtime.progress import report_notice


def publish_report(run: Run, key: str, headline: str, tables: Sequence[Table]) -> Path | None:
    """Publish the report under the artifact key `key`, and return the path of its HTML file.

    If that file cannot be written, return None: the run's results are saved, so it has not failed.
    """
    flow_run = runtime.flow_run
    end_time = time.strftime("%Y-%m-%d %H:%M %Z")
    byline = f"cwsflow {flow_run.flow_name} · {end_time} · run {flow_run.name}"
    html, keep_count = render_html(headline, byline, tables), run.settings.nightly.keep_reports
    paragraphs = [f"**{escape_markdown(headline)}**", format_markdown(tables)]
    try:
        path = write_html_report(run.workspace, str(flow_run.id), html, keep_count)
    except FileError as error:
        report_notice(f"Cannot write the HTML report: {error}.")
        path = None
    else:
        paragraphs.append(escape_markdown(f"This report is also the file {path}."))
    create_markdown_artifact("\n\n".join(paragraphs), key=key, description="Run report")
    return path
