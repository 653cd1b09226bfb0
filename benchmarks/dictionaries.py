"""The effect of a dictionary on a model's scores on a test set.

    python benchmarks/dictionaries.py --model fast --test TEST

A dictionary of the training words should cost almost no F1, and one of the test set's OOV words
should keep each of them as one token. The rows with `force` show the benefit of weighing entries
against the model's scores.
"""

import argparse
from copy import copy

import cwsflow
from cwsflow.model.scoring.files import evaluate_model, read_gold_corpus


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="fast")
    parser.add_argument("--test", required=True)
    options = parser.parse_args()
    base_segmenter, gold = cwsflow.load(options.model), read_gold_corpus(options.test, None, "auto")
    training_words = base_segmenter.model.get_training_words()
    oov_words = sorted({word for words in gold for word in words} - set(training_words))
    for name, words, force in (
        ("No dictionary", [], False),
        ("The training words", training_words, False),
        ("The training words, forced", training_words, True),
        ("The OOV words", oov_words, False),
        ("The OOV words, forced", oov_words, True),
    ):
        segmenter = copy(base_segmenter)
        segmenter.add_words(words, force)
        scores = evaluate_model(segmenter, gold)
        print(f"{name:<28}F1 {scores['f1']:.2f}, OOV recall {scores['oov_recall']:.1f}%")


if __name__ == "__main__":
    main()
