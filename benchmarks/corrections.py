"""Whether `fast` reproduces corrections, what they cost in F1, and whether they generalise.

    python benchmarks/corrections.py --train FILE --test FILE --pool FILE [--sentences N ...]

The corrections are the gold segmentations of the first sentences in the pool that the model
segments incorrectly. The words that it missed there are then scored in the pool's other sentences.
"""

import argparse
from pathlib import Path

import pyarrow as pa
from in_memory import exclude_sentences, read_sentences, train_fast_model

from cwsflow.model.scoring.counts import compute_f1, count_words
from cwsflow.model.segmenter.segmenter import Segmenter
from cwsflow.model.text.corrections import select_corrected_words
from cwsflow.model.text.packing import lengths_to_offsets
from cwsflow.model.text.tables import table_to_sentences


def segment_sentences(segmenter: Segmenter, sentences: pa.Table) -> list[list[str]]:
    return segmenter.cut_batch(sentences["text"].to_pylist())


def check_gold_words(segmenter: Segmenter, sentences: pa.Table) -> list[tuple[str, bool]]:
    """Return each gold word of at least two characters, and whether `segmenter` predicts it."""

    def to_word_set(words: list[str]) -> set[tuple[int, str]]:
        return set(zip(lengths_to_offsets(list(map(len, words))).tolist(), words, strict=False))

    pairs = zip(
        table_to_sentences(sentences).to_word_lists(),
        segment_sentences(segmenter, sentences),
        strict=True,
    )
    lines = [(to_word_set(gold), to_word_set(predicted)) for gold, predicted in pairs]
    return [
        (word, (start, word) in predicted)
        for gold, predicted in lines
        for start, word in gold
        if len(word) > 1
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--train", "--test", "--pool"):
        parser.add_argument(name, type=Path, required=True)
    parser.add_argument("--sentences", type=int, nargs="+", default=[20, 200])
    options = parser.parse_args()
    test = read_sentences(options.test)
    pool = exclude_sentences(read_sentences(options.pool), test)
    train = exclude_sentences(read_sentences(options.train), pa.concat_tables([test, pool]))
    champion = train_fast_model(train)
    champion_segmenter, gold = Segmenter(champion), table_to_sentences(test).to_word_lists()
    pairs = zip(
        table_to_sentences(pool).to_word_lists(),
        segment_sentences(champion_segmenter, pool),
        strict=True,
    )
    errors = pool.filter([expected != actual for expected, actual in pairs])
    for correction_count in options.sentences:
        corrections = errors[:correction_count]
        corrected_words = select_corrected_words(corrections, train)
        model = train_fast_model(train, corrections, champion, corrected_words)
        corrected_segmenter = Segmenter(model, bundled_entries=corrected_words)
        pairs = zip(
            table_to_sentences(corrections).to_word_lists(),
            segment_sentences(corrected_segmenter, corrections),
            strict=True,
        )
        missed_words = {
            word
            for word, is_correct in check_gold_words(champion_segmenter, corrections)
            if not is_correct
        }
        reproduced_count = sum(expected == actual for expected, actual in pairs)
        print(f"{reproduced_count} of {len(corrections)} corrections are reproduced")
        for name, segmenter in (("before", champion_segmenter), ("after", corrected_segmenter)):
            other_words = check_gold_words(segmenter, exclude_sentences(pool, corrections))
            outcomes = [is_correct for word, is_correct in other_words if word in missed_words]
            score = compute_f1(count_words(gold, segment_sentences(segmenter, test)).sum(0))
            print(
                f"  {name:<7}test F1 {score:.2f}; "
                f"in other sentences, {sum(outcomes)} of {len(outcomes)} are correct",
                flush=True,
            )


if __name__ == "__main__":
    main()
