"""In-process training of `fast` with default settings, for simulations that train many times."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cwsflow.conf.loading import load_settings
from cwsflow.model.fast.model import FastModel
from cwsflow.model.fast.training import train_fast
from cwsflow.model.lexicon.accessor_variety import count_ngrams_in_text
from cwsflow.model.lexicon.vocabulary import LEXICON_SCHEMA, MOST_FREQUENT_FIRST, Vocabulary
from cwsflow.model.lexicon.word_list import read_word_list
from cwsflow.model.scoring.counts import compute_f1, count_words
from cwsflow.model.scoring.suggestions import suggest_spans
from cwsflow.model.segmenter.jieba_segmenter import JiebaSegmenter
from cwsflow.model.segmenter.segmenter import Segmenter
from cwsflow.model.text.corrections import apply_corrections, extract_punctuated_words, join_words
from cwsflow.model.text.folding import fold_text
from cwsflow.model.text.tables import extract_gold_words, join_sentences, table_to_sentences
from cwsflow.tasks.data.ingest import read_sentence_tables

SETTINGS = load_settings("cpu")
_WORD_LIST = read_word_list(SETTINGS.word_list)


def read_sentences(path: Path, is_labeled: bool = True) -> pa.Table:
    """Return the sentences of `path` without duplicates, in their original order."""
    file_kind = "labelled" if is_labeled else "raw"
    table = pa.concat_tables(read_sentence_tables(path, file_kind, SETTINGS.reading))
    return table.take(np.sort(np.unique(table["id"].to_numpy(), return_index=True)[1]))


def exclude_sentences(sentences: pa.Table, excluded: pa.Table) -> pa.Table:
    return sentences.filter(~np.isin(sentences["id"].to_numpy(), excluded["id"].to_numpy()))


def build_vocabulary(
    gold: pa.Table, raw: Sequence[pa.Table] = (), word_list: pa.Table = _WORD_LIST
) -> tuple[Vocabulary, list[str]]:
    """Return the vocabulary and the training words."""
    counts = pa.table(pc.value_counts(extract_gold_words(gold)).flatten(), schema=LEXICON_SCHEMA)
    lexicon = counts.sort_by(MOST_FREQUENT_FIRST)
    ngrams = count_ngrams_in_text(
        [fold_text(f"{join_sentences(table)}\n") for table in (gold, *raw)], SETTINGS.ngrams
    )
    return Vocabulary.from_tables(lexicon, ngrams, word_list), lexicon["word"].to_pylist()


def score_segmenter(segmenter: Segmenter | JiebaSegmenter, gold: pa.Table) -> float:
    words = segmenter.cut_batch(gold["text"].to_pylist())
    return float(compute_f1(count_words(table_to_sentences(gold).to_word_lists(), words).sum(0)))


def label_suggested_spans(
    segmenter: Segmenter, pool: pa.Table, character_count: int, labeled_texts: Sequence[str] = ()
) -> list[list[str]]:
    """Return the gold words of each span of `pool` that `cwsflow suggest` selects."""
    gold = "\n".join(map(" ".join, table_to_sentences(pool).to_word_lists()))
    spans = suggest_spans(segmenter, join_sentences(pool), character_count, labeled_texts)
    patterns = (" ?".join(map(re.escape, span.replace(" ", ""))) for span in spans)
    return [re.search(pattern, gold)[0].split() for pattern in patterns]


def train_fast_model(
    gold: pa.Table,
    corrections: pa.Table | None = None,
    champion: FastModel | None = None,
    corrected_words: Sequence[str] = (),
) -> FastModel:
    corrections, (vocabulary, words) = corrections or gold[:0], build_vocabulary(gold)
    text = apply_corrections(join_words(gold, corrected_words), corrections)
    words = [*words, *extract_punctuated_words(corrections)]
    return train_fast(text, vocabulary, words, SETTINGS.fast, corrections, champion)
