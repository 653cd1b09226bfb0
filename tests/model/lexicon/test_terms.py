"""The decoder's bonus for domain terms."""

import numpy as np
import pyarrow as pa
import pytest

from cwsflow.model.lexicon import terms as terms_module
from cwsflow.model.lexicon.terms import Terms
from cwsflow.model.lexicon.vocabulary import LEXICON_SCHEMA, Vocabulary
from cwsflow.model.text.packing import PackedStrings


def test_a_term_joins_words_and_never_splits_one():
    text = PackedStrings.from_strings(["红斑狼疮与红斑"])
    terms = Terms(PackedStrings.from_strings(["红斑"]), np.ones(1, np.float32))
    bonus_positions = []

    def decode(bonuses):
        bonus_positions.append(np.nonzero(bonuses)[0].tolist())
        return np.array([1, 0, 0, 0, 1, 1, 1], np.uint8)

    Terms.from_arrays(terms.to_arrays()).decode_starts(text, decode)
    assert bonus_positions[-1] == [6]
    format_2_arrays = {
        name: value for name, value in terms.to_arrays().items() if name != "only_join"
    }
    Terms.from_arrays(format_2_arrays).decode_starts(text, decode)
    assert bonus_positions[-1] == [1, 6]


@pytest.mark.parametrize(
    ("log_odds", "expected_phrases"), [(-3, []), (0, ["遗传因素", "计算机因素"])]
)
def test_two_known_words_are_a_term_only_if_the_standard_joins_such_pairs(
    monkeypatch, log_odds, expected_phrases
):
    lexicon = pa.table([["遗传", "因素", "计算机", "性"], [9] * 4], schema=LEXICON_SCHEMA)
    compounds = ["遗传性", "特应因素", "遗传性因素", "遗传皮炎", "因素"]
    strings = [*compounds, "遗传因素", "计算机因素"]
    counts = [20] * len(strings)
    ngrams = pa.table({"ngram": strings, "count": counts, "av": counts})
    monkeypatch.setattr(
        terms_module, "predict_word_log_odds", lambda *_: np.full(len(strings), log_odds)
    )
    vocabulary = Vocabulary.from_tables(lexicon, ngrams)
    terms = Terms.discover(vocabulary, np.zeros(len(strings), bool), pa.table({}))
    assert terms.strings.to_strings() == compounds + expected_phrases
