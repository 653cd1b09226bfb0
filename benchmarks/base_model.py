"""The F1 of `fast` when it starts from jieba or from a bundle, before and after corrections.

    python benchmarks/base_model.py --pool FILE [--score FILE] [--raw FILE] [--train FILE]

The pool is labelled text of the new domain, and its text is also raw text. Without `--score`, every
third sentence of the pool is held out and scored. The annotator is simulated: each suggested span
gets its gold segmentation. With `--train`, a model of that corpus is a base too, and is compared
with training on the corpus and the same corrections.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
from in_memory import (
    SETTINGS,
    build_vocabulary,
    exclude_sentences,
    label_suggested_spans,
    read_sentences,
    score_segmenter,
)

from cwsflow.model.fast.fine_tuning import fine_tune, select_consistent_words
from cwsflow.model.fast.model import FastModel
from cwsflow.model.fast.training import train_fast
from cwsflow.model.fast.weak_labels import (
    MAX_RAW_CHARACTERS,
    generate_texts,
    label_texts,
    remove_contradicted_words,
    train_on_weak_labels,
)
from cwsflow.model.lexicon.word_list import read_word_list
from cwsflow.model.segmenter.jieba_segmenter import JiebaSegmenter
from cwsflow.model.segmenter.segmenter import Segmenter
from cwsflow.model.text.corrections import apply_corrections, join_words, select_corrected_words
from cwsflow.model.text.sentences import split_labeled_sentences
from cwsflow.model.text.tables import build_sentence_table, get_sentence_lengths
from cwsflow.tasks.data.dataset import sample_fraction


def learn_from_jieba(jieba: JiebaSegmenter, raw: pa.Table) -> FastModel:
    sample = sample_fraction(raw, MAX_RAW_CHARACTERS / get_sentence_lengths(raw).sum())
    generated_texts = generate_texts(jieba.list_words(), MAX_RAW_CHARACTERS, SETTINGS.seed)
    labels = label_texts(jieba.cut_batch, [*generated_texts, *sample["text"].to_pylist()])
    word_list = read_word_list(SETTINGS.word_list)
    return train_on_weak_labels(labels, [], word_list, SETTINGS.ngrams, SETTINGS.fast)


def apply_to_base(base: FastModel, corrections: pa.Table, is_weak: bool) -> Segmenter:
    model = remove_contradicted_words(base, corrections, []) if is_weak else base
    model = fine_tune(model, corrections[:0], corrections, is_weak)
    words = select_corrected_words(corrections, corrections[:0])
    return Segmenter(model, select_consistent_words(model, words, corrections))


def train_with_corpus(
    corpus: pa.Table, raw: pa.Table, corrections: pa.Table, champion: FastModel
) -> Segmenter:
    words = select_corrected_words(corrections, corpus)
    sentences = apply_corrections(join_words(corpus, words), corrections)
    vocabulary = build_vocabulary(corpus, [raw])
    return Segmenter(
        train_fast(sentences, *vocabulary, SETTINGS.fast, corrections, champion), words
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pool", type=Path, required=True)
    parser.add_argument("--score", type=Path, help="other labelled text of the domain")
    parser.add_argument("--raw", type=Path, help="more raw text of the domain")
    parser.add_argument("--train", type=Path, help="a labelled corpus of another domain")
    parser.add_argument("--suggested", type=int, nargs="+", default=[1000, 3000])
    options = parser.parse_args()
    pool = read_sentences(options.pool)
    test = read_sentences(options.score) if options.score else pool.take(np.arange(0, len(pool), 3))
    raw = pool = exclude_sentences(pool, test)
    if options.raw:
        other_text = read_sentences(options.raw, is_labeled=False)
        other_text = exclude_sentences(other_text, pa.concat_tables([pool, test]))
        raw = pa.concat_tables([other_text, pool])

    def print_score(name: str, segmenter: Segmenter | JiebaSegmenter) -> None:
        print(f"{name:<44}{score_segmenter(segmenter, test):.2f}", flush=True)

    def simulate_corrections(name: str, base: FastModel, is_weak: bool) -> pa.Table:
        print_score(f"{name}, no corrections", initial := apply_to_base(base, pool[:0], is_weak))
        for character_count in options.suggested:
            lines = label_suggested_spans(initial, pool, character_count)
            corrections = build_sentence_table(split_labeled_sentences(lines), is_labeled=True)
            segmenter = apply_to_base(base, corrections, is_weak)
            print_score(f"{name}, {character_count:,} suggested characters", segmenter)
        return corrections

    print_score("jieba itself", jieba := JiebaSegmenter())
    simulate_corrections("from jieba", learn_from_jieba(jieba, raw), is_weak=True)
    if options.train:
        corpus = exclude_sentences(read_sentences(options.train), test)
        base = train_fast(corpus, *build_vocabulary(corpus), SETTINGS.fast)
        corrections = simulate_corrections("from a bundle", base, is_weak=False)
        segmenter = train_with_corpus(corpus, raw, corrections, base)
        print_score("with its corpus, the same corrections", segmenter)


if __name__ == "__main__":
    main()
