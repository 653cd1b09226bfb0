"""Validation of the arguments of `Segmenter`'s methods."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, NoReturn, get_args

from ..errors import InputError
from ..files.dictionary import MAX_ENTRY_LENGTH, Action, Entry, TaggedEntry
from ..text.stop_words import STOP_WORDS
from .engine import SEARCH

SearchMode = bool | Literal["default", "search"]  # The strings are jieba's names for the modes.
# A word, a (word, action) pair, a (word, action, tag) triple, or a row of a dictionary file.
EntryArgument = str | Entry | tuple[str, Action, str] | TaggedEntry
DictionaryArgument = Iterable[EntryArgument] | str | PathLike[str]

_SEARCH_OPTIONS: dict[object, int] = {False: 0, True: SEARCH, "default": 0, "search": SEARCH}
_ACTIONS = get_args(Action)
_MAX_REPR_LENGTH = 40


def parse_search_mode(search: object) -> int:
    """Return the engine's option for a `SearchMode`."""
    try:
        return _SEARCH_OPTIONS[search]
    except (KeyError, TypeError):
        actual = repr(search)[:_MAX_REPR_LENGTH]
        raise ValueError(
            f"search must be True, False, 'default' or 'search', but is {actual}"
        ) from None


def raise_text_error(error: TypeError, text: object, batch_method: str = "cut_batch") -> NoReturn:
    """Replace the engine's `error` by one that describes `text`, unless `text` is a valid str."""
    if isinstance(text, str):
        raise error
    hint = f": for several texts, call {batch_method}" if isinstance(text, list | tuple) else ""
    raise TypeError(f"text must be a str, but is {_describe_value(text)}{hint}") from None


def to_text_tuple(texts: Iterable[str], single_method: str = "cut") -> tuple[str, ...]:
    """Convert `texts` without checking its items, which the engine does faster."""
    if isinstance(texts, str):
        raise TypeError(
            f"texts must be an iterable of str, but is a str: for one text, call {single_method}"
        )
    # Iterating over a DataFrame or a mapping would yield its column names.
    is_table = isinstance(texts, Mapping | bytes | bytearray) or hasattr(texts, "columns")
    if is_table or not (isinstance(texts, Iterable) or hasattr(texts, "__getitem__")):
        raise TypeError(f"texts must be an iterable of str, but is {_describe_value(texts)}")
    return tuple(texts)


def check_text_types(texts: Sequence[object]) -> None:
    """Raise a TypeError for the first item that is not a str."""
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            actual = _describe_value(text)
            raise TypeError(f"item {index} of texts must be a str, but is {actual}") from None


def parse_stop_words(stop_words: Iterable[str] | None) -> frozenset[str]:
    """None selects the default stop words."""
    if stop_words is None:
        return STOP_WORDS
    if isinstance(stop_words, (str, bytes)):
        actual = type(stop_words).__name__
        raise TypeError(f"stop_words must be a collection of words or None, but is a {actual}")
    return frozenset(stop_words)


def parse_entries(
    entries: Iterable[Any], default_action: Action, default_tag: str = ""
) -> tuple[dict[str, Action], dict[str, str]]:
    """Map each word to its action, and each word that has a tag to that tag.

    Both are in order of last occurrence. Blank words are dropped.
    """
    if hasattr(entries, "columns") or isinstance(entries, bytes):
        actual = type(entries).__name__
        raise TypeError(f"a dictionary must be an iterable of words or a path, not a {actual}")
    _check_tag(default_tag, "tag")
    actions: dict[str, Action] = {}
    tags: dict[str, str] = {}
    for index, entry in enumerate(entries):
        if isinstance(entry, str):
            word, action, tag = entry, default_action, default_tag
        elif isinstance(entry, TaggedEntry):
            word, action, _, tag = entry
        else:
            word, action, tag = _unpack_entry(entry, index, default_tag)
        word = " ".join(word.split())
        if len(word) > MAX_ENTRY_LENGTH:
            raise InputError(f"entry {index} is longer than {MAX_ENTRY_LENGTH} characters")
        actions.pop(word, None)
        actions[word] = action
        if tag and word and action != "split":
            tags.pop(word, None)
            tags[word] = tag
    actions.pop("", None)
    return actions, tags


def _unpack_entry(entry: Any, index: int, default_tag: str) -> tuple[str, Action, str]:
    is_sequence = isinstance(entry, (tuple, list)) and len(entry) in (2, 3)
    if not (is_sequence and isinstance(entry[0], str) and entry[1] in _ACTIONS):
        raise TypeError(
            f"entry {index} must be a str, a (word, action) pair or a (word, action, tag) triple, "
            f"but is {_describe_value(entry)}"
        )
    if len(entry) == 2:
        return entry[0], entry[1], default_tag
    _check_tag(entry[2], f"the tag of entry {index}")
    return entry[0], entry[1], entry[2] or default_tag


def _check_tag(tag: object, name: str) -> None:
    if not isinstance(tag, str):
        raise TypeError(f"{name} must be a str, but is {_describe_value(tag)}")
    if " " in tag or not tag.isprintable():
        raise InputError(f"{name} contains white space or a control character: {tag!r:.40}")


def _describe_value(value: object) -> str:
    if value is None:
        return "None"
    if isinstance(value, float):
        return f"the float {value}"
    if isinstance(value, bytes | bytearray):
        return f"bytes ({repr(value)[:_MAX_REPR_LENGTH]}): decode them first"
    if hasattr(value, "columns"):
        return f"a {type(value).__name__}: pass one column of it to cut_batch"
    return f"of type {type(value).__name__} ({' '.join(repr(value).split())[:_MAX_REPR_LENGTH]})"
