"""Usage counts of strings in labelled text."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support import make_corpus, make_sentence_table, make_vocabulary

from cwsflow.model.lexicon.usage import count_in_fold_usage
from cwsflow.model.text.tables import get_gold_starts, pack_folded_text


@given(st.integers(0, 100), st.integers(5, 200))
def test_in_fold_usage_matches_a_naive_count(seed, fold_characters):
    lines = [*make_corpus(8, seed), ["武汉", "市长", "江"]]
    table, vocabulary = make_sentence_table(lines), make_vocabulary(lines)
    matches, starts = (
        vocabulary.word_trie.find_matches(pack_folded_text(table)),
        get_gold_starts(table),
    )
    rows = [
        (
            start // fold_characters,
            entry,
            np.r_[starts, 1][start : start + length + 1].tolist() == [1, *[0] * (length - 1), 1],
        )
        for start, length, entry in zip(*matches, strict=True)
    ]
    fold_flags = [[other[2] for other in rows if other[:2] == row[:2]] for row in rows]
    assert count_in_fold_usage(matches, starts, fold_characters).tolist() == [
        [len(flags), sum(flags)] for flags in fold_flags
    ]
