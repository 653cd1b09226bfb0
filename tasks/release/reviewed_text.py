"""What suggestions depend on in a workspace, such as labelled, corrected and skipped text."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ...conf.settings import ReadingSettings
from ...conf.workspace import Workspace
from ...model.files.access import path_exists
from ...model.files.atomic_writes import write_file_atomically
from ...model.files.decoding import read_lines
from ...model.text.tables import join_sentences
from ..registry.changed_strings import read_changed_strings
from ..registry.locate import find_version
from ..registry.stored_model import StoredModel
from .labelled_text import read_inbox_text, read_run_text

# The lists in the workspace's directory review/. Each has one item on each line.
SKIPPED_SPANS, REJECTED_WORDS = "skipped.txt", "rejected-words.txt"


class SuggestionContext(NamedTuple):
    labeled_texts: Iterator[str]  # blocks of sentences, which are read lazily
    reviewed_text: str  # the corrections and the skipped spans, one on each line
    changed_strings: list[str]


def read_suggestion_context(
    workspace: Workspace,
    reading: ReadingSettings,
    version_name: str | None,
    warn: Callable[[str], object],
    recheck: bool = False,
) -> SuggestionContext:
    """Read the inbox, and the input of the registered version `version_name` if there is one.

    With `recheck`, training text is not excluded. `warn` is called for each unreadable file.
    """
    directory_names = ("dev", "test") if recheck else ("labelled", "dev", "test")
    labeled_texts = [
        read_inbox_text(workspace, name, "labelled", reading, warn) for name in directory_names
    ]
    reviewed_texts = [
        *read_inbox_text(workspace, "corrections", "corrections", reading, warn),
        *read_review_list(workspace, SKIPPED_SPANS),
    ]
    changed_strings = []
    if version_name:
        version = find_version(version_name, workspace)
        labeled_texts.append(read_run_text(workspace, version, only_held_out=recheck))
        stored = StoredModel.from_version(version, workspace)
        reviewed_texts.append(join_sentences(stored.read_corrections()))
        changed_strings = read_changed_strings(stored)
    return SuggestionContext(chain(*labeled_texts), "\n".join(reviewed_texts), changed_strings)


def get_review_path(workspace: Workspace, filename: str) -> Path:
    return workspace.root / "review" / filename


def read_review_list(workspace: Workspace, filename: str) -> list[str]:
    if not path_exists(path := get_review_path(workspace, filename)):
        return []
    return [item for _, line in read_lines(path, "utf-8") if (item := line.strip())]


def write_review_list(workspace: Workspace, filename: str, items: Iterable[str]) -> None:
    with write_file_atomically(get_review_path(workspace, filename)) as file:
        file.write("".join(f"{item}\n" for item in items).encode())
