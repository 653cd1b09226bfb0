"""The command that serves the review page."""

import sys
from contextlib import suppress
from typing import Annotated

from typer import Argument, Option

from ..conf.workspace import Workspace
from ..model.catalog import MODELS
from . import options

HOST_HELP = "The address that the review page listens on. Its traffic is not encrypted."
PORT_HELP = "The port of the review page. The default is 4300, or a free port if that is in use."


def review(
    paths: Annotated[
        list[str] | None,
        Argument(
            metavar="[PATH...]",
            help="The raw text: files, directories or globs. The default is inbox/raw, or else "
            "the raw text on which the model was trained.",
        ),
    ] = None,
    model: Annotated[
        str | None,
        Option(
            metavar="REF", help=f"{options.REFERENCE_HELP} The default is the fastest champion."
        ),
    ] = None,
    port: Annotated[int | None, Option(min=0, max=65535, help=PORT_HELP)] = None,
    host: Annotated[str, Option(help=HOST_HELP)] = "127.0.0.1",
    encoding: options.Encoding = None,
    column: options.Column = None,
    device: options.Device = "cpu",
    config: options.Config = None,
    overrides: options.Overrides = None,
    workspace: options.Workspace = None,
    is_on_demand: Annotated[bool, Option("--on-demand", hidden=True)] = False,
) -> None:
    """Serve a web page to correct suggestions, accept new words, try models and promote them."""
    from ..conf.loading import load_settings
    from ..model.bundle import read_manifest
    from ..model.files.paths import expand_paths
    from ..review.app import create_app
    from ..review.models import Models
    from ..review.raw_text import RawInput
    from ..review.server import create_server, open_listener
    from ..review.state import ReviewState
    from ..tasks.registry.locate import locate_bundle
    from ..tasks.runtime import servers

    resolved_workspace = Workspace.find(workspace)
    settings = load_settings("cpu", resolved_workspace.list_config_files(config), overrides or ())
    expand_paths(paths or ())  # raises for a missing path
    if model and model not in MODELS:  # the page waits for a model's first champion
        read_manifest(locate_bundle(model, resolved_workspace))
    password_file = servers.ensure_password_file(resolved_workspace.create())
    reading = settings.reading
    raw_input = RawInput(paths or (), encoding or reading.encoding, column or reading.column)
    state = ReviewState(Models(resolved_workspace, device, config), reading, raw_input, model)
    app = create_app(state, password_file.read_text().strip(), host)
    port = servers.select_review_port() if port is None else port
    with open_listener(host, port) as listener, suppress(KeyboardInterrupt):
        print(
            f"Review page: {servers.format_url(host, listener.getsockname()[1])}",
            f"Log in:      with the USER:PASSWORD in {password_file}",
            "Ctrl-C stops the page. Every decision is already saved.",
            sep="\n",
            file=sys.stderr,
        )
        if not is_on_demand:  # `cwsflow up` loads no model until someone opens the page
            state.request_update()
        create_server(app).run([listener])
