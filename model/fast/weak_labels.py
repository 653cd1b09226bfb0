"""Train `fast` to imitate another segmenter, from the weak labels that it gives to raw text."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..files.dictionary import Entry
from ..lexicon.accessor_variety import count_ngrams_in_text
from ..lexicon.settings import NgramSettings
from ..lexicon.vocabulary import LEXICON_SCHEMA, MOST_FREQUENT_FIRST, Vocabulary
from ..lexicon.word_list import merge_dictionary, select_feature_entries
from ..segmenter.segmenter import Segmenter
from ..text.corrections import extract_chinese_words, join_words
from ..text.folding import fold_text
from ..text.sentences import split_labeled_sentences, split_raw_sentences
from ..text.tables import build_sentence_table, extract_gold_words, join_sentences
from .fine_tuning import remove_training_words
from .model import FastModel
from .settings import FastSettings
from .training import train_fast

SegmentTexts = Callable[[list[str]], list[list[str]]]
MAX_RAW_CHARACTERS = 1_000_000  # More text raises agreement, but not accuracy.
_GENERATED_CHARACTERS = 300_000
_ZIPF_RANK_OFFSET = 10
# What follows a generated word, with its probability.
_SEPARATORS = {"": 0.84, "，": 0.1, "。": 0.04, "、": 0.02}


def label_texts(segment_texts: SegmentTexts, texts: list[str]) -> pa.Table:
    """Return `texts` as labelled sentences, with the words of `segment_texts`."""
    return build_sentence_table(split_labeled_sentences(segment_texts(texts)), is_labeled=True)


def generate_texts(words: Sequence[str], max_characters: int, seed: int) -> list[str]:
    """Return sentences of random `words`, which are sorted most frequent first.

    They show a student how its teacher segments the words that the raw text lacks.
    """
    rng, character_count = np.random.default_rng(seed), min(max_characters, _GENERATED_CHARACTERS)
    weights = 1 / (np.arange(len(words)) + _ZIPF_RANK_OFFSET)
    indices = rng.choice(len(words), character_count, p=weights / weights.sum())
    separators = rng.choice(list(_SEPARATORS), character_count, p=list(_SEPARATORS.values()))
    text = "".join(words[index] + end for index, end in zip(indices, separators, strict=True))
    return split_raw_sentences(text[:character_count]).packed.to_strings()


def train_on_weak_labels(
    sentences: pa.Table,
    entries: Sequence[Entry],
    word_list: pa.Table,
    ngram_settings: NgramSettings,
    settings: FastSettings,
    previous_student: FastModel | None = None,
    seed: int = 0,
) -> FastModel:
    """Train a student on `sentences`, in which the dictionary `entries` override the labels."""
    ngrams = count_ngrams_in_text([fold_text(f"{join_sentences(sentences)}\n")], ngram_settings)
    labeled_words = pa.chunked_array([extract_gold_words(sentences).unique()])
    entries = select_feature_entries(entries, labeled_words, ngrams["ngram"])
    actions = dict(entries)
    sentences = join_words(sentences, [word for word in actions if actions[word] != "split"])
    counts = pc.value_counts(extract_gold_words(sentences)).flatten()
    lexicon = pa.table(counts, schema=LEXICON_SCHEMA).sort_by(MOST_FREQUENT_FIRST)
    vocabulary = Vocabulary.from_tables(lexicon, ngrams, merge_dictionary(word_list, entries))
    words = lexicon["word"].to_pylist()
    return train_fast(sentences, vocabulary, words, settings, champion=previous_student, seed=seed)


def remove_contradicted_words(
    student: FastModel, corrections: pa.Table, entries: Sequence[Entry]
) -> FastModel:
    """Remove the training words that would be evidence against `corrections` or `entries`.

    These are the words of `entries`, those that `student` misses in `corrections`, and those that
    it predicts there although no correction has them.
    """
    predictions = Segmenter(student).cut_batch(corrections["text"].to_pylist())
    predicted_counts = Counter(chain.from_iterable(predictions))
    gold_counts = Counter(extract_gold_words(corrections).to_pylist() if len(corrections) else ())
    missed_words = (gold_counts - predicted_counts).keys() & extract_chinese_words(corrections)
    wrong_words = {word for word in predicted_counts.keys() - gold_counts.keys() if len(word) > 1}
    entry_words = {entry.word.replace(" ", "") for entry in entries if len(entry.word) > 1}
    return remove_training_words(student, missed_words | wrong_words | entry_words)
