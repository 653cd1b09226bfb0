"""Parsers for the formats of labelled text.

Each parser takes numbered lines, and yields a `LabeledSentence` for each sentence.
`source_name` is the file name that errors report.
"""

import html
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import regex

from ..errors import FileError
from .decoding import NumberedLines


class LabeledSentence(NamedTuple):
    """The words of a sentence that starts at the line number `line`.

    `tags` has one part-of-speech tag for each word, or is `None` unless every word has one.
    """

    line: int
    words: list[str]
    tags: list[str] | None = None


class TaggedLine(str):
    """A line that was built from a record with one part-of-speech tag for each word."""

    sentence: LabeledSentence


LabeledSentences = Iterator[LabeledSentence]
NumberedWords = Iterator[tuple[int, list[str]]]

HAN = regex.compile(r"\p{Han}")
# In some tag sets, the tag of a punctuation character is that character.
_TAG = r"(?:[A-Za-z][A-Za-z0-9$-]*|[,.:()/]|-[A-Z]+-|``|'')"
# One edition of the People's Daily corpus annotates pronunciations, as in 地{de5}. All editions
# close a compound with a bracket and a tag, as in ]nt.
TAGGED_WORD_PATTERNS = {
    "slash": regex.compile(rf"(.+?)(?:\{{[a-z]+\d\}})?/({_TAG})((?:\](?:/?{_TAG})?)*)"),
    "underscore": regex.compile(rf"(.+)_({_TAG})()"),
}
POS_TAG = regex.compile(_TAG)
_ENTITY_TAG = regex.compile(r"O|[BIMES]-\w+")
_COMPOUND = regex.compile(
    r"(?<![^\s\[])\[([^\s\[\]]++\s[^\[\]]*[^\s\[\]])\]/?(?:n[stz]|[il])(?![^\s\]])"
)
_MAX_COMPOUND_DEPTH = 5
_LINE_ID = regex.compile(r"\d{8}-\d{2}-\d{3}-\d{3}(/m)?")

POSITION_TAG = regex.compile(r"(?:[BM]\d?|[ESI])(?:[-_]\S+)?", regex.IGNORECASE)
TAGGED_CHARACTER = regex.compile(rf"(\S)[/_]({POSITION_TAG.pattern})", regex.IGNORECASE)
_UNSPACED_POSITION_TAGS = regex.compile(r"[BMESI]+", regex.IGNORECASE)

MARKUP = regex.compile(r"""</?[A-Za-z][\w:.-]*+(?:\s+[\w:.-]+=[^<>]*)?\s*/?>|<[?!][^<>]*>""")
_SENTENCE_ELEMENT = regex.compile(r"<(s|seg|su|p)\b[^<>]*>(.*?)(?:</\1>)?", regex.IGNORECASE)
_ENTITY = regex.compile(r"&(?:amp|lt|gt|quot|apos);")

TREE_LEAF = regex.compile(r"\((?P<tag>[^\s()]++)\s++(?P<word>[^\s()]++|[()])\s*\)")
_TREE_TOKEN = regex.compile(rf"{TREE_LEAF.pattern}|(?P<open>\([^\s()]*)|(?P<close>\))|\S+")
_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}


def _split_tokens(line: str) -> list[str]:
    """Split `line` at white space, and drop a leading People's Daily line id."""
    tokens = line.split()
    return tokens[1:] if tokens and _LINE_ID.fullmatch(tokens[0]) else tokens


def create_sentence(line_number: int, words: Sequence[str], tags: Sequence[str]) -> LabeledSentence:
    """Split `words` at white space. `tags` has a tag or "" for each of them."""
    pairs = [(part, tag) for word, tag in zip(words, tags, strict=True) for part in word.split()]
    part_tags = [tag for _, tag in pairs]
    # A column beside the words may also contain named-entity tags.
    has_tags = all(part_tags) and not all(map(_ENTITY_TAG.fullmatch, part_tags))
    return LabeledSentence(
        line_number, [part for part, _ in pairs], part_tags if has_tags else None
    )


