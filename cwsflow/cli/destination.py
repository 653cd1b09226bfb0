"""Validates and opens the file to which a command writes its result."""

import bz2
import gzip
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any, BinaryIO

from ..model.errors import FileError
from ..model.files.access import is_directory, is_file, path_exists
from ..model.files.atomic_writes import write_file_atomically
from ..model.files.formats import COMPRESSION_SUFFIXES, get_format_suffix
from ..model.files.paths import InputPath, expand_path

if TYPE_CHECKING:
    from ..tasks.runtime.storage import Store

_GZIP_LEVEL = 6


def expand_inputs(names: Iterable[str]) -> list[InputPath | None]:
    """Expand PATH arguments into files. The name `-` becomes None, which means standard input."""
    return [path for name in names for path in ([None] if name == "-" else expand_path(name))]


def check_output_is_not_input(inputs: Iterable[object], output: str | None) -> None:
    """Raise FileError if `output` is one of `inputs`. None means standard input or output."""
    if output is not None and not path_exists(Path(output).expanduser()):
        if output in map(str, inputs):  # an S3 URI has no inode to compare
            raise FileError(output, None, "this input file is also the output")
        return
    output_stat = os.fstat(1) if output is None else Path(output).expanduser().stat()
    for path in inputs:
        if path is None or isinstance(path, Path):
            input_stat = os.fstat(0) if path is None else path.stat()
            if stat.S_ISREG(output_stat.st_mode) and os.path.samestat(input_stat, output_stat):
                raise FileError(path or output, None, "this input file is also the output")


def require_new_output(output: str) -> None:
    """Raise FileError if `output` exists, since a user may have edited it.

    An empty local file is accepted.
    """
    if "://" in output:
        store, name = _split_s3_uri(output)
        output_exists = store.exists(name)
    else:
        path = Path(output).expanduser()
        output_exists = is_directory(path) or (is_file(path) and path.stat().st_size > 0)
    if output_exists:
        raise FileError(
            output, None, "the output already exists and may contain manual edits: name a new file"
        )


def _split_s3_uri(output: str) -> tuple[Store, str]:
    from ..tasks.runtime.storage import Store

    directory, _, name = output.rpartition("/")
    return Store.from_location(directory), name


@contextmanager
def open_output(output: str | None) -> Iterator[BinaryIO]:
    """Open a local or S3 file for an atomic write, or yield standard output if `output` is None.

    The data is compressed if `output` has a compression suffix.
    """
    if output is None:
        yield sys.stdout.buffer
        return
    with ExitStack() as stack:
        if "://" in output:
            store, name = _split_s3_uri(output)
            file = stack.enter_context(store.create(name))
        else:
            file = stack.enter_context(write_file_atomically(Path(output).expanduser()))
        suffix = PurePath(output).suffix.lower()
        is_compressed = suffix in COMPRESSION_SUFFIXES and get_format_suffix(output) != ".parquet"
        yield stack.enter_context(_open_compressor(file, suffix)) if is_compressed else file


def _open_compressor(file: BinaryIO, suffix: str) -> Any:
    if suffix == ".gz":
        return gzip.GzipFile("", "wb", _GZIP_LEVEL, file)
    if suffix == ".bz2":
        return bz2.open(file, "wb")
    import pyarrow as pa

    # The descriptor is duplicated, because this stream closes the file that it wraps.
    return pa.CompressedOutputStream(os.fdopen(os.dup(file.fileno()), "wb"), "zstd")
