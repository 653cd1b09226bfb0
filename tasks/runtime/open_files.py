"""Detects files that are still being written on this machine."""

from contextlib import suppress

import psutil


def list_files_open_for_writing() -> set[str]:
    """Return the resolved paths that a process of this user has open for writing."""
    paths = set[str]()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            paths |= {
                file.path for file in process.open_files() if getattr(file, "mode", "r") != "r"
            }
    return paths
