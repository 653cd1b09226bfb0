"""Heuristic checks that the words parsed from a labelled file, in any format, are plausible."""

from collections.abc import Sequence
from itertools import filterfalse

import regex

from ..errors import FileError, Message, Parameter
from .corpus_parsers import HAN, MARKUP, TAGGED_WORD_PATTERNS, LabeledSentence, LabeledSentences

# The first line of a file of suggestions. Deleting it confirms the other lines.
UNREVIEWED_HEADER = (
    "# UNREVIEWED: correct the spaces, delete every line that you did not check, "
    "and then delete this line."
)
UNREVIEWED_PATTERN = regex.compile(r"[^\w\n]*#[^\w\n]*UNREVIEWED")
UNREVIEWED_MESSAGE = (
    "these suggestions are marked as unreviewed: correct the spaces, delete every line that you "
    "did not check, and then delete this line to confirm the others"
)
_RAW_TEXT_MESSAGE = (
    "this is raw text: a labelled corpus has spaces between its words (raw text goes to ",
    Parameter("raw"),
    ")",
)
NO_CHINESE_MESSAGE = (
    "no Chinese text was found; check the encoding (",
    Parameter("encoding"),
    ")",
)

# Limits on how much text is inspected.
_MAX_SAMPLED_WORDS_PER_LINE = 5000
MAX_SAMPLED_WORD_LENGTH = 1000
# A fraction of fewer words than this is not reliable.
_MIN_WORD_COUNT = 15
# In modern corpora, the mean length of a Chinese word is under two characters, and about half of
# the words have one character. In classical Chinese, nearly 90% do.
_MAX_MEAN_WORD_LENGTH = 4
_MAX_SINGLE_CHARACTER_FRACTION = 0.95
_MAX_SYNTAX_FRACTION = 0.15
_MAX_TAG_FRACTION = 0.35
_MAX_NON_CHINESE_FRACTION = 0.75
# A line with more characters per word than this is searched for an unsegmented clause.
_MAX_UNCHECKED_WORD_LENGTH = 8
_EXAMPLE_COUNT = 3
_MIN_ID_FRACTION = 0.9
_MIN_ID_COUNT = 4  # Fewer ids are recognised only if they count from 0 or 1.

_ASCII = regex.compile(r"[!-~]")
WORD_WITH_SYNTAX = regex.compile(
    r"""^(?=.*\p{Han}).*[\p{Cc}{}\[\]()<>"'=|/\\_,:;#@^~*+／｜＿]|^(?=.*[A-Za-z]).*[{}\[\]()<>"=|]"""
)
TAG_LIKE_WORD = regex.compile(r"[A-Z]{1,5}(?:[-_]\w+)?|[a-z]{1,3}|[\d_/|／｜]")
_NON_CHINESE_CELL = regex.compile(r"(?=.*\w)\P{Han}+")
# An id, unless a unit follows it, as in 3 月 or 2019 年.
_LEADING_ID = regex.compile(
    r"(?:__label__\S+|(?:[(（\[] ?)?(?P<id>[!-~]*\d[!-~]*)[、）：．]?) "
    r"(?![年月日号號个個点點时時岁歲元斤])"
)
_TRAILING_LABEL = regex.compile(r"[。！？] [!-~]*[A-Za-z0-9]$")
_UNSEGMENTED_CLAUSE = regex.compile(
    r"\p{Han}{8}[，。！？]|\p{Han}{4}[，。！？]\p{Han}{4}\S{0,99}[，。！？]"
)


def validate_sample(source_name: str, sample: Sequence[LabeledSentence]) -> None:
    """Raise `FileError` if `sample`, the first sentences of a corpus, has implausible words."""
    sentences = [sentence.words[:_MAX_SAMPLED_WORDS_PER_LINE] for sentence in sample]
    if sample and (reason := _find_corpus_error(sentences)):
        raise FileError(source_name, sample[0].line, reason)


def _find_corpus_error(sentences: list[list[str]]) -> Message | None:
    words = [word[:MAX_SAMPLED_WORD_LENGTH] for sentence in sentences for word in sentence]
    chinese_words = [word for word in words if HAN.search(word)]
    chinese_count = len(chinese_words)
    if not chinese_words:
        return NO_CHINESE_MESSAGE
    if sum(word.endswith("/") for word in chinese_words) > chinese_count / 2:
        return "the words are separated by slashes: use only spaces"
    line_tails = ["".join(sentence[1:]) for sentence in sentences]
    character_count = sum(len(HAN.findall(word)) for word in chinese_words)
    if character_count > _MAX_MEAN_WORD_LENGTH * chinese_count or not any(line_tails):
        return _RAW_TEXT_MESSAGE
    if len(sentences) > 3 and all(tail.isascii() for tail in line_tails):
        return (
            "this is a list with one word per line, not sentences (a list of words goes to ",
            Parameter("dictionary"),
            ")",
        )
    if implausible_words := _find_implausible_words(words, chinese_words):
        distinct_words = list(dict.fromkeys(implausible_words))
        examples = ", ".join(f"{word!r:.30}" for word in distinct_words[:_EXAMPLE_COUNT])
        return f"this format is not known, and would give words such as {examples}"
    single_character_count = sum(len(word) == 1 for word in chinese_words)
    if (
        chinese_count >= _MIN_WORD_COUNT
        and single_character_count > _MAX_SINGLE_CHARACTER_FRACTION * chinese_count
    ):
        return "nearly every word has one character, so these are not words"
    return None


