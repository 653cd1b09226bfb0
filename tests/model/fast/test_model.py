import cwsflow


def test_an_unknown_ngram_has_zero_weights(bundles):
    rows = cwsflow.load(bundles["fast"]).model.rows
    assert not rows[:3].any() and rows[3:].any()
