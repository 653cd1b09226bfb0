"""Detect the format of a labelled corpus, and read each of its sentences as words with any tags."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from ..errors import FileError, Parameter
from . import corpus_parsers
from .conllu import CONLLU_COLUMN_COUNT, read_trees
from .corpus_parsers import HAN, LabeledSentences, NumberedWords, TaggedLine, create_sentence
from .corrections import remove_comments, validate_corrections
from .decoding import NumberedLines, read_lines, to_numbered_lines
from .file_splits import FileSplit, split_file, to_file_split
from .formats import CorpusFormat
from .paths import InputPath
from .records import OpenedInput, Record, open_input, read_records
from .spreadsheets import describe_missing_column, find_header
from .validation import (
    reject_extra_columns,
    reject_spaced_ids,
    validate_plain_sentences,
    validate_sample,
)

_SAMPLE_LINE_COUNT = 500
_MAX_SAMPLE_LINE_LENGTH = 10_000
_WORD_COLUMNS = ("words", "tokens")
_TEXT_COLUMNS = ("text", "sentence")
_TAG_COLUMNS = ("pos", "pos_tags", "xpos", "upos", "tags", "labels", "tag", "label")
# Fractions of the sample's Chinese tokens with a tag. Between the two, the format is ambiguous.
_MAX_PLAIN_TAGGED_FRACTION, _MIN_TAGGED_FRACTION = 0.4, 0.9
# A line with more Chinese fields than this is a sentence, not one character with its features.
_MAX_CHINESE_FIELDS = 3


def read_labeled_corpus(
    source: InputPath | FileSplit,
    encoding: str | None = None,
    corpus_format: CorpusFormat = "auto",
    trust_spaces: bool = False,
    column: str | None = None,
) -> NumberedWords:
    """Yield the line number and the words of each sentence of `read_tagged_corpus`."""
    return _drop_tags(read_tagged_corpus(source, encoding, corpus_format, trust_spaces, column))


def read_tagged_corpus(
    source: InputPath | FileSplit,
    encoding: str | None = None,
    corpus_format: CorpusFormat = "auto",
    trust_spaces: bool = False,
    column: str | None = None,
) -> LabeledSentences:
    """Yield each sentence, with its part-of-speech tags if the file has them.

    Unless `trust_spaces` is true, implausible words raise `FileError`.
    """
    file_split = to_file_split(source)
    if file_split.span:
        return _read_byte_range(file_split, not trust_spaces)
    opened_input = open_input(file_split, encoding, column)
    return _read_file(opened_input, corpus_format, not trust_spaces, column)[1]


def read_corrections(
    source: InputPath | FileSplit,
    encoding: str | None = None,
    corpus_format: CorpusFormat = "auto",
    column: str | None = None,
) -> NumberedWords:
    """Yield the line number and the words of each sentence of `read_tagged_corrections`."""
    return _drop_tags(read_tagged_corrections(source, encoding, corpus_format, column))


def read_tagged_corrections(
    source: InputPath | FileSplit,
    encoding: str | None = None,
    corpus_format: CorpusFormat = "auto",
    column: str | None = None,
) -> LabeledSentences:
    """Like `read_tagged_corpus`, for a file that may contain comments, a few words or nothing.

    `corpus_format` describes the run's corpora, so it applies here only if detection fails.
    """
    file_split = to_file_split(source)

    def read_as(expected_format: CorpusFormat) -> LabeledSentences:
        opened_input = remove_comments(open_input(file_split, encoding, column))
        actual_format, sentences = _read_file(opened_input, expected_format, False, column)
        is_free_text = opened_input.input_format in ("lines", "csv", "tsv")
        return validate_corrections(
            str(file_split), sentences, is_free_text and actual_format == "plain"
        )

    try:
        return read_as("auto")
    except FileError:
        if corpus_format == "auto":
            raise
        return read_as(corpus_format)


def _drop_tags(sentences: LabeledSentences) -> NumberedWords:
    return ((line_number, words) for line_number, words, _ in sentences)


def split_labeled_file(
    path: InputPath,
    split_bytes: int,
    encoding: str | None = None,
    corpus_format: CorpusFormat = "auto",
    column: str | None = None,
) -> list[FileSplit]:
    """Divide a file with one sentence per line into byte ranges of about `split_bytes`.

    Any other file gives a single split.
    """
    file_splits, entire_file = split_file(path, split_bytes, encoding), to_file_split(path)
    if file_splits[0].input_format == "lines":
        opened_input = open_input(entire_file, encoding, column)
        actual_format, _ = _read_file(opened_input, corpus_format, True, column)
        if actual_format in ("plain", "slash", "underscore"):
            return [replace(file_split, corpus_format=actual_format) for file_split in file_splits]
    return [entire_file]


def _read_byte_range(file_split: FileSplit, should_validate: bool) -> LabeledSentences:
    """Yield the sentences of one result of `split_labeled_file`.

    Line numbers are relative to the split, except in errors, where they are relative to the file.
    """
    with file_split.offset_error_lines():
        lines = read_lines(file_split, file_split.encoding)
        sentences = _parse_sentences(str(file_split), lines, file_split.corpus_format, [])
        if should_validate and file_split.corpus_format == "plain":
            sentences = validate_plain_sentences(str(file_split), sentences)
        yield from sentences


def _read_file(
    opened_input: OpenedInput,
    corpus_format: CorpusFormat,
    should_validate: bool,
    column: str | None,
) -> tuple[CorpusFormat | None, LabeledSentences]:
    """Return the file's format (`None` if it is wrapped in SGML) and its sentences."""
    source_name = str(opened_input.file_split)
    lines, sample = _peek_sample(_extract_lines(source_name, opened_input, column, corpus_format))
    if is_sgml := corpus_format in ("auto", "trees") and _is_sgml(sample):
        lines, sample = _peek_sample(corpus_parsers.strip_sgml(source_name, lines))
    if corpus_format == "auto":
        corpus_format = _detect_corpus_format(source_name, sample)
    sentences = _parse_sentences(source_name, lines, corpus_format, sample)
    if should_validate:
        first_sentences = list(islice(sentences, _SAMPLE_LINE_COUNT))
        validate_sample(source_name, first_sentences)
        sentences = chain(first_sentences, sentences)
        if corpus_format == "plain":
            reject_extra_columns(source_name, sample)
            reject_spaced_ids(source_name, first_sentences)
            sentences = validate_plain_sentences(source_name, sentences)
    return None if is_sgml else corpus_format, sentences


