"""The command line of a packaged model, `python -m MODULE`."""

import os
import subprocess
import sys
from argparse import ArgumentParser, Namespace

from .cli.destination import check_output_is_not_input, expand_inputs
from .model.errors import InputError
from .model.files.dictionary_loading import read_tagged_dictionaries
from .model.files.paths import expand_paths
from .model.files.raw import TEXT_COLUMN
from .model.threads import map_in_threads
from .model.writers.file_writer import FileWriter
from .standalone import load

_CPU_TARGET_VARIABLE = "CWSFLOW_CPU_TARGET"
_INTERRUPTED_STATUS = 130


def main() -> None:
    arguments = _create_parser().parse_args()
    try:
        if arguments.command == "segment":
            _segment_files(arguments)
        else:
            _compile_kernels("native" if arguments.native else "portable")
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED_STATUS)
    except BrokenPipeError:  # The reader, such as `head`, has exited. Python flushes again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    except ModuleNotFoundError as error:
        if error.name != "pyarrow":
            raise
        sys.exit("error: Parquet, Zstandard and S3 files need pyarrow: run `pip install pyarrow`")


def _create_parser() -> ArgumentParser:
    parser = ArgumentParser(
        description="A Chinese word segmenter. Without a command, this is the build step, which "
        "compiles the kernels into the package's directory."
    )
    parser.add_argument(
        "--native",
        action="store_true",
        help="Compile for this machine's CPU. By default the code runs on any CPU of its "
        "architecture.",
    )
    summary = "Split text into words, and write one line for each input line or record."
    segment = parser.add_subparsers(dest="command").add_parser(
        "segment", help=summary, description=summary
    )
    add_argument = segment.add_argument
    add_argument("files", nargs="*", metavar="FILE", help="The default is standard input.")
    add_argument("--pos", action="store_true", help="Also output each word's part-of-speech tag.")
    add_argument("--search", action="store_true", help="Also output the words of search mode.")
    add_argument(
        "--dict",
        action="append",
        default=[],
        dest="dictionaries",
        metavar="FILE",
        help="A dictionary of words to keep as single tokens. This option can be repeated.",
    )
    add_argument("--format", choices=["text", "jsonl"], default="text", help="The output format.")
    add_argument("--column", help="The column to read from records. The default is `text`.")
    add_argument("--encoding", help="The encoding of the input. By default it is detected.")
    add_argument("--dict-encoding", help="The encoding of the --dict files.")
    return parser


def _compile_kernels(cpu_target: str) -> None:
    if os.environ.get(_CPU_TARGET_VARIABLE) != cpu_target:
        # numba selected its target when this package was imported, so a new process is needed.
        environment = os.environ | {_CPU_TARGET_VARIABLE: cpu_target}
        sys.exit(subprocess.call([sys.executable, *sys.orig_argv[1:]], env=environment))
    load().warm()


def _segment_files(arguments: Namespace) -> None:
    text_column = arguments.column or TEXT_COLUMN
    writer = FileWriter(arguments.format, arguments.search, text_column, pos=arguments.pos)
    paths = expand_inputs(arguments.files or "-")
    entries = read_tagged_dictionaries(arguments.dictionaries, arguments.dict_encoding)
    check_output_is_not_input([*paths, *expand_paths(arguments.dictionaries)], None)
    segmenter = load(entries)
    blocks = writer.read_blocks(paths, arguments.encoding, arguments.column)
    writer.write(sys.stdout.buffer, segmenter, blocks, map_in_threads)
