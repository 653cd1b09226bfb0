"""Temporary directories that are removed even if their process is killed, as Ray's workers are."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

_PREFIX = "cwsflow-"
SCRATCH_NAME_LENGTH = len(_PREFIX) + 8  # `mkdtemp` appends 8 characters
# Runs in the background, so that it is not our child: Ray kills a worker's children with it.
_REMOVE_AT_END_OF_INPUT = 'exec 3<&0; (read -r _ <&3; rm -rf -- "$0") &'


class ScratchDirectory(NamedTuple):
    path: str
    descriptor: int  # the directory is removed once every process has closed its copy of this


@cache
def get_process_scratch_directory() -> str:
    """Return a private directory that is removed when this process exits or is killed."""
    return _create_directory(None).path


@contextmanager
def open_scratch_directory(parent: str | None = None) -> Iterator[ScratchDirectory]:
    """Yield a private directory in `parent` (default: TMPDIR), and remove it after the block."""
    directory = _create_directory(parent)
    try:
        yield directory
    finally:
        shutil.rmtree(directory.path, ignore_errors=True)
        os.close(directory.descriptor)


def _create_directory(parent: str | None) -> ScratchDirectory:
    path = tempfile.mkdtemp(prefix=_PREFIX, dir=parent)
    read_descriptor, write_descriptor = os.pipe()
    subprocess.run(
        ["/bin/sh", "-c", _REMOVE_AT_END_OF_INPUT, path],
        stdin=read_descriptor,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        # This omits the marker variable of `manage_child_processes`.
        env={"PATH": os.environ.get("PATH", os.defpath)},
        start_new_session=True,
        check=True,
    )
    os.close(read_descriptor)
    return ScratchDirectory(path, write_descriptor)
