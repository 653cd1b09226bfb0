"""jieba's API for keywords.

Examples:
    >>> from cwsflow.jieba import analyse
    >>> analyse.extract_tags("今天下雨，明天下雨", topK=1)
    ['下雨']
"""

import os
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..model.errors import InputError
from ..model.files.decoding import read_lines
from ..model.keywords import extractor
from ..model.keywords.idf import read_idf_file
from ..model.keywords.key_table import KeyTable
from ..model.tagging.spans import filter_by_tag
from ..model.text import stop_words
from . import posseg
from .tokenizer import decode_text, dt

__all__ = [
    *("TFIDF", "TextRank", "default_textrank", "default_tfidf", "extract_tags"),
    *("set_idf_path", "set_stop_words", "textrank", "tfidf"),
]

with suppress(ImportError):  # As in jieba, this name exists only if Whoosh is installed.
    from .whoosh_analyzer import ChineseAnalyzer as ChineseAnalyzer

_TEXTRANK_TAGS = ("ns", "n", "vn", "v")
_TEXTRANK_WINDOW_LENGTH = 5


class KeywordExtractor:
    """The members that `TFIDF` and `TextRank` share.

    Attributes:
        stop_words: The set of words that are never keywords. It may be changed or replaced.
        tokenizer: The tokenizer for calls without `allowPOS`.
        postokenizer: The tokenizer for calls with `allowPOS`.
    """

    STOP_WORDS = set(stop_words.STOP_WORDS)  # noqa: RUF012
    _idf: KeyTable | None = None  # None selects the model's
    _extractor: extractor.KeywordExtractor | None = None

    def __init__(self) -> None:
        self.stop_words = set(self.STOP_WORDS)
        self.tokenizer: Any = dt
        self.postokenizer = posseg.dt

    def set_stop_words(self, stop_words_path: str | os.PathLike[str]) -> None:
        """Add the words of a file, one on each line, to `stop_words`."""
        lines = read_lines(Path(stop_words_path).expanduser())
        self.stop_words.update([word for _, line in lines if (word := line.strip())])

    def _rank_words(
        self,
        text: str,
        method: extractor.Method,
        top_k: int | None,
        is_allowed: Callable[[posseg.pair], bool] | None,
        with_weight: bool,
        with_flag: bool,
    ) -> list[Any]:
        segmenter = (self.postokenizer if is_allowed else self.tokenizer).get_segmenter()
        allowed_mask: np.ndarray | None
        if is_allowed:
            spans, pairs = self.postokenizer.tag_text(text)
            allowed_mask = np.fromiter(map(is_allowed, pairs), np.bool_, len(pairs))
        else:
            spans, pairs, allowed_mask = segmenter.spans(text), [], None
        ranked_tokens = self._get_extractor(self._idf or segmenter.idf).rank_tokens(
            text, spans, top_k if top_k and top_k > 0 else None, method, allowed_mask
        )
        keywords = [
            (pairs[index] if with_flag and pairs else text[start:end], weight)
            for index, start, end, weight in ranked_tokens[: top_k or None]
        ]
        return keywords if with_weight else [keyword for keyword, _ in keywords]

    def _get_extractor(self, idf: KeyTable) -> extractor.KeywordExtractor:
        cached = self._extractor
        if cached is None or cached.idf is not idf or cached.stop_words != self.stop_words:
            self._extractor = cached = extractor.KeywordExtractor(idf, self.stop_words)
        return cached

    def _has_pku_tags(self) -> bool:
        """Return whether nouns and verbs have the tags of the PKU corpus, which jieba uses."""
        return {"n", "v"} <= set(self.postokenizer.get_segmenter().tag_names)

    def _parse_tags(self, allowed_tags: Collection[str]) -> frozenset[str]:
        """Reject tags from another tag set, which would silently give no keywords."""
        tags = frozenset([allowed_tags] if isinstance(allowed_tags, str) else allowed_tags)
        if not self._has_pku_tags() and tags != {posseg.ENGLISH_TAG}:
            _, tag_ids, tag_names = self.postokenizer.get_segmenter().tag_spans("")
            filter_by_tag(tag_ids, tag_names, tags)
        return tags


