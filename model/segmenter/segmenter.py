"""The public segmenter. Pickles store this module's path, so it must not change."""

import pickle
from collections.abc import Collection, Iterable
from copy import copy
from multiprocessing.reduction import ForkingPickler
from typing import TYPE_CHECKING, Any

import numpy as np

from ..native.records import PinnedRecord
from ..tagging.spans import TaggedSpans, filter_by_tag
from ..writers.batch import segment_lines
from .analysis import build_terms
from .arguments import (
    SearchMode,
    check_text_types,
    parse_search_mode,
    parse_stop_words,
    raise_text_error,
    to_text_tuple,
)
from .base import SegmenterBase
from .dictionary_state import DictionaryState
from .engine import BATCH, SEARCH, SPANS, TOKENS, WORDS
from .known_words import find_known_spans
from .model_protocol import Model
from .objects import TaggedToken, Term, Token
from .pickling import reduce_by_reference

if TYPE_CHECKING:
    import pyarrow as pa

    from ..keywords.extractor import Method

__all__ = ["Model", "Segmenter", "TaggedToken", "Term", "Token"]


class Segmenter(SegmenterBase):
    """Splits Chinese text into words with a model, the built-in rules and a dictionary.

    Create one with `cwsflow.load`, or with the `load` function of a packaged model. A segmenter
    can be shared among threads and pickled for other processes. `copy.copy(segmenter)` shares the
    model and has an independent dictionary.

    Args:
        model: The model that predicts word boundaries.
        dictionary: Entries as in `add_words`, or the path of a dictionary file. They extend and
            override `bundled_entries`.
        version: The name of the model's version.
        bundled_entries: The dictionary that is stored in the model's bundle.
        resources: The tagger and the document frequencies of the model's bundle.

    Attributes:
        version: The registered version, such as `"fast:3"`, or `None` for a bundle directory.

    Examples:
        >>> segmenter = cwsflow.load("fast")
        >>> segmenter.cut("武汉市长江大桥")
        ['武汉市', '长江', '大桥']
    """

    def cut(self, text: str, search: SearchMode = False) -> list[str]:
        """Split a text into words.

        Args:
            text: A text of any length. It may contain several lines.
            search: Whether to use search mode, as in `tokenize`.

        Returns:
            The words in order, without the white space between them.

        Raises:
            TypeError: If `text` is not a `str`.
            ValueError: If `search` is invalid.

        Examples:
            >>> segmenter.cut("武汉市长江大桥")
            ['武汉市', '长江', '大桥']
            >>> segmenter.cut("武汉市", search=True)
            ['武汉', '武汉市']
        """
        # Calling `parse_search_mode` for a bool would add 5% to the time of a short query.
        mode = WORDS if search is False else SEARCH if search is True else parse_search_mode(search)
        try:
            return self._engine(self._tables or self._refresh_tables(), text, mode)
        except TypeError as error:
            raise_text_error(error, text)

    def tokenize(self, text: str, search: SearchMode = False) -> list[Token]:
        """Split a text into words with their offsets.

        Args:
            text: A text of any length. It may contain several lines.
            search: If true, the result also has the known words inside each word, known words that
                the model has split, and place names without their suffix. jieba's `"default"` and
                `"search"` mean `False` and `True`.

        Returns:
            A `Token` for each word, such that `text[token.start:token.end] == token.word`.

        Raises:
            TypeError: If `text` is not a `str`.
            ValueError: If `search` has any other value.

        Examples:
            >>> segmenter.tokenize("北京 大学")
            [Token(word='北京', start=0, end=2), Token(word='大学', start=3, end=5)]
            >>> [token.word for token in segmenter.tokenize("武汉市", search=True)]
            ['武汉', '武汉市']
        """
        option = 0 if search is False else SEARCH if search is True else parse_search_mode(search)
        try:
            return self._engine(self._tables or self._refresh_tables(), text, TOKENS | option)
        except TypeError as error:
            raise_text_error(error, text)

    def cut_batch(self, texts: Iterable[str], search: SearchMode = False) -> list[list[str]]:
        """Split many texts into words. This is faster than calling `cut` in a loop.

        Args:
            texts: A list, a generator, a pandas column or any other iterable of `str`.
            search: Whether to use search mode, as in `tokenize`.

        Returns:
            A list of words for each text. A text has the same words alone and in a batch.

        Raises:
            TypeError: If `texts` is a single `str` or a table, or if an item is not a `str`.
            ValueError: If `search` is invalid.

        Examples:
            >>> segmenter.cut_batch(["今天下雨", "长江大桥"])
            [['今天', '下雨'], ['长江', '大桥']]
        """
        return self._segment_batch(to_text_tuple(texts), WORDS | parse_search_mode(search))

    def tokenize_batch(self, texts: Iterable[str], search: SearchMode = False) -> list[list[Token]]:
        """Split many texts into words with offsets. This is faster than `tokenize` in a loop.

        Args:
            texts: A list, a generator, a pandas column or any other iterable of `str`.
            search: Whether to use search mode, as in `tokenize`.

        Returns:
            A list of tokens for each text. Offsets are relative to the start of that text.

        Raises:
            TypeError: If `texts` is a single `str` or a table, or if an item is not a `str`.
            ValueError: If `search` is invalid.

        Examples:
            >>> segmenter.tokenize_batch(["今天", "明天"])
            [[Token(word='今天', start=0, end=2)], [Token(word='明天', start=0, end=2)]]
        """
        return self._segment_batch(to_text_tuple(texts), TOKENS | parse_search_mode(search))

    def cut_arrow(self, array: Any, search: SearchMode = False) -> "pa.ListArray":
        """Split a column of texts into words, without creating an object for each word.

        This method requires pyarrow, which a packaged model does not install.

        Args:
            array: An Arrow array, or a Polars or pandas `Series`, of strings or categories.
            search: Whether to use search mode, as in `tokenize`.

        Returns:
            An Arrow array of the type `list<string>`, with the words of each row. A null row stays
            null. If the result exceeds 2 GB, it is a `ChunkedArray`.

        Raises:
            TypeError: If `array` is a table, or has a value that is neither a string nor null.
            ValueError: If `search` is invalid.

        Examples:
            >>> import pyarrow as pa
            >>> segmenter.cut_arrow(pa.array(["今天下雨", None, ""])).to_pylist()
            [['今天', '下雨'], None, []]
        """
        from ..writers.columns import segment_column

        return segment_column(self, array, bool(parse_search_mode(search)))

    def spans(self, text: str, search: SearchMode = False) -> np.ndarray:
        """Return the offsets that `tokenize` would, without creating an object for each word.

        Args:
            text: A text of any length. It may contain several lines.
            search: Whether to use search mode, as in `tokenize`.

        Returns:
            An int32 array of shape `(token_count, 2)`. Each row is a token's start and end.

        Raises:
            TypeError: If `text` is not a `str`.
            ValueError: If `search` is invalid.

        Examples:
            >>> segmenter.spans("武汉市长江大桥").tolist()
            [[0, 3], [3, 5], [5, 7]]
        """
        options = SPANS | parse_search_mode(search)
        try:
            span_bytes = self._engine(self._tables or self._refresh_tables(), text, options)
        except TypeError as error:
            raise_text_error(error, text)
        return np.frombuffer(span_bytes, np.int32).reshape(-1, 2)

    def tag_words(self, text: str) -> list[TaggedToken]:
        """Split a text into words, and assign a part-of-speech tag to each.

        Args:
            text: A text of any length. It may contain several lines.

        Returns:
            The tokens of `tokenize` with their tags, in the tag set of the training corpus. The
            tag of a dictionary entry overrides the prediction.

        Raises:
            TypeError: If `text` is not a `str`.
            MissingTaggerError: If the model has no tagger.

        Examples:
            >>> [(token.word, token.tag) for token in segmenter.tag_words("今天下雨")]
            [('今天', 't'), ('下雨', 'v')]
        """
        tables, _ = self._tagging or self._refresh_tagging()
        try:
            return self._engine(tables, text, TOKENS)
        except TypeError as error:
            raise_text_error(error, text, "tag_batch")

    def tag_batch(self, texts: Iterable[str]) -> list[list[TaggedToken]]:
        """Return the result of `tag_words` for each text. This is faster than a loop.

        Args:
            texts: A list, a generator, a pandas column or any other iterable of `str`.

        Raises:
            TypeError: If `texts` is a single `str` or a table, or if an item is not a `str`.
            MissingTaggerError: If the model has no tagger.

        Examples:
            >>> segmenter.tag_batch(["今天", ""])
            [[TaggedToken(word='今天', start=0, end=2, tag='t')], []]
        """
        tables, _ = self._tagging or self._refresh_tagging()
        return self._segment_batch(to_text_tuple(texts, "tag_words"), TOKENS, tables)

    def tag_spans(self, text: str) -> TaggedSpans:
        """Return the offsets and tags that `tag_words` would, without an object for each word.

        Args:
            text: A text of any length. It may contain several lines.

        Examples:
            >>> spans, tag_ids, tag_names = segmenter.tag_spans("今天下雨")
            >>> spans.tolist(), [tag_names[tag_id] for tag_id in tag_ids]
            ([[0, 2], [2, 4]], ['t', 'v'])
        """
        tables, tag_names = self._tagging or self._refresh_tagging()
        try:
            return TaggedSpans.from_bytes(self._engine(tables, text, SPANS), tag_names)
        except TypeError as error:
            raise_text_error(error, text, "tag_batch")

    def extract_keywords(
        self,
        text: str,
        top_k: int | None = 20,
        *,
        method: "Method" = "tfidf",
        stop_words: Iterable[str] | None = None,
        allowed_tags: Collection[str] | None = None,
    ) -> list[tuple[str, float]]:
        """Return the words that best describe a text, as `(word, weight)` pairs, best first.

        Args:
            text: A text of any length. It may contain several lines.
            top_k: The maximum number of keywords, or `None` for all.
            method: `"tfidf"`, which uses the model's document frequencies, or `"textrank"`.
            stop_words: The words to omit, as in `analyze_text`.
            allowed_tags: The part-of-speech tags that a keyword may have. `None` allows any tag.

        Raises:
            TypeError: If `text` is not a `str`, or if `stop_words` is one.
            ValueError: If `top_k` is negative, or `method` is unknown.
            MissingTaggerError: If `allowed_tags` is given and the model has no tagger.
            InputError: If none of `allowed_tags` is a tag of the model or its dictionary.

        Examples:
            >>> [word for word, _ in segmenter.extract_keywords("今天下雨，明天下雨", top_k=1)]
            ['下雨']
        """
        extractor = self._resources.get_extractor(self._model, stop_words)
        if allowed_tags is None:
            return extractor.extract_keywords(text, self.spans(text), top_k, method)
        tagged = self.tag_spans(text)
        is_allowed = filter_by_tag(tagged.tag_ids, tagged.tag_names, allowed_tags)
        return extractor.extract_keywords(text, tagged.spans, top_k, method, is_allowed)

    def analyze_text(self, text: str, stop_words: Iterable[str] | None = None) -> list[Term]:
        """Return the terms of a document or a query for a search index.

        The terms are the words of search mode and the units: each Chinese character, and each run
        of letters or of digits. They are folded for case, width and script, and exclude
        punctuation. A word of one unit occurs twice, which gives it the right weight in BM25.

        Args:
            text: A text of any length. It may contain several lines.
            stop_words: The words to omit, preferably as a `frozenset`. `None` selects a built-in
                list of function words, and `()` keeps every word.

        Returns:
            The terms in order of position. At each position, the unit comes first.

        Raises:
            TypeError: If `text` is not a `str`, or if `stop_words` is one.

        Examples:
            >>> [(term.term, term.position) for term in segmenter.analyze_text("长江的Vue.js")]
            [('长', 0), ('长江', 0), ('江', 1), ('vue', 3), ('vue.js', 3), ('js', 4)]
        """
        try:
            span_bytes = self._engine(self._tables or self._refresh_tables(), text, SPANS | SEARCH)
        except TypeError as error:
            raise_text_error(error, text)
        return build_terms(text, span_bytes, parse_stop_words(stop_words))

    def cut_lines(self, lines: str) -> str:
        r"""Segment each line of a text, and return the result as text.

        Args:
            lines: Lines that are separated by line feeds.

        Returns:
            The same number of lines, each with one space between its words.

        Examples:
            >>> segmenter.cut_lines("今天下雨\n长江大桥")
            '今天 下雨\n长江 大桥'
        """
        output = segment_lines(self, lines + "\n").to_spaced_lines()
        return str(output[:-1], "utf-8", "surrogatepass")

    def known_spans(self, text: str) -> np.ndarray:
        """Find every occurrence of a known word, regardless of the model's word boundaries.

        A known word is in the training text, the model's general word list or the dictionary.
        Matching ignores case, width and script. Words given to `split_words` are excluded.

        Args:
            text: The text to search.

        Returns:
            An int64 array of shape `(match_count, 2)`. Each row is a start and an end. The rows
            are sorted, and their spans may overlap.

        Examples:
            >>> segmenter.known_spans("长江").tolist()
            [[0, 1], [0, 2], [1, 2]]
        """
        snapshot = self._take_snapshot()
        lexicon, entries = self._conventions.lexicon, snapshot.dictionary.entries
        return find_known_spans(self._model, lexicon, entries, text)

    def warm(self) -> None:
        """Load or compile every kernel now, so that no later call waits for one.

        Call it before a server accepts requests, or in a build step to fill the disk cache.

        Examples:
            >>> segmenter.warm()
        """
        self.known_spans("一")
        self.analyze_text("一")
        self.extract_keywords("一")
        if self.has_tagger:
            self.tag_words("一")
        batch = segment_lines(self, "一\n", search=True)
        batch.to_spaced_lines()
        batch.to_json_lines()
        batch.to_utf8_words()

    def _segment_batch(
        self, texts: tuple[str, ...], options: int, tables: PinnedRecord | None = None
    ) -> list[Any]:
        try:
            return self._engine(
                tables or self._tables or self._refresh_tables(), texts, options | BATCH
            )
        except TypeError:
            check_text_types(texts)
            raise

    def __reduce__(self) -> tuple[Any, ...]:
        return Segmenter, (self._model, self.tagged_entries, self.version, (), self._resources)

    def _reduce_for_workers(self) -> tuple[Any, ...]:
        """Give each task a copy of a segmenter that its worker process loads only once."""
        self._refresh_tables()  # This may merge revisions, which would then be written twice.
        reference = reduce_by_reference(self._dictionary.revision, self._pickle_model, self.version)
        return reference or self.__reduce__()

    def _pickle_model(self) -> bytes:
        """Pickle this segmenter without its dictionary and its version."""
        clone = copy(self)
        clone._dictionary, clone.version = DictionaryState(), None
        return pickle.dumps(clone, pickle.HIGHEST_PROTOCOL)


ForkingPickler.register(Segmenter, Segmenter._reduce_for_workers)
