"""The command that confirms a removal from the inbox."""

from typing import Annotated

from typer import Argument

from ..conf.workspace import Workspace
from ..model.errors import to_printable
from . import options


def confirm_removal(
    paths: Annotated[
        list[str],
        Argument(
            metavar="PATH",
            help="A file of the inbox, such as labelled/a.txt, or a directory with removed files.",
        ),
    ],
    workspace: options.Workspace = None,
) -> None:
    """Confirm that a corpus was deliberately removed from the inbox, or shortened.

    The next nightly run then trains from scratch without the removed text.
    """
    from ..tasks.data.inbox import confirm_removals

    for confirmation in confirm_removals(Workspace.find(workspace), paths):
        change = "new content" if confirmation.digest else "removal"
        print(f"Confirmed the {change} of inbox/{to_printable(confirmation.path)}")
    print("The next nightly run trains from scratch without the removed text.")
