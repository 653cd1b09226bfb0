"""jieba's analyzer for the Whoosh search library. Indexes store the path of `ChineseTokenizer`."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from whoosh import analysis
from whoosh.lang.porter import stem

from .tokenizer import dt

STOP_WORDS = analysis.STOP_WORDS | {"的", "了", "和"}


class ChineseTokenizer(analysis.Tokenizer):
    """Yields the words of search mode, without white space and punctuation."""

    def __call__(self, text: str, tokenize: bool = True, **options: Any) -> Iterator[Any]:
        first_position, offset = options.get("start_pos", 0), options.get("start_char", 0)
        # Whoosh passes `tokenize=False` for the text of a prefix, wildcard or range query.
        words = dt.tokenize(text, "search") if tokenize else [(text, 0, len(text))]
        terms = (item for item in words if any(map(str.isalnum, item[0])))
        token = analysis.Token(**options)
        for position, (word, start, end) in enumerate(terms, first_position):
            token.text = token.original = word
            token.pos, token.startchar, token.endchar = position, offset + start, offset + end
            yield token


def ChineseAnalyzer(
    stoplist: Collection[str] = STOP_WORDS,
    minsize: int = 1,
    stemfn: Callable[[str], str] = stem,
    cachesize: int = 50000,
) -> Any:
    """Return an analyzer that segments, folds case, removes stop words and stems English words."""
    return analysis.CompositeAnalyzer(
        ChineseTokenizer(),
        analysis.LowercaseFilter(),
        analysis.StopFilter(stoplist, minsize),
        analysis.StemFilter(stemfn, cachesize=cachesize),
    )
