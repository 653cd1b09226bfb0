"""An implementation of jieba's `Tokenizer`, with the same method signatures."""

import io
import os
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from copy import copy
from pathlib import Path
from threading import Lock
from typing import Any, BinaryIO

from ..model.files.dictionary import (
    Action,
    parse_tagged_dictionary,
    read_tagged_dictionary,
)
from ..model.files.dictionary_lines import FORCE_TAG
from ..model.segmenter.arguments import parse_entries
from ..model.segmenter.segmenter import Segmenter
from .frequencies import estimate_frequencies
from .loading import load_segmenter
from .modes import (
    Span,
    find_full_mode_spans,
    find_spans,
    find_spans_without_hmm,
    insert_whitespace_spans,
)
from .workers import SegmenterTemplate, register_worker_state

# jieba has this file beside its code, and programs build its path. Here the path means "no file".
DEFAULT_DICT_NAME = "dict.txt"
_DEFAULT_DICT_PATH = Path(__file__).with_name(DEFAULT_DICT_NAME).resolve()

_lock = Lock()
_selected_template: SegmenterTemplate | None = None

_DictionaryPath = str | os.PathLike[str]
# The model that was passed to `use`, and the default tokenizer's model, entries and dictionary.
_ModuleState = tuple[SegmenterTemplate | None, SegmenterTemplate | None, list[Any], str | None]


def use(model: str | os.PathLike[str] | Segmenter, **options: Any) -> None:
    """Select the model for the module-level functions, and for tokenizers that have not loaded one.

    Words that were already added with `add_word` or `load_userdict` are kept.

    Args:
        model: A segmenter, a model name, `"name:version"`, an MLflow URI, or the path of a bundle
            directory. In a packaged model, it must be a segmenter.
        **options: The other arguments of `cwsflow.load`, such as `dictionary` or `workspace`.

    Raises:
        InputError: If the model cannot be loaded. The previous model then stays selected.
    """
    if isinstance(model, Segmenter) and options:
        raise TypeError(f"{', '.join(options)} cannot be given with a segmenter that is loaded")
    segmenter = copy(model) if isinstance(model, Segmenter) else load_segmenter(model, **options)
    template = SegmenterTemplate(segmenter)
    _set_module_state((template, template, dt._entries, dt.dictionary))


def _get_module_state() -> _ModuleState:
    return _selected_template, dt._template, dt._entries, dt.dictionary


def _set_module_state(state: _ModuleState) -> None:
    global _selected_template
    with _lock:
        _selected_template, dt._template, entries, dt.dictionary = state
        dt._reset_entries(entries)


