"""The two queues of items that people decide on: suggested spans, and new words."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from ..conf.settings import ReadingSettings
from ..conf.workspace import Workspace
from ..model.files.dictionary import read_tagged_dictionary
from ..model.scoring.suggestions import MIN_SPAN_LENGTH, Suggestion
from ..tasks.release.reviewed_text import (
    REJECTED_WORDS,
    SKIPPED_SPANS,
    get_review_path,
    read_review_list,
    write_review_list,
)
from .corrections import CorrectionIndex
from .inbox_files import InboxFiles
from .leases import Leases
from .new_words import NewWord


class Claim[Item](NamedTuple):
    items: list[Item]
    lost_keys: list[str]  # held items that another session has since taken or decided


class Queue[Item](ABC):
    """Hands out items, and stores decisions. Callers hold the review lock.

    An item is identified by its key, which is its text without spaces.
    """

    skipped_filename: ClassVar[str]

    def __init__(self, workspace: Workspace, files: InboxFiles) -> None:
        self._workspace, self._files = workspace, files
        self.pending_items: list[Item] = []  # most useful first

    @abstractmethod
    def get_key(self, item: Item) -> str: ...

    @abstractmethod
    def _read_accepted_text(self) -> str:
        """Return the keys of the accepted items, one on each line."""

    @abstractmethod
    def _is_covered(self, key: str, text: str) -> bool:
        """Return whether `text`, whose lines are other keys, makes this item redundant."""

    def claim_items(self, session: str, held_keys: Sequence[str], count: int) -> Claim[Item]:
        """Renew the lease on `held_keys`, release the session's other keys, and lease new items."""
        leases = self._open_leases()
        decided_text = _join_lines([self._read_accepted_text(), *self._read_skipped_keys()])
        leased_text = _join_lines(leases.list_other_keys(session))
        lost_keys = [key for key in held_keys if self._is_covered(key, decided_text + leased_text)]
        keys, items, index = [key for key in held_keys if key not in lost_keys], list[Item](), 0
        while len(items) < count and index < len(self.pending_items):
            key = self.get_key(item := self.pending_items[index])
            if self._is_covered(key, decided_text):
                del self.pending_items[index]
                continue
            if not self._is_covered(key, leased_text + _join_lines(keys)):
                items.append(item)
                keys.append(key)
            index += 1
        leases.hold_keys(session, keys)
        return Claim(items, lost_keys)

    def accept_item(self, words: Sequence[str]) -> None:
        self._files.append_item(" ".join(words))

    def skip_item(self, key: str) -> None:
        self._write_skipped_keys([*self._read_skipped_keys(), key])

    def undo_decision(self, session: str, words: Sequence[str], was_accepted: bool) -> None:
        """Remove a decision, and lease its item to `session` again."""
        key, leases = "".join(words), self._open_leases()
        if was_accepted:
            self._files.remove_latest(" ".join(words))
        else:
            self._write_skipped_keys([other for other in self._read_skipped_keys() if other != key])
        leases.hold_keys(session, [key, *leases.get_keys(session)])

    def _open_leases(self) -> Leases:
        return Leases(get_review_path(self._workspace, f".{self._files.role}-leases.json"))

    def _read_skipped_keys(self) -> list[str]:
        return read_review_list(self._workspace, self.skipped_filename)

    def _write_skipped_keys(self, keys: list[str]) -> None:
        write_review_list(self._workspace, self.skipped_filename, keys)


class SuggestionQueue(Queue[Suggestion]):
    skipped_filename = SKIPPED_SPANS

    def __init__(self, workspace: Workspace, corrections: CorrectionIndex) -> None:
        super().__init__(workspace, corrections.files)
        self._corrections = corrections

    def get_key(self, item: Suggestion) -> str:
        return "".join(item.words)

    def _read_accepted_text(self) -> str:
        self._corrections.refresh_files()
        return self._corrections.get_text()

    def _is_covered(self, key: str, text: str) -> bool:
        starts = range(len(key) - MIN_SPAN_LENGTH + 1)
        return any(key[start : start + MIN_SPAN_LENGTH] in text for start in starts)


class WordQueue(Queue[NewWord]):
    skipped_filename = REJECTED_WORDS

    def __init__(self, workspace: Workspace, reading: ReadingSettings) -> None:
        def read_words(path: Path) -> list[tuple[int, str]]:
            # These files have no comment or blank line, so an entry's number is its line number.
            entries = read_tagged_dictionary(path, reading.encoding)
            return [(number, entry.word) for number, entry in enumerate(entries, 1)]

        super().__init__(
            workspace, InboxFiles(workspace, "dictionary", read_words, reading.encoding)
        )

    def get_key(self, item: NewWord) -> str:
        return item.word

    def _read_accepted_text(self) -> str:
        items = (item for path in self._files.list_files() for item in self._files.read_items(path))
        return "\n".join(word for _, word in items)

    def _is_covered(self, key: str, text: str) -> bool:
        return f"\n{key}\n" in text


AnyQueue = Queue[Any]


def _join_lines(lines: Sequence[str]) -> str:
    return "\n".join(["", *lines, ""])
