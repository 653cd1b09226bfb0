"""Read general word lists, and merge them into one.

The list only provides features. Each model learns how well its corpus agrees with the list.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..errors import InputError
from ..files.dictionary import Entry, read_word_frequencies
from ..files.paths import compute_file_digest
from ..text.cleaning import clean_text
from ..text.folding import get_folding_table
from ..text.stop_words import STOP_WORDS
from ..text.tables import pack_strings
from .word_list_sources import (
    CEDICT,
    JIEBA,
    MAX_SUPPLEMENT_WORD_LENGTH,
    SUPPLEMENTS,
    WORDFREQ,
    FrequentWords,
    WordListNames,
    find_package,
    locate_word_list,
    read_cedict_words,
    read_wordfreq_words,
    select_counted_lists,
    split_word_list_names,
)

# `level` is the word's frequency bucket, starting at 1. `tag` is a group of parts of speech.
WORD_LIST_SCHEMA = pa.schema([("word", pa.string()), ("level", pa.uint8()), ("tag", pa.uint8())])
_LEVEL_BIN_EDGES = (1.01, 3.3, 10, 33, 333)  # multiples of the median count
FREQUENCY_LEVEL_COUNT = len(_LEVEL_BIN_EDGES) + 2
# Standards differ most on names, phrases and numbers, so each has a group. Group 0 is all others.
_TAG_GROUPS = ("", "n", "v vn", "nr nrfg", "ns nrt", "nt nz j", "i", "l", "m mq q t")
TAG_GROUP_COUNT = len(_TAG_GROUPS)
GROUP_BY_TAG = {tag: group for group, tags in enumerate(_TAG_GROUPS) for tag in tags.split()}
_WORD_PATTERN = r"^\p{Han}{2,10}$"  # after folding, Latin words or numbers of one length are equal
USER_ENTRY_LEVEL = 5
_HEADWORD_LEVEL = 2  # the minimum for a headword of CC-CEDICT
# The lowest level of frequent words. Words that only a supplement has get it too. They are too rare
# in older corpora for a level of their own, where most of their matches would be by chance.
_TRUSTED_LEVEL = 4
_SUPPLEMENT_VERSION = 2  # of the selection and the levels of the supplements' words
# Every entry of a dictionary up to this size is a feature.
MAX_SMALL_DICTIONARY_SIZE = 1000


def compute_word_list_digest(names: WordListNames) -> str:
    """Return a value that changes if the result of `read_word_list` does."""
    return ",".join(
        f"{name}-{find_package(name).version}-{_SUPPLEMENT_VERSION}"
        if name in SUPPLEMENTS
        else compute_file_digest(locate_word_list(name))
        for name in split_word_list_names(names)
    )


def read_word_list(names: WordListNames) -> pa.Table:
    """Merge the lists `names`. A word has its highest level, and the last file's tag, if any."""
    names = split_word_list_names(names)
    tables = {name: _read_counted_list(name) for name in select_counted_lists(names)}
    headwords = _fold_words(read_cedict_words() if CEDICT in names else [])
    if CEDICT in names and JIEBA in names:
        tables[JIEBA] = _demote_unconfirmed_words(tables[JIEBA], headwords)
    if len(names) == len(tables) == 1:
        return tables[names[0]]
    jieba = tables.pop(JIEBA, WORD_LIST_SCHEMA.empty_table())
    frequent = read_wordfreq_words() if WORDFREQ in names else FrequentWords([], "")
    supplements = _build_supplements(jieba["word"], headwords, frequent)
    merged = pa.concat_tables([jieba, *supplements, *map(_promote_uncounted_list, tables.values())])
    # A null tag is skipped, so a list without tags does not erase those of an earlier list.
    merged = merged.set_column(
        2, "tag", pc.if_else(pc.equal(merged["tag"], 0), None, merged["tag"])
    )
    merged = _deduplicate(merged)
    return merged.set_column(2, "tag", merged["tag"].fill_null(0))


