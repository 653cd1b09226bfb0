"""jieba's API for part-of-speech tags.

Examples:
    >>> from cwsflow.jieba import posseg
    >>> posseg.lcut("今天下雨。")
    [pair('今天', 't'), pair('下雨', 'v'), pair('。', 'x')]
"""

from bisect import bisect_right
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import tokenizer as tokenizer_module
from .modes import find_spans_without_hmm, insert_whitespace_spans
from .tokenizer import Tokenizer, decode_text

__all__ = ["POSTokenizer", "cut", "dt", "initialize", "lcut", "pair"]

# jieba's own tags, which programs test for. Tag sets have other names for these, or none.
NON_WORD_TAG, ENGLISH_TAG = "x", "eng"


@dataclass(order=True, repr=False, unsafe_hash=True)
class pair:
    """A word and its tag, which is named `flag`. It unpacks as `word, flag`."""

    word: str
    flag: str

    def __iter__(self) -> Iterator[str]:
        return iter((self.word, self.flag))

    def __repr__(self) -> str:
        return f"pair({self.word!r}, {self.flag!r})"

    def __str__(self) -> str:
        return f"{self.word}/{self.flag}"

    def encode(self, encoding: str) -> bytes:
        return str(self).encode(encoding)


class POSTokenizer:
    """Tags the words of a `Tokenizer`, and forwards all other attributes to it.

    The tags are those of the model's training text, with two exceptions that follow jieba:
    punctuation and white space have `"x"`, and a word in ASCII letters has `"eng"`. The tag of a
    dictionary entry overrides all of these.

    Args:
        tokenizer: The tokenizer whose model and dictionary to use. The default is a new one.
    """

    def __init__(self, tokenizer: Tokenizer | None = None) -> None:
        self.tokenizer = tokenizer or Tokenizer()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # pickle looks up special methods before `tokenizer` is set
            raise AttributeError(name)
        return getattr(self.tokenizer, name)

    def cut(self, sentence: str | bytes, HMM: bool = True) -> Iterator[pair]:
        """Yield the items of `lcut`."""
        yield from self.lcut(sentence, HMM)

    def lcut(self, sentence: str | bytes, HMM: bool = True) -> list[pair]:
        """Split a text into words, and tag each of them.

        Args:
            sentence: The text to tag.
            HMM: If false, unknown words are split, and each part has the tag of its word.

        Returns:
            A pair for each token of `Tokenizer.lcut`.

        Raises:
            MissingTaggerError: If the model has no tagger.
        """
        text = decode_text(sentence)
        word_spans, pairs = self.tag_text(text)
        if HMM and text.split(maxsplit=1) == [text]:
            return pairs
        spans = (
            list(map(tuple, word_spans.tolist()))
            if HMM
            else find_spans_without_hmm(self.tokenizer.get_segmenter(), text, False)
        )
        word_starts = word_spans[:, 0].tolist()
        return [
            pair(word, NON_WORD_TAG)
            if (word := text[start:end]).isspace()
            else pair(word, pairs[bisect_right(word_starts, start) - 1].flag)
            for start, end in insert_whitespace_spans(text, spans)
        ]

    def tag_text(self, text: str) -> tuple[np.ndarray, list[pair]]:
        """Return the span and the pair of each word, without white space."""
        spans, tag_ids, tag_names = self.tokenizer.get_segmenter().tag_spans(text)
        tagged_words = self.tokenizer.get_tagged_words()
        pairs = []
        for (start, end), tag_id in zip(spans.tolist(), tag_ids.tolist(), strict=True):
            word, tag = text[start:end], tag_names[tag_id]
            if word.isascii() or not word.isalnum():
                tag = _convert_tag(word, tag, tagged_words)
            pairs.append(pair(word, tag))
        return spans, pairs


def _convert_tag(word: str, tag: str, tagged_words: Collection[str]) -> str:
    if word.lower() in tagged_words:
        return tag
    if not any(map(str.isalnum, word)):
        return NON_WORD_TAG
    return ENGLISH_TAG if word.isascii() and any(map(str.isalpha, word)) else tag


dt = POSTokenizer(tokenizer_module.dt)
initialize = dt.initialize


def cut(sentence: str | bytes, HMM: bool = True, use_paddle: bool = False) -> Iterator[pair]:
    """Yield the items of `lcut`."""
    yield from dt.lcut(sentence, HMM)


def lcut(sentence: str | bytes, HMM: bool = True, use_paddle: bool = False) -> list[pair]:
    """Call `POSTokenizer.lcut` with the module's model and dictionary. `use_paddle` is ignored."""
    return dt.lcut(sentence, HMM)
