import numpy as np
import pytest
from smoke_networks import LINES
from support import make_sentence_table, make_vocabulary, train_tiny_model

import cwsflow
from cwsflow.conf.loading import load_settings
from cwsflow.model.lexicon.terms import Terms
from cwsflow.model.neural.model import save_with_terms
from cwsflow.model.segmenter.segmenter import Segmenter


@pytest.mark.parametrize("name", ["hgnseg", "clnn"])
def test_the_default_term_bonus_changes_only_low_margin_predictions(name, tmp_path):
    raw_lines = [
        [left, "问题", "历史", right]
        for left, right in zip("他在去到从看买", "了过着茶看买从", strict=True)
    ]
    raw_lines += [[left, "天气", "点心", "茶"] for left in "他在去到从看买"]  # never without 茶
    raw_lines += [[left, "生命", "起源", right] for left, *_, right in raw_lines[:7]]
    vocabulary = make_vocabulary(raw_lines)
    is_labeled = np.array(
        ["生命" in ngram or "起源" in ngram for ngram in vocabulary.ngrams.to_strings()]
    )
    terms = Terms.discover(vocabulary, is_labeled, make_sentence_table(LINES))
    assert {ngram for ngram in terms.strings.to_strings() if len(ngram) > 2} == {
        "问题历史",
        "天气点心茶",
    }
    # The corpus joins two compounds in 2 of 5 equal sentences, and never joins the third.
    ambiguous_compounds = [["问题", "历史"], ["生命", "起源"]]
    compounds = [*ambiguous_compounds * 3, *[["".join(parts)] for parts in ambiguous_compounds] * 2]
    lines = [["他", "看", *words, "。"] for words in [*compounds, ["天气", "点心", "茶"]]] * 12
    (source_directory := tmp_path / "source").mkdir()
    train_tiny_model(name, lines, source_directory, epochs=30)
    save_with_terms(
        source_directory, tmp_path, terms.scale_bonuses(load_settings().adapt.strength), {}
    )
    texts = ["他看問題歷史。", "他看生命起源。", "他看天气点心茶。"]
    before, after = (cwsflow.load(path).cut_batch(texts) for path in (source_directory, tmp_path))
    assert (before[0][2:-1], after[0][2:-1]) == (["問題", "歷史"], ["問題歷史"])
    assert after[1:] == before[1:] and [len(words) for words in after[1:]] == [5, 6]
    model = cwsflow.load(tmp_path).model
    unadapted_model = model.copy_without_raw_text()
    assert Segmenter(unadapted_model).cut_batch(texts) == before
    assert Segmenter(model).cut_batch(texts) == after
    assert unadapted_model.copy_without_raw_text() is None