def _build_supplements(
    jieba_words: pa.ChunkedArray, headwords: pa.Array, frequent: FrequentWords
) -> list[pa.Table]:
    """Return the levels that CC-CEDICT's `headwords` and wordfreq's `frequent` words give."""
    frequent_words = _fold_words(frequent.words)
    # wordfreq's own entries of three characters are mostly full names, on which standards differ.
    short_words = frequent_words.filter(pc.equal(pc.utf8_length(frequent_words), 2))
    common_headwords = headwords.filter(pc.is_in(headwords, frequent_words))
    candidates = _exclude_words(pa.concat_arrays([headwords, short_words]), jieba_words)
    # A string with a function word, such as 很累 or 一价, mostly occurs as two words.
    function_characters = set(frequent.function_characters)
    is_content_word = list(map(function_characters.isdisjoint, candidates.to_pylist()))
    is_trusted = pc.or_(
        pa.array(is_content_word, pa.bool_()), pc.is_in(candidates, common_headwords)
    )
    return [
        _build_table(headwords, _HEADWORD_LEVEL),
        _build_table(common_headwords, _TRUSTED_LEVEL),
        # Nouns are the largest tag group, so chance matches of new words affect its weights least.
        _build_table(candidates.filter(is_trusted), _TRUSTED_LEVEL, "n"),
    ]


def _promote_uncounted_list(word_list: pa.Table) -> pa.Table:
    """Treat the words of a list without counts as a supplement's, instead of as the rarest."""
    if pc.max(word_list["level"]).as_py() > 1:
        return word_list
    tags = word_list["tag"].to_numpy()
    levels = np.full(len(tags), _TRUSTED_LEVEL)
    columns = [word_list["word"], levels, np.where(tags, tags, GROUP_BY_TAG["n"])]
    return pa.table(columns, schema=WORD_LIST_SCHEMA)


@cache
def read_ordinary_words() -> frozenset[str]:
    """Return the folded words that are never presented as new, whatever `word_list` is."""
    return frozenset(read_word_list(JIEBA)["word"].to_pylist()) | STOP_WORDS


def _read_counted_list(name: str) -> pa.Table:
    path, columns = locate_word_list(name), ["word", "count", "tag"]
    if name == JIEBA:  # the format is known, so the CSV reader can parse it 20 times faster
        table = pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(column_names=columns),
            pyarrow.csv.ParseOptions(delimiter=" "),
        )
    else:
        rows = list(read_word_frequencies(path))
        column_types = (pa.float64(), pa.string())
        arrays = [
            pa.array([row[index] for row in rows], column_type)
            for index, column_type in enumerate(column_types, 1)
        ]
        table = pa.table([_clean_words([row[0] for row in rows]), *arrays], columns)
    table = table.filter(pc.match_substring_regex(table["word"], _WORD_PATTERN))
    if not len(table):
        raise InputError(f"word_list={name!r} contains no Chinese words")
    counts, tags = table["count"].to_numpy(), pc.dictionary_encode(table["tag"].combine_chunks())
    levels = 1 + np.digitize(counts / np.median(counts), _LEVEL_BIN_EDGES)
    groups = np.array([GROUP_BY_TAG.get(tag, 0) for tag in tags.dictionary.to_pylist()])
    return _fold_and_deduplicate(
        pa.table([table["word"], levels, groups[tags.indices]], schema=WORD_LIST_SCHEMA)
    )


def _demote_unconfirmed_words(word_list: pa.Table, headwords: pa.Array) -> pa.Table:
    """Limit the level of the short words that `headwords` lack.

    jieba's counts are from automatically segmented text. Where a corpus has one of its frequent
    entries for the first time, it is a word in 7 of 10 cases if it is a headword, and else in 4.
    """
    words, levels = word_list["word"], word_list["level"]
    is_long = pc.greater(pc.utf8_length(words), MAX_SUPPLEMENT_WORD_LENGTH)
    limited_levels = np.minimum(levels.to_numpy(), _TRUSTED_LEVEL - 1)
    is_exempt = pc.or_(is_long, pc.is_in(words, headwords))
    return word_list.set_column(1, "level", pc.if_else(is_exempt, levels, limited_levels))


