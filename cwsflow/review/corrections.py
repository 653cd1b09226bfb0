"""The corrections of a workspace: searching them, and finding those that contradict a new one."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from ..conf.settings import ReadingSettings
from ..conf.workspace import Workspace
from ..model.errors import FileError, InputError, to_printable
from ..model.files.access import is_directory
from ..model.files.labeled_corpus import read_corrections
from ..model.files.paths import list_input_files, read_file_signature
from ..model.text.tables import table_to_sentences
from ..tasks.registry.inheritance import read_recorded_corpora
from ..tasks.registry.stored_model import StoredModel
from .inbox_files import InboxFiles

_MAX_CONFLICT_WORDS = 6  # of the new correction, in one conflict


class Correction(NamedTuple):
    file: str  # relative to inbox/corrections, or the name of an inherited corpus
    line: int  # in an inherited corpus, the number of the sentence
    words: list[str]


class Conflict(NamedTuple):
    """A string that an earlier correction segments differently."""

    start: int  # the string's offset in the new correction
    words: list[str]  # the string's words in the earlier correction
    correction: Correction  # the latest one with those words
    occurrence_count: int


class _IndexedFile:
    """The corrections of one file, as one text with a flag before each character."""

    def __init__(self, signature: tuple[int, int], corrections: list[Correction]) -> None:
        self.signature, self.corrections = signature, corrections
        lines = ["".join(correction.words) + "\n" for correction in corrections]
        self.text, self._offsets = "".join(lines), [0, *accumulate(map(len, lines))]
        self._is_boundary = b"".join(
            _to_boundary_flags([*correction.words, "\n"]) for correction in corrections
        )

    def find_positions(self, string: str) -> Iterator[int]:
        position = -1
        while (position := self.text.find(string, position + 1)) >= 0:
            yield position

    def get_correction(self, position: int) -> Correction:
        return self.corrections[bisect_right(self._offsets, position) - 1]

    def find_contradictions(self, words: Sequence[str]) -> Iterator[tuple[bytes, Correction]]:
        """Yield the flags of each occurrence that shares only its two ends with `words`."""
        flags = _to_boundary_flags(words)
        for start in self.find_positions("".join(words)):
            other_flags = self._is_boundary[start : (end := start + len(flags))]
            is_aligned = other_flags[0] and self._is_boundary[end]
            shares_boundary = any(map(min, flags[1:], other_flags[1:], strict=True))
            if is_aligned and other_flags != flags and not shares_boundary:
                yield other_flags, self.get_correction(start)


class CorrectionIndex:
    """All files of inbox/corrections, whoever wrote them. Callers hold the review lock."""

    def __init__(self, workspace: Workspace, reading: ReadingSettings) -> None:
        self._reading, self._root = reading, workspace.inbox_directory / "corrections"
        self._indexed_files: dict[Path, _IndexedFile] = {}
        self.files = InboxFiles(workspace, "corrections", self._read_lines, reading.encoding)
        self.errors: dict[Path, str] = {}
        self._inherited_file = _IndexedFile((0, 0), [])

    def set_inherited(self, corrections: list[Correction]) -> None:
        """Set the corrections that runs inherit from the champion, which are not in the inbox."""
        self._inherited_file = _IndexedFile((0, 0), corrections)

    def _list_files(self) -> list[_IndexedFile]:
        return [self._inherited_file, *self._indexed_files.values()]

    def refresh_files(self) -> None:
        """Read the files that have changed. Record the error of each unreadable file."""
        indexed_files, errors = {}, {}
        for path in list_input_files(self._root) if is_directory(self._root) else ():
            signature, lines = (0, 0), []
            try:
                signature = read_file_signature(path)
                indexed_file = self._indexed_files.get(path)
                if indexed_file and indexed_file.signature == signature and path not in self.errors:
                    indexed_files[path] = indexed_file
                    continue
                lines = self._read_lines(path)
            except FileError as error:
                errors[path] = str(error)
            name = to_printable(path.relative_to(self._root))
            corrections = [Correction(name, number, text.split(" ")) for number, text in lines]
            indexed_files[path] = _IndexedFile(signature, corrections)
        self._indexed_files, self.errors = indexed_files, errors

    def get_text(self) -> str:
        """Return the corrections without spaces, one on each line."""
        return "".join(file.text for file in self._list_files())

    def search_corrections(self, query: str) -> list[Correction]:
        """Return the corrections that contain `query`, latest first. Spaces are ignored."""
        string = "".join(query.split())
        matches = (
            correction
            for file in self._list_files()
            if string in file.text
            for correction in file.corrections
            if string in "".join(correction.words)
        )
        return list(matches)[::-1]

    def find_conflicts(self, words: Sequence[str]) -> list[Conflict]:
        conflicts: dict[tuple[int, bytes], Conflict] = {}
        for first, start in enumerate(accumulate(map(len, words[:-1]), initial=0)):
            for last in range(first, min(first + _MAX_CONFLICT_WORDS, len(words))):
                string = "".join(run := words[first : last + 1])
                for file in self._list_files() if len(string) > 1 else ():
                    for flags, correction in file.find_contradictions(run):
                        earlier = conflicts.get((start, flags))
                        count = earlier.occurrence_count + 1 if earlier else 1
                        other_words = _split_at_flags(string, flags)
                        conflicts[start, flags] = Conflict(start, other_words, correction, count)
        return list(conflicts.values())

    def withdraw_correction(self, correction: Correction) -> None:
        """Remove `correction` from its file, in which it may have moved to another line."""
        for path, file in self._indexed_files.items():
            matches = [
                other.line
                for other in file.corrections
                if (other.file, other.words) == (correction.file, correction.words)
            ]
            if matches:
                line_number = correction.line if correction.line in matches else matches[-1]
                self.files.remove_item(path, line_number)
                return
        if correction in self._inherited_file.corrections:
            raise InputError(
                f"{correction.file} is not in the inbox: edit that file, and pass it to "
                "`cwsflow retrain --corrections` again"
            )
        raise InputError(f"{correction.file} no longer has this correction")

    def _read_lines(self, path: Path) -> list[tuple[int, str]]:
        reading = self._reading
        sentences = read_corrections(path, reading.encoding, reading.corpus_format, reading.column)
        return [(line_number, " ".join(words)) for line_number, words in sentences]


def read_inherited_corrections(model: StoredModel) -> list[Correction]:
    """Return the corrections that `model` got from `retrain --corrections`."""
    store, corrections = model.get_parent_store(), []
    for corpus in read_recorded_corpora(model) or ():
        if (corpus.role, corpus.origin) == ("corrections", "argument"):
            names = filter(store.has_table, (shard.name for shard in corpus.shards))
            tables = map(store.read_table, names)
            lines = (
                words for table in tables for words in table_to_sentences(table).to_word_lists()
            )
            corrections += [Correction(corpus.name, *item) for item in enumerate(lines, 1)]
    return corrections


def _to_boundary_flags(words: Sequence[str]) -> bytes:
    return b"".join(b"\1".ljust(len(word), b"\0") for word in words)


def _split_at_flags(text: str, flags: bytes) -> list[str]:
    pairs = zip(text, flags, strict=True)
    return "".join(" " * flag + character for character, flag in pairs).split()
