"""The hash that decides whether a kernel's cached machine code is still valid."""

import hashlib
import re
import sys
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

_RELATIVE_IMPORT = re.compile(rb"^from (\.+\w[\w.]*) import", re.MULTILINE)


@cache
def compute_source_hash(module_name: str) -> bytes:
    """Hash a module's source and, recursively, that of each `from .module import` in it."""
    module = sys.modules[module_name]
    source = Path(str(module.__file__)).read_bytes()
    imported_names = [
        resolve_name(name.decode(), module.__package__) for name in _RELATIVE_IMPORT.findall(source)
    ]
    return hashlib.sha256(b"".join([source, *map(compute_source_hash, imported_names)])).digest()