def parse_plain_words(lines: NumberedLines) -> LabeledSentences:
    """Parse words separated by spaces, as in 武汉市 长江 大桥."""
    for line_number, line in lines:
        if isinstance(line, TaggedLine):
            yield line.sentence
            continue
        for _ in range(_MAX_COMPOUND_DEPTH if "]" in line else 0):
            line = _COMPOUND.sub(r"\1", line)
        if words := _split_tokens(line):
            yield LabeledSentence(line_number, words)


def parse_tagged_words(
    source_name: str, lines: NumberedLines, corpus_format: str
) -> LabeledSentences:
    """Parse words with part-of-speech tags, as in [[东湖/ns 大学/n]nt 医院/n]nt or 大桥_NN."""
    for line_number, line in lines:
        words: list[str] = []
        tags: list[str] = []
        open_brackets: list[int] = []  # the index of the word at which each one opens
        for token in _split_tokens(line):
            match = TAGGED_WORD_PATTERNS[corpus_format].fullmatch(token)
            if match is None:
                reason = f"{token!r:.40} has no tag, but other words have tags"
                raise FileError(source_name, line_number, reason)
            word = match[1]
            if word[0] == "[":
                bracket_count = min(len(word) - len(word.lstrip("[")), len(word) - 1)
                open_brackets += [len(words)] * bracket_count
            words.append(word)
            tags.append(match[2])
            for _ in range(min(match[3].count("]"), len(open_brackets))):
                word_index = open_brackets.pop()
                words[word_index] = words[word_index][1:]
        if words:
            yield LabeledSentence(line_number, words, tags)


def split_words_and_tags(line: str) -> tuple[list[str], list[str]] | None:
    """Return the words and tags of 我们 去<tab>PN VV, or of a single word as in 我们 PN.

    The result is `None` if the line does not have that structure. Later columns are ignored.
    """
    text, tag_field, *_ = *line.strip().split("\t" if "\t" in line.strip() else None), "", ""
    words, tags = text.split(), tag_field.split()
    is_valid = tags and len(words) == len(tags) and all(map(POS_TAG.fullmatch, tags))
    return (words, tags) if is_valid else None


def parse_tag_column(source_name: str, lines: NumberedLines, is_vertical: bool) -> LabeledSentences:
    """Parse words with a column of tags. If `is_vertical`, only a blank line ends a sentence."""
    words: list[str] = []
    tags: list[str] = []
    first_line_number = 0
    for line_number, line in chain(lines, [(0, "")]):
        if has_text := bool(line.strip()):
            if (words_and_tags := split_words_and_tags(line)) is None:
                reason = "expected words, and then a column with one tag for each word"
                raise FileError(source_name, line_number, reason)
            first_line_number = first_line_number if words else line_number
            words += words_and_tags[0]
            tags += words_and_tags[1]
        if words and not (is_vertical and has_text):
            yield create_sentence(first_line_number, words, tags)
            words, tags = [], []


def parse_tagged_characters(source_name: str, lines: NumberedLines) -> LabeledSentences:
    """Parse one sentence per line with position tags, as in 我/B 们/E or 我 们<tab>B E."""
    for line_number, line in lines:
        if (text_and_tags := split_text_and_tags(line)) is not None:
            characters, tags = text_and_tags
            if len(characters) != len(tags):
                reason = f"the line has {len(characters)} characters and {len(tags)} tags"
                raise FileError(source_name, line_number, reason)
        else:
            tokens = _split_tokens(line)
            matches = list(map(TAGGED_CHARACTER.fullmatch, tokens))
            if None in matches:
                token = tokens[matches.index(None)]
                reason = f"{token!r:.40} is not one character followed by a position tag"
                raise FileError(source_name, line_number, reason)
            characters = "".join(match[1] for match in matches)
            tags = [match[2] for match in matches]
        if tags:
            pairs = zip(characters, tags, strict=True)
            yield _join_characters(source_name, [(line_number, *pair, "") for pair in pairs])


