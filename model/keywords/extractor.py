"""Keywords of a text that is already segmented."""

from collections.abc import Iterable
from operator import index
from typing import Any, Literal

import numpy as np

from ..native.records import pin_record
from ..postprocessing.normalization import get_class_table, get_normalization_table
from ..text.packing import encode
from .candidates import compute_word_keys
from .key_table import KeyTable, build_key_table
from .ranking import KeywordTables, rank_words

Method = Literal["tfidf", "textrank"]
_ALLOW_ALL = np.empty(0, np.bool_)


class KeywordExtractor:
    """Ranks the words of a text. It is immutable, and can be shared among threads and pickled.

    Words and stop words are compared with case, width and script folded. A keyword is spelled as
    at its first occurrence.

    Args:
        idf: The result of `compute_idf`, `estimate_idf` or `read_idf_file`. TextRank ignores it.
        stop_words: The words that are never keywords.
    """

    def __init__(self, idf: KeyTable, stop_words: Iterable[str]) -> None:
        self.idf, self.stop_words = idf, frozenset(stop_words)
        stop_keys = compute_word_keys(list(self.stop_words))
        stop_table = build_key_table(stop_keys, np.ones(len(stop_keys)), 0)
        self._pinned_tables = pin_record(
            KeywordTables(get_normalization_table(), get_class_table(), *stop_table, *idf)
        )
        self._tables_address = self._pinned_tables.address

    def extract_keywords(
        self,
        text: str,
        spans: np.ndarray,
        top_k: int | None = 20,
        method: Method = "tfidf",
        is_allowed: np.ndarray | None = None,
    ) -> list[tuple[str, float]]:
        """Return (word, weight) pairs, best first. `rank_tokens` describes the arguments."""
        keywords = self.rank_tokens(text, spans, top_k, method, is_allowed)
        return [(text[start:end], weight) for _, start, end, weight in keywords]

    def rank_tokens(
        self,
        text: str,
        spans: np.ndarray,
        top_k: int | None = 20,
        method: Method = "tfidf",
        is_allowed: np.ndarray | None = None,
    ) -> list[tuple[int, int, int, float]]:
        """Return (index in `spans`, start, end, weight) for each keyword, best first.

        The span is the keyword's first allowed occurrence.

        Args:
            text: The text.
            spans: Its words, as `Segmenter.spans` returns them.
            top_k: The maximum number of keywords, or None for all.
            method: "tfidf" or "textrank".
            is_allowed: A bool for each span, as `filter_by_tag` returns. None allows all.
        """
        top_k = len(spans) if top_k is None else min(index(top_k), len(spans))
        if top_k < 0:
            raise ValueError(f"top_k must be None or at least 0, but it is {top_k}")
        if method != "tfidf" and method != "textrank":
            raise ValueError(f"method must be 'tfidf' or 'textrank', but it is {method!r}")
        if is_allowed is None:
            is_allowed = _ALLOW_ALL
        elif len(is_allowed) != len(spans):
            raise ValueError(f"is_allowed has {len(is_allowed)} items, expected {len(spans)}")
        return rank_words(
            self._tables_address, encode(text), spans, is_allowed, method == "textrank", top_k
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return KeywordExtractor, (self.idf, self.stop_words)