def _parse_sentences(
    source_name: str, lines: NumberedLines, corpus_format: CorpusFormat, sample: NumberedLines
) -> LabeledSentences:
    if corpus_format == "conllu":
        trees = read_trees(source_name, lines)
        return (create_sentence(tree.line, tree.words, tree.tags) for tree in trees)
    if corpus_format == "columns":
        is_vertical = not any(map(_is_sentence_with_tag_column, (line for _, line in sample)))
        return corpus_parsers.parse_tag_column(source_name, lines, is_vertical)
    if corpus_format == "trees":
        return corpus_parsers.parse_tree_leaves(source_name, lines)
    if corpus_format == "plain":
        return corpus_parsers.parse_plain_words(lines)
    if corpus_format != "bmes":
        return corpus_parsers.parse_tagged_words(source_name, lines, corpus_format)
    if tag_column := _find_position_tag_column([line for _, line in sample]):
        return corpus_parsers.parse_character_rows(source_name, lines, tag_column)
    return corpus_parsers.parse_tagged_characters(source_name, lines)


def _extract_lines(
    source_name: str, source: OpenedInput, column: str | None, corpus_format: CorpusFormat
) -> NumberedLines:
    """Return the lines of a text file, or the lines of the text in each record."""
    default_columns = [*_WORD_COLUMNS, *_TEXT_COLUMNS]
    if source.input_format == "lines":
        return to_numbered_lines(source.file_split, source.chunks)
    if source.input_format == "tsv" and not (column or "").isdecimal():
        # Without a header, tabs may separate words, or characters and their tags.
        head = next(source.chunks, "")
        source = source._replace(chunks=chain([head], source.chunks))
        head_lines = head.lstrip("\ufeff").split("\n")
        if not find_header("tsv", head_lines, [column or "text", *default_columns]):
            lines, sample = _peek_sample(to_numbered_lines(source.file_split, source.chunks))
            is_detectable = sample and corpus_format == "auto"
            if column and is_detectable and _detect_corpus_format(source_name, sample) == "plain":
                line_number, first_line = sample[0]
                reason = describe_missing_column([column], first_line.split("\t"))
                raise FileError(source_name, line_number, reason)
            return lines
    # `column` may be intended for the raw files of the same run, so word lists are still accepted.
    columns = [column, *_WORD_COLUMNS] if column else default_columns
    return (
        (line_number, line)
        for line_number, record in read_records(source, columns, _TAG_COLUMNS)
        for line in _get_record_lines(source_name, line_number, record, columns)
    )