def split_text_and_tags(line: str) -> tuple[str, list[str]] | None:
    """Return the characters before the last tab of `line` and the position tags after it.

    The result is `None` if the line does not have that structure.
    """
    text, _, tag_field = line.strip().rpartition("\t")
    tags = list(tag_field) if _UNSPACED_POSITION_TAGS.fullmatch(tag_field) else tag_field.split()
    is_valid = text and all(map(POSITION_TAG.fullmatch, tags))
    return ("".join(text.split()), tags) if is_valid else None


def parse_character_rows(
    source_name: str, lines: NumberedLines, tag_column: int
) -> LabeledSentences:
    """Parse one character per line with its tag in `tag_column`. A blank line ends a sentence."""
    rows: list[tuple[int, str, str, str]] = []
    for line_number, line in chain(lines, [(0, "")]):
        if fields := line.split():
            if (
                len(fields) <= tag_column
                or len(fields[0]) > 1
                or not POSITION_TAG.fullmatch(fields[tag_column])
            ):
                reason = "expected one character and one of the tags B, M, E, S"
                raise FileError(source_name, line_number, reason)
            next_field = "".join(fields[tag_column + 1 : tag_column + 2])
            rows.append((line_number, fields[0], fields[tag_column], next_field))
        elif rows:
            yield _join_characters(source_name, rows)
            rows = []


def _join_characters(
    source_name: str, rows: Sequence[tuple[int, str, str, str]]
) -> LabeledSentence:
    """Join `rows` of (line number, character, position tag, the field after that tag).

    A word's part of speech is the suffix of its first position tag, as in B-NR, or that field.
    """
    words: list[str] = []
    pos_tags: list[str] = []
    is_inside_word = False
    for line_number, character, tag, next_field in rows:
        position = tag[0].upper()
        if position in "BS" and tag[1:2] not in ("2", "3"):  # B2 and B3 follow B in a long word
            words.append(character)
            pos_tag = tag[1:].lstrip("1")[1:] or next_field
            pos_tags.append(pos_tag if pos_tag and POS_TAG.fullmatch(pos_tag) else "")
        elif is_inside_word:
            words[-1] += character
        else:
            reason = f"the tag {tag} continues a word that has not begun"
            raise FileError(source_name, line_number, reason)
        is_inside_word = position in "BMI"
    return create_sentence(rows[0][0], words, pos_tags)


def parse_tree_leaves(source_name: str, lines: NumberedLines) -> LabeledSentences:
    """Parse bracketed trees, as in (IP (PN 我们) (VV 走)). A tree may span several lines."""
    words: list[str] = []
    tags: list[str] = []
    first_line_number = depth = 0
    for line_number, line in lines:
        for token in _TREE_TOKEN.finditer(line):
            first_line_number = first_line_number if depth else line_number
            depth += bool(token["open"]) - bool(token["close"])
            if depth < 0 or not token.lastgroup:
                reason = f"unexpected {token[0]!r:.40} in a bracketed tree"
                raise FileError(source_name, line_number, reason)
            if token["word"] and token["tag"] != "-NONE-":  # -NONE- marks a trace, not a word
                words.append(_BRACKETS.get(token["word"], token["word"]))
                tags.append(token["tag"])
            if words and not depth:
                yield LabeledSentence(first_line_number, words, tags)
                words, tags = [], []
    if depth:
        raise FileError(source_name, first_line_number, "this tree has an unclosed bracket")


def strip_sgml(source_name: str, lines: NumberedLines) -> Iterator[tuple[int, str]]:
    """Yield `lines` without the Chinese Treebank's SGML markup, ids and dates."""
    for line_number, line in lines:
        line = line.strip()
        if element := _SENTENCE_ELEMENT.fullmatch(line):
            line = element[2]
        if MARKUP.match(line):
            if HAN.search(MARKUP.sub("", line)):
                reason = "only the Chinese Treebank's markup is supported: remove the tags"
                raise FileError(source_name, line_number, reason)
            line = ""
        yield line_number, _ENTITY.sub(lambda entity: html.unescape(entity[0]), line)
