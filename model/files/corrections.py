"""The comments and the checks of a file of corrections, which a person edits."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, islice

import regex

from ..errors import FileError, Message, Parameter
from .clauses import count_function_words, is_clause
from .corpus_parsers import HAN, LabeledSentences
from .decoding import to_line_blocks
from .records import OpenedInput
from .validation import (
    MAX_SAMPLED_WORD_LENGTH,
    NO_CHINESE_MESSAGE,
    TAG_LIKE_WORD,
    UNREVIEWED_MESSAGE,
    UNREVIEWED_PATTERN,
    WORD_WITH_SYNTAX,
    reject_spaced_ids,
    validate_plain_sentences,
)

_UNSEGMENTED_MESSAGE = (
    "this text is not segmented: a correction has spaces between its words and around punctuation"
)
_SAMPLE_SENTENCE_COUNT = 500
_MAX_MEAN_WORD_LENGTH = 8
# A line without spaces that has more Chinese characters is ambiguous, unless it is a _LONG_NAME.
_MAX_SINGLE_WORD_LENGTH = 5
_MAX_SEPARATOR_LENGTH = 4

# A line is not a comment if its # is a cell, has a tag, or opens a hashtag such as #话题#.
_COMMENT = regex.compile(
    r"^[^\S\n]*+[#＃](?![\t,;/_]| [BMES]\b|(?=[^#＃\n]*\p{Han})[^#＃\n]*+[#＃]).*", regex.MULTILINE
)
_UNSEGMENTED_WORD = regex.compile(
    r"\p{Han}{21}|\p{Han}{2}(?:[。！？]|，$)|，\p{Han}{6}|\p{Han}{6}，"
)
_LONG_NAME = regex.compile(
    "·|(?:共和[国國]|公司|集[团團]|大[学學]|[银銀]行|委[员員][会會]|[院局省市县縣区區症炎])$"
)
_IDIOM_FUNCTION_WORD = regex.compile("[有不是在]")  # as in 有过之而无不及
_ARROW = regex.compile(r"[-=—－] ?[>＞]|[→⇒⟶➔➜]")
_COMMENT_OR_MARKER = regex.compile(
    r"^(?://|[-+*] |[#＃][^#＃]*+[#＃]?$)|^[^#＃]*?[^#＃A-Za-z0-9] (?:[#＃]|//)[^#＃]++$"
)


def remove_comments(source: OpenedInput) -> OpenedInput:
    """Replace comments with blank lines. Raise `FileError` at the header of a `suggest` file."""

    def read_blocks() -> Iterator[str]:
        line_number = 1
        for block in to_line_blocks(source.file_split, source.chunks):
            if header := UNREVIEWED_PATTERN.search(block):
                line_number += block.count("\n", 0, header.start())
                raise FileError(source.file_split, line_number, UNREVIEWED_MESSAGE)
            line_number += block.count("\n")
            yield _COMMENT.sub("", block)

    return source._replace(chunks=read_blocks())


def validate_corrections(
    source_name: str, sentences: LabeledSentences, is_free_text: bool
) -> LabeledSentences:
    """Yield `sentences`, and raise `FileError` at one that may not be a segmentation.

    Corrections may be single words, so a corpus's statistics do not apply. `is_free_text` means
    that only spaces mark the words, so a line can also be a note or an unsegmented clause.
    """
    sample = list(islice(sentences, _SAMPLE_SENTENCE_COUNT))
    if sample and (reason := _find_file_error([word for line in sample for word in line.words])):
        raise FileError(source_name, sample[0].line, reason)
    if is_free_text:
        reject_spaced_ids(source_name, sample)
    for sentence in validate_plain_sentences(source_name, chain(sample, sentences)):
        if any(map(_UNSEGMENTED_WORD.search, sentence.words)):
            raise FileError(source_name, sentence.line, _UNSEGMENTED_MESSAGE)
        reason = _find_notation(sentence.words) if is_free_text else None
        if reason := reason or (None if sentence.tags else _find_clause(sentence.words)):
            raise FileError(source_name, sentence.line, reason)
        yield sentence


def _find_file_error(words: list[str]) -> Message | None:
    chinese_words = [word for word in words if HAN.search(word)]
    chinese_count = len(chinese_words)
    if not chinese_words:
        return NO_CHINESE_MESSAGE
    max_character_count = _MAX_MEAN_WORD_LENGTH * chinese_count
    if chinese_count > 2 and len(HAN.findall("".join(chinese_words))) > max_character_count:
        return _UNSEGMENTED_MESSAGE
    syntax_count = sum(
        bool(WORD_WITH_SYNTAX.match(word[:MAX_SAMPLED_WORD_LENGTH])) for word in chinese_words
    )
    if syntax_count > chinese_count / 2:
        return "this format is not known: separate the words with spaces only"
    if sum(map(bool, map(TAG_LIKE_WORD.fullmatch, words))) >= max(chinese_count, 3):
        return "these are words with tags or counts, which belong in ", Parameter("dictionary")
    return None


def _find_notation(words: Sequence[str]) -> Message | None:
    line = " ".join(words)
    if _ARROW.search(line) or _has_two_segmentations(words):
        return "this line has an old and a new version: keep only the correct segmentation"
    if _COMMENT_OR_MARKER.match(line):
        return (
            "this line has a comment or a list marker, which could also be text: remove it, "
            "or put the comment on its own line after a single #"
        )
    return None


def _has_two_segmentations(words: Sequence[str]) -> bool:
    """Return whether `words` are one text twice, with different boundaries: 噬魂 棒 改为 噬魂棒."""
    text, ends = "".join(words), list(accumulate(map(len, words)))
    for separator_length in range(len(text) % 2, _MAX_SEPARATOR_LENGTH + 1, 2):
        length = (len(text) - separator_length) // 2
        start = length + separator_length
        if length > 1 and text[:length] == text[start:]:
            old_ends = {end for end in ends if end < length}
            new_ends = {end - start for end in ends[:-1] if end > start}
            is_delimited = {length, start} <= {*ends} or not text[length:start].isalnum()
            return old_ends != new_ends and is_delimited and (start > length or length in ends)
    return False


def _find_clause(words: Sequence[str]) -> Message | None:
    if len(words) > 1:
        clauses = (
            word
            for word in words
            if len(HAN.findall(word)) > _MAX_SINGLE_WORD_LENGTH
            and count_function_words(_IDIOM_FUNCTION_WORD.sub("", word)) > 1
        )
        clause = next(clauses, None)
    else:
        is_long = len(HAN.findall(words[0])) > _MAX_SINGLE_WORD_LENGTH
        is_ambiguous = is_clause(words[0]) or (is_long and not _LONG_NAME.search(words[0]))
        clause = words[0] if is_ambiguous else None
    if clause is None:
        return None
    return (
        f"{clause!r:.40} is not segmented: put spaces between its words; "
        "if it is one word, add it to a dictionary (",
        Parameter("dictionary"),
        ") instead",
    )
