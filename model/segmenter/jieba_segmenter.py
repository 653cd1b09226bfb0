"""jieba itself behind the methods of `Segmenter`, to label text with it or to compare with it."""

import warnings
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise

import numpy as np

from ..files.dictionary import TaggedEntry

JIEBA_REFERENCE = "jieba"  # the name of jieba where a command takes a model reference


class JiebaSegmenter:
    """Returns the words of jieba's default mode, without its tokens of white space.

    `entries` apply as in `jieba.load_userdict`, except that an entry with the frequency 1, which
    is also the value for a missing frequency, gets the frequency that jieba suggests for it.
    """

    version = JIEBA_REFERENCE

    def __init__(self, entries: Iterable[TaggedEntry] = ()) -> None:
        with warnings.catch_warnings(action="ignore"):  # jieba has invalid escape sequences
            import jieba

        # `initialize` would log to stderr, and load a cache from the shared temporary directory.
        self._tokenizer = tokenizer = jieba.Tokenizer()
        tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
        tokenizer.initialized = True
        # `del_word` would record these in a global variable, which all tokenizers share.
        self._split_parts: dict[str, list[str]] = {}
        for text, action, frequency, _ in entries:
            if action == "split":
                word = text.replace(" ", "")
                tokenizer.FREQ[word] = 0
                self._split_parts[word] = text.split() if " " in text else list(word)
            else:
                self._split_parts.pop(text, None)
                tokenizer.add_word(text, int(frequency) if frequency > 1 else None)

    def spans(self, text: str, search: bool = False) -> np.ndarray:
        """Return the start and the end of each word, as int32 [word_count, 2]."""
        return np.array(list(self._iterate_spans(text, search)), np.int32).reshape(-1, 2)

    def cut(self, text: str, search: bool = False) -> list[str]:
        return [text[start:end] for start, end in self._iterate_spans(text, search)]

    def cut_batch(self, texts: Iterable[str], search: bool = False) -> list[list[str]]:
        return [self.cut(text, search) for text in texts]

    def list_words(self) -> list[str]:
        """Return the words of jieba's dictionary and of the entries, most frequent first."""
        frequencies = self._tokenizer.FREQ
        return sorted(filter(frequencies.get, frequencies), key=frequencies.get, reverse=True)

    def _iterate_spans(self, text: str, search: bool) -> Iterator[tuple[int, int]]:
        for word, start, end in self._tokenizer.tokenize(text, "search" if search else "default"):
            if parts := self._split_parts.get(word):
                yield from pairwise(accumulate(map(len, parts), initial=start))
            elif not word.isspace():
                yield start, end
