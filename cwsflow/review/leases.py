"""Leases, which keep two open pages from showing the same item. All processes share their file."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..model.files.atomic_writes import write_file_atomically
from ..model.files.nesting import parse_json

LEASE_SECONDS = 180  # a page renews its lease, but only once a minute while it is hidden


class Leases:
    """The keys of the items that each session holds. Callers hold the review lock."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._records: dict[str, tuple[float, list[str]]] = {}
        # Leases expire within minutes, so an unreadable file is simply replaced.
        with suppress(FileNotFoundError, ValueError, TypeError):
            self._records = {
                session: (expiry_time, list(keys))
                for session, (expiry_time, keys) in dict(parse_json(path.read_bytes())).items()
                if expiry_time > time.time()
            }

    def get_keys(self, session: str) -> list[str]:
        return self._records.get(session, (0, []))[1]

    def list_other_keys(self, session: str) -> list[str]:
        return [key for other in self._records if other != session for key in self.get_keys(other)]

    def hold_keys(self, session: str, keys: Sequence[str]) -> None:
        """Replace the session's lease with a new one for `keys`."""
        if keys or self.get_keys(session):
            self._records[session] = time.time() + LEASE_SECONDS, list(keys)
            with write_file_atomically(self._path) as file:
                file.write(json.dumps(self._records).encode())