def _get_record_lines(
    source_name: str, line_number: int, record: Record, columns: Sequence[str]
) -> list[str]:
    """Return the lines of the record's text, with its position tags or part-of-speech tags."""
    column = next(name for name in columns if name in record)
    text = _to_spaced_text(record[column])
    if text is None:
        reason = f"column {column!r} contains neither text nor a list of words"
        raise FileError(source_name, line_number, reason)
    text = text.encode(errors="replace").decode()
    tag_fields = list(filter(None, (_to_spaced_text(record.get(name)) for name in _TAG_COLUMNS)))
    for tag_field in tag_fields:
        line = f"{' '.join(text.split())}\t{tag_field}"
        text_and_tags = corpus_parsers.split_text_and_tags(line)
        if text_and_tags and len(text_and_tags[0]) == len(text_and_tags[1]):
            text = line  # Tags such as `m` and `s` can also be parts of speech, so continue.
            break
    if tag_fields:
        words = record[column] if isinstance(record[column], list) else text.split("\t")[0].split()
        words = [word.encode(errors="replace").decode() for word in words]
        for tags in map(str.split, tag_fields):
            is_valid = len(tags) == len(words) and all(map(corpus_parsers.POS_TAG.fullmatch, tags))
            if is_valid and (sentence := create_sentence(line_number, words, tags)).tags:
                tagged_line = TaggedLine(text)
                tagged_line.sentence = sentence
                return [tagged_line]
    return text.split("\n")


def _to_spaced_text(value: object) -> str | None:
    if isinstance(value, list) and all(isinstance(word, str) for word in value):
        return " ".join(value)
    return (value or "") if isinstance(value, str | None) else None


def _peek_sample(lines: NumberedLines) -> tuple[NumberedLines, list[tuple[int, str]]]:
    """Return an iterable that replaces `lines`, and a sample of the first non-blank lines."""
    lines, consumed_lines = iter(lines), []

    def read_nonblank_lines() -> Iterator[tuple[int, str]]:
        for line_number, line in lines:
            if line.strip():
                consumed_lines.append((line_number, line))
                yield line_number, line.strip()[:_MAX_SAMPLE_LINE_LENGTH]
            elif consumed_lines and consumed_lines[-1][1]:
                consumed_lines.append((line_number, ""))

    sample = list(islice(read_nonblank_lines(), _SAMPLE_LINE_COUNT))
    return chain(consumed_lines, lines), sample


def _is_sgml(sample: list[tuple[int, str]]) -> bool:
    """Return whether the first line, or more than a tenth of the lines, start with markup."""
    has_markup = [bool(corpus_parsers.MARKUP.match(line)) for _, line in sample]
    return any(has_markup[:1]) or sum(has_markup) > len(has_markup) / 10


