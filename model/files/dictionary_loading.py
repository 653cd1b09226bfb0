"""Load the dictionary files that are passed to a command or a flow, from local paths or S3."""

from collections.abc import Callable, Sequence

from ..errors import FileError, InputError, Parameter, flatten_message
from .dictionary import Action, Entry, TaggedEntry, read_dictionary, read_tagged_dictionary
from .file_splits import FileSplit, to_file_split
from .paths import expand_paths

FileEntry = str | Entry | tuple[str, Action, str]


def read_dictionaries(
    patterns: Sequence[str] | None, encoding: str | None = None
) -> list[str | Entry]:
    """Return the entries of all files that match `patterns`, in order.

    Errors are attributed to the parameter `dictionary` or `dict_encoding`.
    """
    return _read_files(read_dictionary, patterns, encoding)


def read_tagged_dictionaries(
    patterns: Sequence[str] | None, encoding: str | None = None
) -> list[FileEntry]:
    """Like `read_dictionaries`, but an entry with a tag is a (word, action, tag) triple."""
    return [
        (word, action, tag) if tag else word if action == "keep" else Entry(word, action)
        for word, action, _, tag in read_complete_entries(patterns, encoding)
    ]


def read_complete_entries(
    patterns: Sequence[str] | None, encoding: str | None = None
) -> list[TaggedEntry]:
    """Like `read_dictionaries`, with the frequency and the tag of each entry."""
    return _read_files(read_tagged_dictionary, patterns, encoding)


def _read_files[Item](
    read_file: Callable[[FileSplit, str | None], list[Item]],
    patterns: Sequence[str] | None,
    encoding: str | None,
) -> list[Item]:
    try:
        paths = expand_paths(patterns or ())
        return [entry for path in paths for entry in read_file(to_file_split(path), encoding)]
    except InputError as error:
        error.parameter = "dict_encoding" if error.parameter == "encoding" else "dictionary"
        if isinstance(error, FileError):
            error.reason = tuple(
                Parameter("dict_encoding") if part == Parameter("encoding") else part
                for part in flatten_message(error.reason)
            )
        raise