def _find_implausible_words(words: list[str], chinese_words: list[str]) -> list[str]:
    """Return the words of the first suspicious category that exceeds its maximum count."""
    word_count = max(len(words), _MIN_WORD_COUNT)
    categories = [
        (filter(WORD_WITH_SYNTAX.match, words), max(1, _MAX_SYNTAX_FRACTION * len(words))),
        (filter(TAG_LIKE_WORD.fullmatch, words), _MAX_TAG_FRACTION * word_count),
        (filter(_ASCII.search, chinese_words), max(len(chinese_words), _MIN_WORD_COUNT) / 2),
        (filterfalse(HAN.search, words), _MAX_NON_CHINESE_FRACTION * word_count),
    ]
    for category, max_count in categories:
        if len(matches := list(category)) > max_count:
            return matches
    return []


def reject_extra_columns(source_name: str, lines: Sequence[tuple[int, str]]) -> None:
    """Raise `FileError` if most `lines` have a tab-separated id, label or translation."""
    rows = [line.split("\t") for _, line in lines if " " in line and "\t" in line]
    multi_column_count = sum(
        len(cells) == 2 or any(map(_NON_CHINESE_CELL.fullmatch, (cells[0], cells[-1])))
        for cells in rows
    )
    if multi_column_count > len(lines) / 2:
        reason = "these lines have columns: rename the file to .tsv, and select the text with "
        raise FileError(source_name, lines[0][0], (reason, Parameter("column")))


def reject_spaced_ids(source_name: str, sample: Sequence[LabeledSentence]) -> None:
    """Raise `FileError` if the sentences start with an id or end with a label, as if a word."""
    lines = [" ".join(sentence.words) for sentence in sample]
    heads = [" ".join(sentence.words[:4])[:MAX_SAMPLED_WORD_LENGTH] for sentence in sample]
    matches = list(filter(None, map(_LEADING_ID.match, heads)))
    ids = [match["id"].strip(".):]") for match in matches if match["id"]]
    is_counter = len(ids) > 1 and ids[0][-1:] in "01" and _are_consecutive(ids)
    # Unlike ids, the numbers at the start of a sorted corpus repeat.
    id_count = len(set(ids)) + len(matches) - len(ids)
    if (is_counter or id_count >= _MIN_ID_COUNT) and id_count > _MIN_ID_FRACTION * (len(lines) - 1):
        reason = f"the lines start with an id such as {matches[0][0].strip()!r:.30}"
    elif len(lines) > 1 and 2 * sum(map(bool, map(_TRAILING_LABEL.search, lines))) > len(lines):
        reason = "the lines end with an id or a label"
    else:
        return
    raise FileError(source_name, sample[0].line, f"{reason}, which is not a word: remove it")


def _are_consecutive(ids: Sequence[str]) -> bool:
    numbers = [int(regex.findall(r"\d{1,9}", text)[-1]) for text in ids]
    return numbers == list(range(numbers[0], numbers[0] + len(numbers)))


def validate_plain_sentences(source_name: str, sentences: LabeledSentences) -> LabeledSentences:
    """Yield `sentences`, and raise `FileError` at a line of raw text, tagged words or markup.

    This detects text in another format that was appended to a plain corpus, beyond the sample.
    """
    for sentence in sentences:
        line_number, words, _ = sentence
        line = " ".join(words)
        if line[0] == "#" and UNREVIEWED_PATTERN.match(line):
            raise FileError(source_name, line_number, UNREVIEWED_MESSAGE)
        if len(line) > _MAX_UNCHECKED_WORD_LENGTH * len(words) and _UNSEGMENTED_CLAUSE.search(line):
            raise FileError(source_name, line_number, _RAW_TEXT_MESSAGE)
        if line.startswith('{"') or (line[0] == "<" and MARKUP.fullmatch(line)):
            reason = "this line is JSON or markup, but earlier lines are not"
            raise FileError(source_name, line_number, reason)
        if len(words) > 3 and line.count("/") + line.count("_") >= len(words) and HAN.search(line):
            for pattern in TAGGED_WORD_PATTERNS.values():
                if all(pattern.fullmatch(word) for word in words):
                    reason = "these words have tags, but the words of earlier lines do not"
                    raise FileError(source_name, line_number, reason)
        yield sentence