def _detect_corpus_format(source_name: str, sample: list[tuple[int, str]]) -> CorpusFormat:
    lines = [line for _, line in sample]
    if any(
        line.startswith("1\t") and line.count("\t") == CONLLU_COLUMN_COUNT - 1 for line in lines
    ):
        return "conllu"
    half_count = len(lines) / 2
    if sum(line[0] == "(" for line in lines) > half_count and any(map(_has_chinese_leaf, lines)):
        return "trees"
    two_column_rows = filter(None, map(corpus_parsers.split_text_and_tags, lines))
    if (
        _find_position_tag_column(lines)
        or sum(len(tags) > 1 for _, tags in two_column_rows) > half_count
    ):
        return "bmes"
    if sum(map(_is_sentence_with_tag_column, lines)) > half_count or _has_word_rows(lines):
        return "columns"
    # Only Chinese tokens are counted, so 1/2 and a_b cannot make a plain corpus look tagged.
    tokens = [token for line in lines for token in line.split() if HAN.search(token)]
    tagged_count = sum(map(bool, map(corpus_parsers.TAGGED_CHARACTER.fullmatch, tokens)))
    if tagged_count > _MIN_TAGGED_FRACTION * len(tokens):
        return "bmes"
    for corpus_format in ("slash", "underscore"):
        pattern = corpus_parsers.TAGGED_WORD_PATTERNS[corpus_format]
        tagged_count = sum(bool(pattern.fullmatch(token)) for token in tokens)
        if tagged_count > _MIN_TAGGED_FRACTION * len(tokens):
            return corpus_format
        if tagged_count > _MAX_PLAIN_TAGGED_FRACTION * len(tokens):
            tagged_format = Parameter("corpus_format", corpus_format)
            reason = "only some words have a tag: ", tagged_format, " shows the first one without"
            raise FileError(source_name, sample[0][0], reason)
    return "plain"


def _is_sentence_with_tag_column(line: str) -> bool:
    words_and_tags = corpus_parsers.split_words_and_tags(line) if "\t" in line else None
    return bool(words_and_tags and len(words_and_tags[0]) > 1 and HAN.search(line))


def _has_word_rows(lines: Sequence[str]) -> bool:
    """Return whether the lines are words with tags. Unlike a dictionary, they have punctuation."""
    rows = list(filter(None, map(corpus_parsers.split_words_and_tags, lines)))
    has_punctuation = any(words[0] in "。，！？" for words, _ in rows)
    return has_punctuation and len(rows) > _MIN_TAGGED_FRACTION * len(lines)


def _has_chinese_leaf(line: str) -> bool:
    leaves = corpus_parsers.TREE_LEAF.finditer(line)
    return any(leaf["tag"].isascii() and HAN.search(leaf["word"]) for leaf in leaves)


def _find_position_tag_column(lines: Sequence[str]) -> int:
    """Return the index of the BMES tag column if there is one character per line, or else 0.

    Of two equally frequent columns, the later one is returned, since CRF++ puts the tags last.
    """
    tag_counts = Counter(
        column
        for fields in map(str.split, lines)
        if len(fields[0]) == 1
        for column, field in enumerate(fields[1:], 1)
        if corpus_parsers.POSITION_TAG.fullmatch(field)
        # In a sentence such as 京 B 12345 的 车, the letter is a word and not a tag.
        and (column == len(fields) - 1 or not HAN.search("".join(fields[1:])))
    )
    count, column = max(((count, column) for column, count in tag_counts.items()), default=(0, 0))
    # A line with a complete sentence followed by its tags also starts with one character.
    sentence_count = sum(
        sum(map(bool, map(HAN.search, line.split()))) > _MAX_CHINESE_FIELDS for line in lines
    )
    sentence_count += sum(" " in line.partition("\t")[0] for line in lines if "\t" in line)
    return column if count > len(lines) / 2 > sentence_count else 0
