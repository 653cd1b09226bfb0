"""Changes to the inbox, made so that a nightly run reads exactly what a person has accepted."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from ..conf.workspace import Workspace
from ..model.errors import FileError, InputError
from ..model.files.access import list_directory
from ..model.files.atomic_writes import write_file_atomically
from ..model.files.decoding import read_blocks
from ..tasks.data.inbox import REVIEW_SUBDIRECTORY

_FULL_FILE_BYTES = 6000  # each change rewrites and verifies a file, so files stay small
_BYTE_ORDER_MARK = "\ufeff".encode()

# Returns the line number and the text of each item of a file, as a training run reads them.
Reader = Callable[[Path], list[tuple[int, str]]]


@dataclass(frozen=True)
class InboxFiles:
    """The files in `inbox/<role>/review/`. A caller that changes them must hold the review lock."""

    workspace: Workspace
    role: str
    read_items: Reader
    encoding: str | None  # the setting reading.encoding, which applies to these files too

    @property
    def directory(self) -> Path:
        return self.workspace.inbox_directory / self.role / REVIEW_SUBDIRECTORY

    def list_files(self) -> list[Path]:
        """Return the files, oldest first. Each is named after the time of its first item."""
        return list_directory(self.directory, "[0-9]*Z.txt")

    def append_item(self, item: str) -> None:
        """Save `item` durably after all others, merging it with the latest small files.

        A run holds back a file that changes while it reads the inbox. So while a run is active,
        each item gets a file of its own, and the first item after that run merges those files.
        """
        with self._exclude_runs() as is_idle:
            newest_first = reversed(self.list_files() if is_idle else [])
            if paths := sorted(takewhile(_is_below_size_limit, newest_first)):
                with suppress(InputError):  # a person may have edited one into another format
                    self._merge_files(paths, item)
                    return
            path = self.directory / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}Z.txt"
            self._write_verified(path, self._encode_text(f"{item}\n"), [item])

    def remove_item(self, path: Path, line_number: int) -> None:
        """Remove one line of any file of the inbox, and keep all other bytes.

        An emptied file remains, because a run may already have listed it.
        """
        items, content = self.read_items(path), path.read_bytes()
        lines = content.removeprefix(_BYTE_ORDER_MARK).split(b"\n")
        del lines[line_number - 1 : line_number]
        prefix = _BYTE_ORDER_MARK * content.startswith(_BYTE_ORDER_MARK)
        # Only one item may disappear, although a line of JSON can have several.
        remaining_items = [text for _, text in items]
        del remaining_items[[number for number, _ in items].index(line_number)]
        try:
            self._write_verified(path, prefix + b"\n".join(lines), remaining_items)
        except InputError as error:
            reason = "this cannot be removed as a single line of text: edit the file instead"
            raise FileError(path, line_number, reason) from error

    def remove_latest(self, item: str) -> None:
        """Undo `append_item`. Do nothing if `item` has already been removed."""
        for path in reversed(self.list_files()):
            if line_numbers := [number for number, text in self.read_items(path) if text == item]:
                self.remove_item(path, line_numbers[-1])
                return

    def _merge_files(self, paths: Sequence[Path], new_item: str) -> None:
        """Write the lines of `paths` and `new_item` to the first path, and delete the others."""
        text = "".join(block for path in paths for block in read_blocks(path, self.encoding))
        items = [item for path in paths for _, item in self.read_items(path)]
        content = self._encode_text(f"{text}{new_item}\n")
        self._write_verified(paths[0], content, [*items, new_item])
        for path in paths[1:]:
            path.unlink()

    def _encode_text(self, text: str) -> bytes:
        # The byte order mark makes the encoding of a very short file unambiguous.
        encoding = self.encoding or "utf-8-sig"
        try:
            return text.encode(encoding)
        except UnicodeEncodeError as error:
            reason = f"reading.encoding={encoding} cannot store {text[error.start]!r}"
            raise InputError(reason) from error

    def _write_verified(self, path: Path, content: bytes, expected_items: list[str]) -> None:
        """Replace `path` with `content`, unless a run would reject or misread that content."""
        with TemporaryDirectory(prefix="cwsflow-review-") as directory:
            (trial_path := Path(directory, path.name)).write_bytes(content)
            try:
                actual_items = [text for _, text in self.read_items(trial_path)]
            except FileError as error:
                raise InputError(error.reason) from error
        if actual_items != expected_items:
            raise InputError("a training run would read this line as a comment or another format")
        with write_file_atomically(path) as file:
            file.write(content)

    @contextmanager
    def _exclude_runs(self) -> Iterator[bool]:
        """Hold the run lock if it is free, and yield whether it was."""
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(self.workspace.get_lock_path("run"), timeout=0))
                is_idle = True
            except TimeoutError:
                is_idle = False
            yield is_idle


def _is_below_size_limit(path: Path) -> bool:
    return path.stat().st_size < _FULL_FILE_BYTES
