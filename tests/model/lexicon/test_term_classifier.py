"""The classifier that predicts whether a new n-gram is a word."""

import numpy as np
from support import make_sentence_table, make_vocabulary, read_peoples_daily

from cwsflow.model.lexicon.term_classifier import predict_word_log_odds
from cwsflow.model.lexicon.usage import count_usage
from cwsflow.model.text.tables import get_gold_starts, pack_folded_text


def test_the_classifier_predicts_which_new_ngrams_are_words():
    labeled_lines, raw_lines = read_peoples_daily(1400)[:1000], read_peoples_daily(1400)[1000:]
    vocabulary = make_vocabulary(labeled_lines, None, raw_lines).with_usage(
        make_sentence_table(labeled_lines)
    )
    new_ngram_ids = np.flatnonzero(vocabulary.ngram_usage[:, 0] == 0)
    log_odds = predict_word_log_odds(vocabulary, make_sentence_table(labeled_lines), new_ngram_ids)
    matches = vocabulary.ngram_trie.find_matches(pack_folded_text(make_sentence_table(raw_lines)))
    usage = count_usage(
        matches, get_gold_starts(make_sentence_table(raw_lines)), len(vocabulary.ngram_counts)
    )
    is_word = usage[new_ngram_ids, 1] > 0
    assert is_word[log_odds > 0].mean() > 0.6 > 0.1 > is_word[log_odds < -4].mean()
    assert (
        predict_word_log_odds(vocabulary, make_sentence_table(labeled_lines[:3]), new_ngram_ids)
        is None
    )
