"""The commands that put a model into production."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..conf.workspace import Workspace
from ..model.catalog import DEFAULT_MODEL
from ..serving.settings import MAX_BYTES, TOKEN_VARIABLE, ServeSettings
from . import options


def serve(
    model: options.Reference = DEFAULT_MODEL,
    dictionaries: options.Dictionaries = None,
    host: Annotated[
        str,
        Option(
            help=f"The address to listen on. A non-loopback address requires ${TOKEN_VARIABLE}."
        ),
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="The port to listen on.")] = 8000,
    workers: Annotated[
        int,
        Option(min=1, help="The number of worker processes. Each loads its own copy of the model."),
    ] = 1,
    max_bytes: Annotated[
        int, Option(min=1, help="The maximum size of a request body, in bytes.")
    ] = MAX_BYTES,
    dict_encoding: options.DictionaryEncoding = None,
    device: options.Device = "cpu",
    config: options.Config = None,
    workspace: options.Workspace = None,
) -> None:
    """Serve POST /segment over HTTP, and reload the champion and --dict when they change."""
    from ..serving.server import run_server

    settings = ServeSettings(model, max_bytes, device, config, workspace)
    run_server(settings, host, port, workers, dictionaries or [], dict_encoding)


def package(
    reference: Annotated[
        str, Argument(metavar="REF", help="The model: fast, fast:N, or a bundle directory of fast.")
    ],
    name: Annotated[
        str, Option(metavar="MODULE", help="The module name by which programs import the model.")
    ],
    output: Annotated[
        Path,
        Option(
            "--output", "-o", metavar="DIRECTORY", help="The directory in which to write the wheel."
        ),
    ],
    workspace: options.Workspace = None,
) -> None:
    """Build a wheel that runs a `fast` model without cwsflow."""
    from ..wheels import build_wheel

    print(build_wheel(reference, name, output, Workspace.find(workspace)))
