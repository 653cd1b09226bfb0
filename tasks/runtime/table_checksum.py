"""A CRC-32 of an entire Parquet file, stored in the key-value metadata of that file's footer.

Parquet's own checksums cover the data of each page, but neither the page headers nor the footer.
"""

import mmap
import zlib
from pathlib import Path
from typing import BinaryIO

_KEY, _DIGIT_COUNT = "cwsflow.crc32", 8
CHECKSUM_PLACEHOLDER = {_KEY: "0" * _DIGIT_COUNT}
# In Thrift's compact encoding, the key is followed by the value's field header and length.
_VALUE_PREFIX = _KEY.encode() + bytes([0x18, _DIGIT_COUNT])


def write_checksum(file: BinaryIO) -> None:
    """Overwrite CHECKSUM_PLACEHOLDER in `file`, which must be a complete local Parquet file."""
    file.flush()
    with (
        Path(file.name).open("rb") as reader,
        mmap.mmap(reader.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        offset = content.rfind(_VALUE_PREFIX) + len(_VALUE_PREFIX)
        checksum = _compute_checksum(content, offset)
    file.seek(offset)
    file.write(checksum)


def has_checksum_mismatch(content: bytes) -> bool:
    """Return whether `content` differs from its checksum. Releases up to 0.4 wrote no checksum."""
    if (position := content.rfind(_VALUE_PREFIX)) < 0:
        return False
    offset = position + len(_VALUE_PREFIX)
    return content[offset : offset + _DIGIT_COUNT] != _compute_checksum(content, offset)


def _compute_checksum(content: bytes | mmap.mmap, offset: int) -> bytes:
    """Return the hexadecimal CRC-32 of `content` without the checksum's digits at `offset`."""
    with memoryview(content) as view:
        return b"%08x" % zlib.crc32(view[offset + _DIGIT_COUNT :], zlib.crc32(view[:offset]))