class Tokenizer:
    """A tokenizer with jieba's methods and its own set of added words.

    The model is loaded on first use. Text may be `str` or `bytes`. Bytes are decoded as UTF-8, or
    as GB18030 if they are not valid UTF-8.

    Args:
        dictionary: The path of a main dictionary, as in `set_dictionary`.

    Attributes:
        dictionary: The absolute path of the main dictionary, or `None`.
    """

    # jieba's settings for its cache file, which programs set and read. They have no effect.
    tmp_dir: str | None = None
    cache_file: str | None = None

    _entries: list[Any]  # in a form that `Segmenter.add_words` takes
    _applied_entry_count: int
    _segmenter: Segmenter | None
    # These are derived from the segmenter on first use.
    _frequencies: Mapping[str, int] | None
    _tagged_words: set[str] | None

    def __init__(self, dictionary: _DictionaryPath | None = None) -> None:
        self._template: SegmenterTemplate | None = None  # the model without added words
        self.dictionary: str | None = None
        self._reset_entries([])
        if dictionary:
            self.set_dictionary(dictionary)

    def __getstate__(self) -> dict[str, Any]:
        # The pickle contains the model, so a later change of champion does not affect it.
        segmenter = self.get_segmenter()
        # These keys are stored in users' pickles.
        return {
            "_loaded": segmenter,
            "_entries": self._entries,
            "_applied": self._applied_entry_count,
            "dictionary": self.dictionary,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._template, self.dictionary = None, state.get("dictionary")
        self._reset_entries(state["_entries"])
        self._segmenter, self._applied_entry_count = state["_loaded"], state["_applied"]

    @property
    def initialized(self) -> bool:
        """Whether the model is loaded."""
        return self._segmenter is not None

    @property
    def FREQ(self) -> Mapping[str, int]:
        """A read-only mapping with an estimated frequency for each training word and entry."""
        segmenter = self.get_segmenter()
        if (frequencies := self._frequencies) is None:
            self._frequencies = frequencies = estimate_frequencies(segmenter)
        return frequencies

    @property
    def total(self) -> int:
        """The sum of the frequencies in `FREQ`."""
        return sum(self.FREQ.values())

    def initialize(self, dictionary: _DictionaryPath | None = None) -> None:
        """Load the model and its kernels now, so that no later call waits for them.

        Args:
            dictionary: A path for `set_dictionary`. The current main dictionary is not read again.
        """
        if dictionary and _resolve_dictionary_path(dictionary) != self.dictionary:
            self.set_dictionary(dictionary)
        self.get_segmenter().warm()

    def check_initialized(self) -> None:
        """Load the model, unless it is loaded."""
        self.get_segmenter()

    def set_dictionary(self, dictionary_path: _DictionaryPath) -> None:
        """Replace all added words with those of a main dictionary in jieba's format.

        The model still decides about all other words. Single characters are skipped, because a
        main dictionary lists them only for their frequencies.

        Args:
            dictionary_path: The path of the file.

        Raises:
            InputError: If the file cannot be read, or if a line is invalid.
        """
        path = _resolve_dictionary_path(dictionary_path)
        entries = read_tagged_dictionary(Path(path)) if path else []
        with _lock:
            self.dictionary = path
            self._reset_entries([entry for entry in entries if len(entry.word) > 1])

    def get_dict_file(self) -> BinaryIO:
        """Open the main dictionary. Without one, the file has a line for each item of `FREQ`."""
        if self.dictionary:
            return Path(self.dictionary).open("rb")
        return io.BytesIO(
            "".join(f"{word} {count}\n" for word, count in self.FREQ.items()).encode()
        )

    def get_DAG(self, sentence: str) -> dict[int, list[int]]:
        """Map each index of a text to the last indices of the known words that start there.

        An index at which no known word starts is mapped to itself.
        """
        last_indices: list[list[int]] = [[] for _ in sentence]
        for start, end in self.get_segmenter().known_spans(sentence).tolist():
            last_indices[start].append(end - 1)
        return {start: indices or [start] for start, indices in enumerate(last_indices)}

    def cut(
        self,
        sentence: str | bytes,
        cut_all: bool = False,
        HMM: bool = True,
        use_paddle: bool = False,
    ) -> Iterator[str]:
        """Split a text into words, and yield them.

        Args:
            sentence: The text to segment.
            cut_all: Whether to use full mode, which also returns every known word in the text.
            HMM: If false, a word that is not in the training text, the word list or the
                dictionary is split into known words. It has no effect in full mode.
            use_paddle: It is ignored, as in jieba when Paddle is not installed.

        Yields:
            The words in order. As in jieba, each white-space character is also a token.
        """
        yield from self.lcut(sentence, cut_all, HMM)

    def lcut(
        self,
        sentence: str | bytes,
        cut_all: bool = False,
        HMM: bool = True,
        use_paddle: bool = False,
    ) -> list[str]:
        """Split a text into words, and return them as a list.

        Args:
            sentence: The text to segment.
            cut_all: Whether to use full mode, which also returns every known word in the text.
            HMM: If false, a word that is not in the training text, the word list or the
                dictionary is split into known words. It has no effect in full mode.
            use_paddle: It is ignored, as in jieba when Paddle is not installed.

        Returns:
            The words in order. As in jieba, each white-space character is also a token.
        """
        text = decode_text(sentence)
        if cut_all:
            return [
                text[start:end] for start, end in find_full_mode_spans(self.get_segmenter(), text)
            ]
        return self._find_words(text, False, HMM)

    def cut_for_search(self, sentence: str | bytes, HMM: bool = True) -> Iterator[str]:
        """Split a text into words for a search index, and yield them.

        Args:
            sentence: The text to segment.
            HMM: If false, unknown words are split into known words, as in `cut`.

        Yields:
            The words in order, with the additional words of search mode.
        """
        yield from self.lcut_for_search(sentence, HMM)

    def lcut_for_search(self, sentence: str | bytes, HMM: bool = True) -> list[str]:
        """Split a text into words for a search index, and return them as a list.

        Args:
            sentence: The text to segment.
            HMM: If false, unknown words are split into known words, as in `cut`.

        Returns:
            The words in order, with the additional words of search mode.
        """
        return self._find_words(decode_text(sentence), True, HMM)

    def tokenize(
        self, unicode_sentence: str, mode: str = "default", HMM: bool = True
    ) -> Iterator[tuple[str, int, int]]:
        """Split a text into words with their offsets.

        Args:
            unicode_sentence: The text to segment. It must be a `str`.
            mode: `"default"` gives the words of `cut`. Any other value, such as `"search"`, gives
                those of `cut_for_search`.
            HMM: If false, unknown words are split into known words, as in `cut`.

        Yields:
            A `(word, start, end)` tuple for each word. The offsets count characters.

        Raises:
            ValueError: If `unicode_sentence` is not a `str`.
        """
        if not isinstance(unicode_sentence, str):
            raise ValueError("unicode_sentence must be a str, because the offsets count characters")
        for start, end in self._find_spans(unicode_sentence, mode != "default", HMM):
            yield unicode_sentence[start:end], start, end

    def add_word(
        self, word: str | bytes, freq: int | str | None = None, tag: str | None = None
    ) -> None:
        """Add a word to this tokenizer's dictionary.

        Args:
            word: The word to keep as one token.
            freq: With 0, the word is split instead. All other values are equivalent to `None`.
            tag: With `"force"`, the entry applies even where it is implausible in its context.
                Any other value is the word's part-of-speech tag in `posseg`.

        Raises:
            InputError: If `word` has more than 200 characters, or `tag` contains white space.
        """
        is_forced, is_split = tag == FORCE_TAG, freq is not None and not int(freq)
        action: Action = "split" if is_split else "force" if is_forced else "keep"
        entry = decode_text(word), action, "" if is_forced else tag or ""
        parse_entries([entry], action)  # An invalid entry must fail now, and not in a later call.
        self._entries.append(entry)

    def del_word(self, word: str | bytes) -> None:
        """Prevent a word from being returned as one token. This is `add_word(word, 0)`.

        Args:
            word: The word to split.
        """
        self.add_word(word, 0)

    def suggest_freq(self, segment: str | Iterable[str | bytes], tune: bool = False) -> int:
        """Return the frequency with which `add_word` joins or splits a word.

        Args:
            segment: A word to keep as one token, or the parts into which to split a word.
            tune: Whether to also add the entry to the dictionary.

        Returns:
            1 for a single word, or 0 for several parts.
        """
        parts = [segment] if isinstance(segment, str) else list(map(decode_text, segment))
        frequency = int(len(parts) == 1)
        if tune:
            self.add_word(" ".join(parts), frequency)
        return frequency

    def load_userdict(self, f: str | os.PathLike[str] | Iterable[str | bytes]) -> None:
        """Add the entries of a dictionary in jieba's format.

        Args:
            f: A path, an open file, or any other iterable of lines.

        Raises:
            InputError: If the file cannot be read, or if a line is invalid.
        """
        if isinstance(f, str | os.PathLike):
            if _resolve_dictionary_path(f):
                self._entries += read_tagged_dictionary(Path(f).expanduser())
        else:
            lines = (decode_text(line).lstrip("\ufeff").rstrip("\r\n") for line in f)
            source_name = str(getattr(f, "name", "the dictionary"))
            self._entries += parse_tagged_dictionary(lines, source_name)

    def _find_words(self, text: str, search: bool, use_hmm: bool) -> list[str]:
        if use_hmm and text.split(maxsplit=1) == [text]:
            return self.get_segmenter().cut(text, search)
        return [text[start:end] for start, end in self._find_spans(text, search, use_hmm)]

    def _find_spans(self, text: str, search: bool, use_hmm: bool) -> list[Span]:
        span_finder = find_spans if use_hmm else find_spans_without_hmm
        return insert_whitespace_spans(text, span_finder(self.get_segmenter(), text, search))

    def _reset_entries(self, entries: list[Any]) -> None:
        self._entries, self._applied_entry_count = entries, 0
        self._segmenter = self._frequencies = self._tagged_words = None

    def get_segmenter(self) -> Segmenter:
        """Return the segmenter that this tokenizer uses, with all added words. jieba has none."""
        # Entries are applied here in one batch, so that calling `add_word` in a loop is cheap.
        if (segmenter := self._segmenter) is None or self._applied_entry_count < len(self._entries):
            with _lock:
                if self._segmenter is None:
                    self._template = (
                        self._template or _selected_template or SegmenterTemplate(load_segmenter())
                    )
                    self._segmenter = self._template.create_segmenter()
                segmenter = self._segmenter
                if pending_entries := self._entries[self._applied_entry_count :]:
                    segmenter.add_words(pending_entries)
                    self._frequencies = None
                    if self._tagged_words is not None:
                        self._tagged_words |= _select_tagged_words(pending_entries)
                self._applied_entry_count += len(pending_entries)
        return segmenter

    def get_tagged_words(self) -> Collection[str]:
        """Return the entries that have a part-of-speech tag, in half width and lower case."""
        segmenter = self.get_segmenter()
        with _lock:
            if self._tagged_words is None:
                self._tagged_words = _select_tagged_words(segmenter.tagged_entries)
            return self._tagged_words


def _select_tagged_words(entries: Iterable[Any]) -> set[str]:
    return {unicodedata.normalize("NFKC", word).lower() for word, *_, tag in entries if tag}


def decode_text(text: str | bytes) -> str:
    """Decode bytes as UTF-8, or else as GB18030."""
    if isinstance(text, str):
        return text
    try:
        return str(text, "utf-8")
    except UnicodeDecodeError:
        return str(text, "gb18030", "replace")


def _resolve_dictionary_path(path: _DictionaryPath) -> str | None:
    resolved_path = Path(path).expanduser().resolve()
    return None if resolved_path == _DEFAULT_DICT_PATH else str(resolved_path)


dt = Tokenizer()
register_worker_state(__name__, _get_module_state, _set_module_state)
