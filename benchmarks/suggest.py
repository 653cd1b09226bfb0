"""The F1 gain from labelling the spans of `cwsflow suggest`, compared with random clauses.

    python benchmarks/suggest.py --train FILE --pool FILE [--score FILE] [--seeds N]

Without `--score`, every third sentence of the pool is held out and scored. The annotator is
simulated: each span gets its gold segmentation, and a word that crosses a span's boundary is not
corrected.
"""

import argparse
import random
import re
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

from cwsflow.model.fast.training import train_fast
from cwsflow.model.segmenter.segmenter import Segmenter
from cwsflow.model.text.corrections import apply_corrections, join_words, select_corrected_words
from cwsflow.model.text.sentences import split_labeled_sentences
from cwsflow.model.text.tables import build_sentence_table, join_sentences, table_to_sentences

Lines = list[list[str]]


class Simulation:
    """A nightly run with the pool as raw text, followed by a run with corrections."""

    def __init__(self, train: pa.Table, pool: pa.Table, test: pa.Table) -> None:
        self.train = exclude_sentences(train, test)
        self.pool = exclude_sentences(pool, test)
        self.test = test
        self.gold = "\n".join(map(" ".join, table_to_sentences(self.pool).to_word_lists()))
        self.vocabulary = build_vocabulary(self.train, [self.pool])
        self.initial_segmenter = Segmenter(train_fast(self.train, *self.vocabulary, SETTINGS.fast))

    def score_with_corrections(self, lines: Lines) -> float:
        corrections = build_sentence_table(split_labeled_sentences(lines), is_labeled=True)
        words = select_corrected_words(corrections, self.train)
        text = apply_corrections(join_words(self.train, words), corrections)
        model = train_fast(
            text, *self.vocabulary, SETTINGS.fast, corrections, self.initial_segmenter.model
        )
        return score_segmenter(Segmenter(model, bundled_entries=words), self.test)

    def label_suggested_spans(self, character_count: int) -> Lines:
        labeled_texts = [join_sentences(self.train)]
        return label_suggested_spans(
            self.initial_segmenter, self.pool, character_count, labeled_texts
        )

    def label_random_clauses(self, character_count: int, seed: int) -> Lines:
        clauses = [clause.split() for clause in re.split("\n|(?<= [，；：]) ", self.gold)]
        random.Random(seed).shuffle(clauses)
        cumulative_lengths = np.cumsum([sum(map(len, words)) for words in clauses])
        return clauses[: cumulative_lengths.searchsorted(character_count, "right")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", type=Path, required=True)
    parser.add_argument("--pool", type=Path, required=True, help="labelled text of a new domain")
    parser.add_argument("--score", type=Path, help="other labelled text of that domain")
    parser.add_argument("--suggested", type=int, nargs="*", default=[1000, 3000])
    parser.add_argument("--random", type=int, nargs="*", default=[3000, 9000, 15000])
    parser.add_argument("--seeds", type=int, default=3, help="number of seeds for random clauses")
    options = parser.parse_args()
    pool = read_sentences(options.pool)
    held_out_indices = np.arange(0, len(pool), 3)
    test = read_sentences(options.score) if options.score else pool.take(held_out_indices)
    simulation = Simulation(read_sentences(options.train), pool, test)
    print(
        f"A pool of {len(join_sentences(simulation.pool)):,} characters. "
        f"F1 on {len(test):,} other sentences:"
    )
    initial_score = score_segmenter(simulation.initial_segmenter, test)
    print(f"nothing labelled   {initial_score:.2f}", flush=True)
    for character_count in options.suggested:
        score = simulation.score_with_corrections(simulation.label_suggested_spans(character_count))
        print(f"suggested {character_count:>6,}   {score:.2f}", flush=True)
    for character_count in options.random:
        scores = [
            simulation.score_with_corrections(
                simulation.label_random_clauses(character_count, seed)
            )
            for seed in range(options.seeds)
        ]
        score_range = f"{min(scores):.2f} to {max(scores):.2f}"
        print(
            f"random    {character_count:>6,}   {np.mean(scores):.2f} ({score_range})", flush=True
        )


if __name__ == "__main__":
    main()