class TFIDF(KeywordExtractor):
    """Ranks words by their frequency in the text times their inverse document frequency (IDF).

    Args:
        idf_path: A file for `set_idf_path`. By default the IDF is that of the model's corpora.
    """

    def __init__(self, idf_path: str | os.PathLike[str] | None = None) -> None:
        super().__init__()
        if idf_path:
            self.set_idf_path(idf_path)

    def set_idf_path(self, idf_path: str | os.PathLike[str]) -> None:
        """Use a file with a word and its IDF on each line. Other words get the median IDF."""
        self._idf = read_idf_file(Path(idf_path).expanduser())

    def extract_tags(
        self,
        sentence: str | bytes,
        topK: int | None = 20,
        withWeight: bool = False,
        allowPOS: Collection[str] = (),
        withFlag: bool = False,
    ) -> list[Any]:
        """Return the keywords of a text, best first.

        Args:
            sentence: The text.
            topK: The maximum number of keywords. `None` and 0 select all of them.
            withWeight: Whether to return `(keyword, weight)` tuples.
            allowPOS: The tags that a keyword may have. If it is empty, any tag is allowed.
            withFlag: Whether each keyword is a `posseg.pair`. It has no effect without `allowPOS`.

        Raises:
            InputError: If `allowPOS` is given, and the model has no tagger or another tag set.
        """
        tags = self._parse_tags(allowPOS) if allowPOS else frozenset()
        is_allowed = (lambda item: item.flag in tags) if tags else None
        text = decode_text(sentence)
        return self._rank_words(text, "tfidf", topK, is_allowed, withWeight, withFlag)


class TextRank(KeywordExtractor):
    """Ranks words by their PageRank in the graph of words that occur near each other."""

    def __init__(self) -> None:
        super().__init__()
        self.tokenizer = self.postokenizer
        self.pos_filt = frozenset(_TEXTRANK_TAGS)  # the last call's `allowPOS`, for `pairfilter`
        self.span = _TEXTRANK_WINDOW_LENGTH

    def pairfilter(self, wp: posseg.pair) -> bool:
        """Return whether a word with an allowed tag is a candidate. Subclasses override this."""
        return True

    def textrank(
        self,
        sentence: str | bytes,
        topK: int | None = 20,
        withWeight: bool = False,
        allowPOS: Collection[str] = _TEXTRANK_TAGS,
        withFlag: bool = False,
    ) -> list[Any]:
        """Return the keywords of a text, best first. See `TFIDF.extract_tags` for the arguments.

        The default `allowPOS` selects nouns and verbs in the PKU tag set. It is skipped if the
        model has no tagger or another tag set.
        """
        if self.span != _TEXTRANK_WINDOW_LENGTH:
            raise InputError(f"span must be {_TEXTRANK_WINDOW_LENGTH}, but is {self.span}")
        is_allowed: Callable[[posseg.pair], bool] | None = None
        if allowPOS is _TEXTRANK_TAGS and not self._has_pku_tags():
            is_allowed = self.pairfilter if withFlag else None
        elif allowPOS:
            self.pos_filt = tags = self._parse_tags(allowPOS)
            is_allowed = lambda item: item.flag in tags and self.pairfilter(item)  # noqa: E731
        text = decode_text(sentence)
        return self._rank_words(text, "textrank", topK, is_allowed, withWeight, withFlag)

    extract_tags = textrank


default_tfidf, default_textrank = TFIDF(), TextRank()

extract_tags = tfidf = default_tfidf.extract_tags
set_idf_path = default_tfidf.set_idf_path
textrank = default_textrank.textrank


def set_stop_words(stop_words_path: str | os.PathLike[str]) -> None:
    """Add the words of a file to the stop words of `extract_tags` and `textrank`."""
    for keyword_extractor in (default_tfidf, default_textrank):
        keyword_extractor.set_stop_words(stop_words_path)
