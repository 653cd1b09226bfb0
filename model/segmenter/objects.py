"""The objects that a segmenter returns. Pickles store this module's path, so it must not change."""

from typing import NamedTuple


class Token(NamedTuple):
    """A word and its position in the text, such that `text[start:end] == word`.

    A token is a named tuple, so it can be unpacked, compared, hashed and pickled.

    Attributes:
        word: The word, spelled exactly as in the text.
        start: The index of the word's first character in the text.
        end: The index after the word's last character.

    Examples:
        >>> token = segmenter.tokenize("今天下雨")[0]
        >>> token
        Token(word='今天', start=0, end=2)
        >>> word, start, end = token
    """

    word: str
    start: int
    end: int


class TaggedToken(NamedTuple):
    """A word with its position in the text and its part-of-speech tag.

    Attributes:
        word: The word, spelled exactly as in the text.
        start: The index of the word's first character in the text.
        end: The index after the word's last character.
        tag: The tag of the word's dictionary entry, or else one of the training corpus's tags.

    Examples:
        >>> segmenter.tag_words("今天下雨")[0]
        TaggedToken(word='今天', start=0, end=2, tag='t')
    """

    word: str
    start: int
    end: int
    tag: str


class Term(NamedTuple):
    """A term for a search index, with its offsets in the text and its position for phrase queries.

    Attributes:
        term: The normal form of `text[start:end]`: simplified, half-width and lower-case.
        start: The index of the term's first character in the text.
        end: The index after the term's last character.
        position: The number of Chinese characters, runs of letters and runs of digits before the
            term, including those of stop words. Terms that begin together have the same position.

    Examples:
        >>> segmenter.analyze_text("《Go》")[0]
        Term(term='go', start=1, end=3, position=0)
    """

    term: str
    start: int
    end: int
    position: int
