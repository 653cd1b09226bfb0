"""Read a bounded sample of raw text, however large the input is."""

import random
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ..conf.workspace import Workspace
from ..model.errors import FileError
from ..model.files.access import is_directory
from ..model.files.file_splits import FileSplit, split_file
from ..model.files.paths import InputPath, expand_paths, get_file_size, list_input_files
from ..model.files.raw import read_raw_text
from ..model.text.tables import flatten_column, join_sentences
from ..tasks.registry.stored_model import StoredModel
from ..tasks.registry.version import Version

MAX_CHARACTERS = 8_000_000
_MAX_FILE_COUNT, _MAX_SHARD_COUNT = 2000, 200
_MAX_SPLITS_PER_FILE, _MIN_SPLIT_BYTES = 64, 1 << 20


class RawInput(NamedTuple):
    """The PATH arguments, with their options. Those do not apply to the inbox's other files."""

    patterns: Sequence[str] = ()
    encoding: str | None = None
    column: str | None = None


def list_raw_files(workspace: Workspace, patterns: Sequence[str]) -> list[InputPath]:
    """Return the files that `patterns` name, by default those of inbox/raw, or a sample of them."""
    directory = workspace.inbox_directory / "raw"
    inbox_files = list_input_files(directory) if not patterns and is_directory(directory) else []
    return _sample_items([*expand_paths(patterns), *inbox_files], _MAX_FILE_COUNT)


def read_file_blocks(
    paths: Sequence[InputPath], reading: RawInput, warn: Callable[[str], object]
) -> Iterator[str]:
    """Yield about MAX_CHARACTERS at most, from the start of equal parts of every file."""
    file_splits: list[FileSplit] = []
    for path in paths:
        try:
            split_bytes = max(_MIN_SPLIT_BYTES, get_file_size(path) // _MAX_SPLITS_PER_FILE)
            file_splits += split_file(path, split_bytes, reading.encoding)
        except FileError as error:
            warn(f"Skipped unreadable raw text: {error}")
    remaining_count = MAX_CHARACTERS
    for index, file_split in enumerate(_sample_items(file_splits, len(file_splits))):
        target_count = remaining_count - remaining_count // (len(file_splits) - index)
        try:
            for block in read_raw_text(file_split, reading.encoding, reading.column, False):
                yield block[:remaining_count]
                if (remaining_count := remaining_count - len(block)) <= target_count:
                    break
        except FileError as error:
            warn(f"Skipped unreadable raw text: {error}")
        if remaining_count <= 0:
            return


def read_run_blocks(workspace: Workspace, version: Version, is_labeled: bool) -> Iterator[str]:
    """Yield a sample of the raw or the labelled shards on which `version` was trained."""
    stored = StoredModel.from_version(version, workspace)
    store = stored.get_parent_store()
    for name in _sample_items(sorted(stored.read_shard_names()), _MAX_SHARD_COUNT):
        if store.has_table(name):
            table = store.read_table(name)
            if bool(len(flatten_column(table, "starts"))) == is_labeled:
                yield join_sentences(table)


def _sample_items[Item](items: list[Item], count: int) -> list[Item]:
    return random.Random(0).sample(items, min(count, len(items)))
