"""Tag accuracy on gold words, as counts of the shape that `count_words` returns.

The gold and predicted counts are equal, so the F1 of these counts is the accuracy.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from ..files.corpus_parsers import LabeledSentence
from ..tagging.corpus import has_tag_set
from ..tagging.tagger import Tagger
from .counts import CORRECT, GOLD, OOV_CORRECT, PREDICTED, Lines, Scores, summarize_counts


def count_correct_tags(gold_tags: Lines, predicted_tags: Lines) -> np.ndarray:
    """Return the counts of each sentence. A word whose gold tag is "" is not counted."""
    counts = np.zeros((len(gold_tags), OOV_CORRECT + 1), np.int64)
    counts[:, GOLD] = counts[:, PREDICTED] = [sum(map(bool, tags)) for tags in gold_tags]
    counts[:, CORRECT] = [
        sum(map(str.__eq__, expected, actual))
        for expected, actual in zip(gold_tags, predicted_tags, strict=True)
    ]
    return counts


def to_tag_scores(scores: Scores) -> Scores:
    """Convert the result of `summarize_counts` for tag counts."""
    return {"tag_accuracy": scores["recall"], "tagged_words": scores["gold_words"]}


def evaluate_tagger(
    tagger: Tagger, entry_tags: Mapping[str, str], sentences: Sequence[LabeledSentence]
) -> Scores:
    """Score the `sentences` that have tags. Return {} unless they are in the tagger's tag set."""
    gold_tags = [sentence.tags for sentence in sentences if sentence.tags]
    if not is_in_tag_set(gold_tags, tagger.tag_names):
        return {}
    word_lists = [sentence.words for sentence in sentences if sentence.tags]
    counts = count_correct_tags(gold_tags, tagger.tag_sentences(word_lists, entry_tags))
    return to_tag_scores(summarize_counts(counts))


def is_in_tag_set(gold_tags: Lines, tag_names: Sequence[str]) -> bool:
    """Return whether the text has tags, and they are from the tag set `tag_names`."""
    tag_counts = Counter(filter(None, chain.from_iterable(gold_tags)))
    return bool(tag_counts) and has_tag_set(tag_counts, tag_names)
