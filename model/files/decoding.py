"""Decompress and decode a file, and divide its text into lines or blocks of complete lines.

Wherever a function takes a `source`, `None` means standard input.
"""

import bz2
import codecs
import gzip
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import PurePath
from typing import IO, Any, Literal, Protocol

from ..errors import FileError, Parameter
from .access import to_file_error
from .encodings import DECODING_ERRORS, detect_encoding

MAX_LINE_LENGTH = 200_000_000
BLOCK_BYTES = 1 << 18
_DECOMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open}
# Maps the magic bytes of a binary format to the end of an error message.
_BINARY_FORMATS = {
    b"PK\3\4": "a zip, Excel or Word file: extract it, or save it as CSV or text",
    b"\xd0\xcf\x11\xe0": "an Excel or Word file: save it as CSV or text",
    b"%PDF-": "a PDF file: save it as text",
    b"PAR1\x15": "a Parquet file, so its name must end in .parquet",
    b"\x1f\x8b\x08": "compressed with gzip, so its name must end in .gz",
    b"BZh91AY": "compressed with bzip2, so its name must end in .bz2",
    b"\x28\xb5\x2f\xfd": (
        "compressed with Zstandard, which is supported only for a command's input files "
        "whose names end in .zst"
    ),
    b"\xfd7zXZ": "compressed with xz: decompress it",
}

NumberedLines = Iterable[tuple[int, str]]


class Readable(Protocol):
    """The `Path` of a local file, or a `FileSplit`, which also supports S3 and Zstandard."""

    @property
    def name(self) -> str: ...

    def open(self, mode: Literal["rb"], /) -> IO[bytes]: ...


def get_source_name(source: Readable | None) -> str:
    return "standard input" if source is None else str(source)


def read_lines(source: Readable | None, encoding: str | None = None) -> Iterator[tuple[int, str]]:
    """Yield the 1-based number and the text of each line of `source`."""
    return to_numbered_lines(source, read_text(source, encoding))


def read_blocks(source: Readable | None, encoding: str | None = None) -> Iterator[str]:
    """Yield the text of `source` in blocks of complete lines."""
    return to_line_blocks(source, read_text(source, encoding))


def to_numbered_lines(source: Readable | None, chunks: Iterable[str]) -> Iterator[tuple[int, str]]:
    lines = (line for block in to_line_blocks(source, chunks) for line in block[:-1].split("\n"))
    for line_number, line in enumerate(lines, 1):
        reject_nul_bytes(source, line_number, line)
        yield line_number, line


def to_line_blocks(source: Readable | None, chunks: Iterable[str]) -> Iterator[str]:
    """Regroup `chunks` into blocks that end with a line feed. A carriage return is white space."""
    pending_chunks: list[str] = []
    line_number, line_length = 1, 0
    for chunk in chunks:
        lines, newline, remainder = chunk.rpartition("\n")
        if newline:
            block, pending_chunks, line_length = "".join([*pending_chunks, lines, newline]), [], 0
            line_number += chunk.count("\n")
            yield _strip_byte_order_marks(block)
        pending_chunks.append(remainder)
        line_length += len(remainder)
        if line_length > MAX_LINE_LENGTH:
            reason = f"the line is longer than {MAX_LINE_LENGTH:,} characters"
            raise FileError(get_source_name(source), line_number, reason)
    if last_line := _strip_byte_order_marks("".join(pending_chunks)):
        yield last_line + "\n"


def reject_nul_bytes(source: Readable | None, line_number: int, text: str) -> None:
    """Raise `FileError` if `text`, which starts at `line_number`, contains a NUL byte.

    A partially copied file may end in NUL bytes.
    """
    if "\0" in text:
        line_number += text.count("\n", 0, text.index("\0"))
        reason = "the line contains a NUL byte, so this is not a text file"
        raise FileError(get_source_name(source), line_number, reason)


def read_text(source: Readable | None, encoding: str | None = None) -> Iterator[str]:
    """Yield the decoded text in chunks of any length. Without `encoding`, it is detected.

    Only a line feed ends a line. If the first chunk has none, carriage returns become line feeds.
    """
    source_name, line_number = get_source_name(source), 1
    try:
        with ExitStack() as stack:
            stream = _open_stream(source, stack)
            data = stream.read(BLOCK_BYTES)
            for magic_bytes, description in _BINARY_FORMATS.items():
                if data.startswith(magic_bytes):
                    raise FileError(source_name, None, f"this is {description}")
            encoding = detect_encoding(source_name, data, encoding)
            decoder = codecs.getincrementaldecoder(encoding)(DECODING_ERRORS)
            line_ending = "\r" if has_cr_line_endings(data) else "\n"
            while data:
                chunk = decoder.decode(data).replace(line_ending, "\n")
                line_number += chunk.count("\n")
                yield chunk
                data = stream.read(BLOCK_BYTES)
            if chunk := decoder.decode(b"", final=True):
                yield chunk.replace(line_ending, "\n")
    except UnicodeDecodeError as error:
        line_number += error.object[: error.start].decode(error.encoding, "replace").count("\n")
        reason = f"not valid {encoding} text; if the file is not corrupt, specify its encoding"
        message = reason, " (", Parameter("encoding"), ")"
        raise FileError(source_name, line_number, message) from error
    except UnicodeError as error:
        raise FileError(source_name, line_number, f"not valid {encoding} text: {error}") from error
    except OSError as error:
        raise to_file_error(source_name, error) from error
    except (EOFError, zlib.error) as error:
        raise FileError(source_name, None, str(error)) from error


def has_cr_line_endings(head: bytes) -> bool:
    """Return whether lines end in CR alone, as in classic Mac OS and Excel's Macintosh formats."""
    return b"\r" in head[:-2] and b"\n" not in head


def _strip_byte_order_marks(block: str) -> str:
    # Concatenated files keep their byte order marks, each at the start of a line.
    if "\ufeff" not in block:
        return block
    return block.removeprefix("\ufeff").replace("\n\ufeff", "\n")


def _open_stream(source: Readable | None, stack: ExitStack) -> IO[bytes]:
    if source is None:
        # An unbuffered read returns the available bytes, so a pipe is processed line by line.
        return stack.enter_context(open(0, "rb", buffering=0, closefd=False))
    file = stack.enter_context(source.open("rb"))
    decompressor = _DECOMPRESSORS.get(PurePath(source.name).suffix.lower())
    return stack.enter_context(decompressor(file)) if decompressor else file
