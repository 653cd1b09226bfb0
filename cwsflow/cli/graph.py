"""The command that draws a sentence's graph."""

from typing import Annotated

from typer import Argument, Option

from .. import load
from ..model.catalog import GRAPH_MODEL
from ..model.errors import FileError, to_printable
from . import options


def graph(
    text: Annotated[str, Argument(metavar="TEXT", help="The sentence, of up to 250 characters.")],
    output: Annotated[
        str, Option("--output", "-o", metavar="FILE.svg", help="The SVG file to write.")
    ],
    model: options.Reference = GRAPH_MODEL,
    config: options.Config = None,
    workspace: options.Workspace = None,
) -> None:
    """Draw HGNSeg's graph of a sentence: its parse arcs, word nodes and n-gram nodes."""
    if not output.lower().endswith(".svg"):
        raise FileError(output, None, "the image is SVG: use a .svg file as --output")
    segmenter = load(model, workspace=workspace, config=config)
    from ..model.hgnseg.drawing import draw_text_graph
    from .destination import open_output

    image = draw_text_graph(segmenter, to_printable(text))
    with open_output(output) as file:
        file.write(image)
