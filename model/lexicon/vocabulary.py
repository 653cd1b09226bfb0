"""The vocabulary for building graphs: the training lexicon, the word list and the n-grams."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..text.folding import get_folding_table
from ..text.matching import Trie
from ..text.packing import PackedStrings
from ..text.tables import get_gold_starts, pack_folded_text, pack_strings
from .usage import count_usage
from .word_list import WORD_LIST_SCHEMA

LEXICON_SCHEMA = pa.schema([("word", pa.string()), ("count", pa.int64())])
MOST_FREQUENT_FIRST = [("count", "descending"), ("word", "ascending")]


def sum_word_counts(lexicon: pa.Table) -> pa.Table:
    """Return one row for each distinct word in `lexicon`, with the sum of its counts."""
    sums = lexicon.group_by("word", use_threads=False).aggregate([("count", "sum")])
    return sums.rename_columns(LEXICON_SCHEMA.names)


@dataclass(frozen=True)
class Vocabulary:
    """Folded characters, words and n-grams. An entry's id is its index."""

    characters: np.ndarray  # most frequent first
    # Words of two or more characters: training words, most frequent first, then the word list.
    words: PackedStrings
    word_counts: np.ndarray  # in the training text
    ngrams: PackedStrings
    ngram_varieties: np.ndarray
    ngram_counts: np.ndarray
    list_levels: np.ndarray  # each word's frequency level, or 0 if it is not in the word list
    list_tags: np.ndarray
    word_usage: np.ndarray  # [words, 2], all zero until `with_usage` is called
    ngram_usage: np.ndarray

    @classmethod
    def from_tables(
        cls, lexicon: pa.Table, ngrams: pa.Table, word_list: pa.Table | None = None
    ) -> "Vocabulary":
        original_words = pack_strings(lexicon["word"])
        folded_words = original_words._replace(codes=get_folding_table()[original_words.codes])
        counts = lexicon["count"].to_numpy()
        folded_lexicon = pa.table([folded_words.to_strings(), counts], schema=LEXICON_SCHEMA)
        words = sum_word_counts(folded_lexicon.filter(folded_words.lengths > 1))
        words = words.sort_by(MOST_FREQUENT_FIRST)
        character_counts = np.bincount(folded_words.codes, np.repeat(counts, folded_words.lengths))
        codes_by_frequency = np.argsort(-character_counts, kind="stable")
        word_list = WORD_LIST_SCHEMA.empty_table() if word_list is None else word_list
        list_only_words = word_list["word"].filter(
            pc.invert(pc.is_in(word_list["word"], words["word"]))
        )
        all_words = pa.chunked_array([*words["word"].chunks, *list_only_words.chunks], pa.string())
        list_rows = word_list.take(pc.index_in(all_words, word_list["word"]))
        return cls(
            codes_by_frequency[: np.count_nonzero(character_counts)].astype(np.uint32),
            pack_strings(all_words),
            np.pad(words["count"].to_numpy(), (0, len(list_only_words))),
            pack_strings(ngrams["ngram"]),
            ngrams["av"].to_numpy(),
            ngrams["count"].to_numpy(),
            *(list_rows[name].fill_null(0).to_numpy() for name in ("level", "tag")),
            *(np.zeros((len(strings), 2), np.int32) for strings in (all_words, ngrams)),
        )

    def with_usage(self, labeled_sentences: pa.Table) -> "Vocabulary":
        text, starts = pack_folded_text(labeled_sentences), get_gold_starts(labeled_sentences)
        return replace(
            self,
            word_usage=count_usage(
                self.word_trie.find_matches(text), starts, len(self.word_counts)
            ),
            ngram_usage=count_usage(
                self.ngram_trie.find_matches(text), starts, len(self.ngram_counts)
            ),
        )

    def get_training_words(self, max_count: int | None = None) -> list[str]:
        offsets = self.words.offsets[: np.count_nonzero(self.word_counts[:max_count]) + 1]
        return PackedStrings(self.words.codes[: offsets[-1]], offsets).to_strings()

    @cached_property
    def word_trie(self) -> Trie:
        return Trie(self.words)

    @cached_property
    def ngram_trie(self) -> Trie:
        return Trie(self.ngrams)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            "characters": self.characters,
            "word_codes": self.words.codes,
            "word_offsets": self.words.offsets,
            "word_counts": self.word_counts,
            "ngram_codes": self.ngrams.codes,
            "ngram_offsets": self.ngrams.offsets,
            "ngram_varieties": self.ngram_varieties,
            "ngram_counts": self.ngram_counts,
            "list_levels": self.list_levels,
            "list_tags": self.list_tags,
            "word_usage": self.word_usage,
            "ngram_usage": self.ngram_usage,
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Vocabulary":
        word_counts, ngram_counts = arrays["word_counts"], arrays["ngram_counts"]
        return cls(
            characters=arrays["characters"],
            words=PackedStrings(arrays["word_codes"], arrays["word_offsets"]),
            word_counts=word_counts,
            ngrams=PackedStrings(arrays["ngram_codes"], arrays["ngram_offsets"]),
            ngram_varieties=arrays["ngram_varieties"],
            ngram_counts=ngram_counts,
            # Bundle formats 1 and 2 have no word list and no usage.
            list_levels=arrays.get("list_levels", np.zeros_like(word_counts)),
            list_tags=arrays.get("list_tags", np.zeros_like(word_counts)),
            word_usage=arrays.get("word_usage", np.zeros((len(word_counts), 2), np.int32)),
            ngram_usage=arrays.get("ngram_usage", np.zeros((len(ngram_counts), 2), np.int32)),
        )