def select_feature_entries(
    entries: Sequence[Entry], training_words: pa.ChunkedArray, ngrams: pa.ChunkedArray
) -> Sequence[Entry]:
    """Return the dictionary `entries` that should be features. All entries apply after the model.

    Of a large dictionary, these are the `split` entries and those among `training_words` or the
    folded `ngrams`. The others would enlarge the model, and change its classes by chance matches.
    """
    if len(entries) <= MAX_SMALL_DICTIONARY_SIZE:
        return entries
    words = _fold_strings(_clean_words([entry.word for entry in entries]))
    is_attested = pc.or_(pc.is_in(words, _fold_strings(training_words)), pc.is_in(words, ngrams))
    pairs = zip(entries, is_attested.to_pylist(), strict=True)
    return [entry for entry, is_selected in pairs if is_selected or entry.action == "split"]


def merge_dictionary(word_list: pa.Table, entries: Sequence[Entry]) -> pa.Table:
    """Add the user's `entries` to `word_list` as frequent words, and remove the `split` entries.

    They have no feature class of their own, because too few of them occur in the labelled text for
    a model to learn it.
    """
    if not entries:
        return word_list
    words = _clean_words([entry.word.replace(" ", "") for entry in entries])
    levels = [USER_ENTRY_LEVEL * (entry.action != "split") for entry in entries]
    user_words = pa.table(
        [words, levels, [GROUP_BY_TAG["n"]] * len(words)], schema=WORD_LIST_SCHEMA
    )
    user_words = _fold_and_deduplicate(
        user_words.filter(pc.match_substring_regex(words, _WORD_PATTERN)), "last"
    )
    split_words = user_words.filter(pc.field("level") == 0)["word"]
    merged = _fold_and_deduplicate(pa.concat_tables([user_words, word_list]))
    return merged.filter(pc.invert(pc.is_in(merged["word"], split_words)))


def _build_table(words: pa.Array, level: int, tag: str = "") -> pa.Table:
    columns = (np.full(len(words), value) for value in (level, GROUP_BY_TAG.get(tag, 0)))
    return pa.table([words, *columns], schema=WORD_LIST_SCHEMA)


def _exclude_words(words: pa.Array, excluded: pa.ChunkedArray) -> pa.Array:
    return words.filter(pc.invert(pc.is_in(words, excluded)))


def _clean_words(words: list[str]) -> pa.ChunkedArray:
    lines = clean_text("\n".join(words)).split("\n")
    return pa.chunked_array([lines[: len(words)]], pa.string())


def _fold_words(words: list[str]) -> pa.Array:
    """Return the Chinese `words`, folded."""
    array = pa.chunked_array([words], pa.string())
    return _fold_strings(array.filter(pc.match_substring_regex(array, _WORD_PATTERN)))


def _fold_strings(strings: pa.ChunkedArray) -> pa.Array:
    packed = pack_strings(strings)
    folded = packed._replace(codes=get_folding_table()[packed.codes])
    return pa.array(folded.to_strings(), pa.string())


def _fold_and_deduplicate(word_list: pa.Table, level_aggregation: str = "max") -> pa.Table:
    words = _fold_strings(word_list["word"])
    return _deduplicate(word_list.set_column(0, "word", words), level_aggregation)


def _deduplicate(word_list: pa.Table, level_aggregation: str = "max") -> pa.Table:
    groups = word_list.group_by("word", use_threads=False)
    aggregated = groups.aggregate([("level", level_aggregation), ("tag", "last")])
    return aggregated.rename_columns(WORD_LIST_SCHEMA.names)
