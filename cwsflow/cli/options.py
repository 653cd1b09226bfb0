"""Options that several commands share."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..conf.names import Preset
from ..model.files.formats import CorpusFormat

REFERENCE_HELP = "The model: a name for its champion, name:version, or a bundle directory."

RawText = Annotated[
    list[str],
    Argument(
        metavar="PATH...", help="The raw text: files, directories, globs, or - for standard input."
    ),
]
Workspace = Annotated[
    Path | None,
    Option(
        "--workspace",
        help="The directory that stores the registry, models and logs. "
        "The default is $CWSFLOW_WORKSPACE, or ./workspace if that is not set.",
    ),
]
Config = Annotated[Path | None, Option("--config", help="Read settings from this YAML file.")]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Override one setting. This option can be repeated."),
]
PresetName = Annotated[
    Preset, Option("--preset", help="The preset that sets model sizes and training time.")
]
Reference = Annotated[str, Option("--model", metavar="REF", help=REFERENCE_HELP)]
Encoding = Annotated[
    str | None,
    Option("--encoding", help="The encoding of the input files. By default it is detected."),
]
Column = Annotated[
    str | None,
    Option(
        "--column",
        help="The column to read from CSV, TSV, JSON or Parquet input. The default is `text`.",
    ),
]
CorpusFormatName = Annotated[
    CorpusFormat | None,
    Option("--corpus-format", help="The format of the labelled text. By default it is detected."),
]
Dictionaries = Annotated[
    list[str] | None,
    Option(
        "--dict",
        metavar="FILE",
        help="A dictionary of words to keep as single tokens. This option can be repeated.",
    ),
]
DictionaryEncoding = Annotated[
    str | None,
    Option("--dict-encoding", help="The encoding of the --dict files. By default it is detected."),
]
Search = Annotated[
    bool, Option("--search", help="Also output the alternative words of search mode.")
]
Pos = Annotated[bool, Option("--pos", help="Also output each word's part-of-speech tag.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Device = Annotated[
    str, Option("--device", help="The device on which a neural model runs: cpu or cuda.")
]


def get_program_command() -> str:
    """Return the shell command that starts cwsflow, even if its environment is not activated."""
    if shutil.which("cwsflow"):
        return "cwsflow"
    is_run_as_module = sys.argv[0].endswith("__main__.py")
    return shlex.join([sys.executable, "-m", "cwsflow"] if is_run_as_module else sys.argv[:1])
