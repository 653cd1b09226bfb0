"""Helpers for the tests of adaptation and distillation, which train with raw text."""

import random

from support import make_corpus

from cwsflow.flows.retrain import retrain

TERM = "历史天气"  # two known words that are never adjacent in the labelled text


def make_corpus_with_term(line_count, seed):
    """Return the lines of `make_corpus`, each with TERM inserted at a random position."""
    choose = random.Random(seed).choice
    lines = make_corpus(line_count, seed)
    for words in lines:
        words.insert(choose([1, 2, 3, 4, 5]), TERM)
    return lines


def run_retrain(*overrides, models=("hgnseg", "fast"), **paths):
    """Run the `retrain` flow on train.txt in the current directory, without a parser."""
    all_overrides = ["parser=none", "workers.cpus=1", *overrides]
    return retrain(
        ["train.txt"], **paths, models=list(models), preset="smoke", overrides=all_overrides
    )
