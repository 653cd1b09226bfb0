"""Make files inaccessible to the test process, even when it runs as root."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_CAPABILITY_VERSION_3 = 0x20080522
_CAP_DAC_OVERRIDE, _CAP_DAC_READ_SEARCH = 1, 2


@contextmanager
def enforce_file_modes() -> Iterator[None]:
    """Drop the calling thread's effective capabilities that let root ignore file modes."""
    libc = ctypes.CDLL(None, use_errno=True)
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
    masks = (ctypes.c_uint32 * 6)()  # effective, permitted and inheritable, in two 32-bit halves
    assert libc.capget(header, masks) == 0, os.strerror(ctypes.get_errno())
    original = masks[0]
    masks[0] &= ~(1 << _CAP_DAC_OVERRIDE | 1 << _CAP_DAC_READ_SEARCH)
    assert libc.capset(header, masks) == 0, os.strerror(ctypes.get_errno())
    try:
        yield
    finally:
        masks[0] = original
        assert libc.capset(header, masks) == 0, os.strerror(ctypes.get_errno())


@contextmanager
def restrict_access(path: Path, mode: int = 0) -> Iterator[None]:
    """Give `path` this mode, and enforce it in the calling thread."""
    original_mode = path.stat().st_mode
    path.chmod(mode)
    try:
        with enforce_file_modes():
            yield
    finally:
        path.chmod(original_mode)
