"""A test that separates an unsegmented clause from a long word, without a model."""

import regex

_MAX_WORD_LENGTH = 200
# At most four characters: a leading pronoun, a degree adverb or a final particle.
_SHORT_CLAUSE = regex.compile(r"^[我你他她咱您]|很|[了吗嗎呢吧啊]$")
_SHORT_CLAUSE_LENGTHS = range(3, 5)
# Longer strings: function words and common predicates, which names and terms rarely contain.
_FUNCTION_WORD = regex.compile(
    r"[我你他她它咱您们們的了吗嗎呢吧啊很是这這也都就还還没沒着把被给給让讓在去有不说說]"
    "|[今明昨]天|什[么麼]|怎[么麼]|可以|已[经經]|非常|[一两兩几幾][个個]|喜[欢歡]|需要"
)


def is_clause(text: str) -> bool:
    """Return whether `text`, which has no spaces, has function words that make it a clause."""
    if len(text) < _SHORT_CLAUSE_LENGTHS.stop:
        return len(text) in _SHORT_CLAUSE_LENGTHS and bool(_SHORT_CLAUSE.search(text))
    return count_function_words(text) > 0


def count_function_words(text: str) -> int:
    return len(_FUNCTION_WORD.findall(text[:_MAX_WORD_LENGTH]))
