"""Character-by-character normalisation."""

from hypothesis import given
from hypothesis import strategies as st

from cwsflow.model.text.folding import fold_text


def test_folding_normalizes_script_width_digits_letters_and_spaces():
    assert fold_text("臺灣１２３ＡbÉ，　㎡…") == "台湾000aaa, ㎡…"


@given(st.text())
def test_folding_preserves_length_and_is_idempotent(text):
    assert len(fold_text(text)) == len(text)
    assert fold_text(fold_text(text)) == fold_text(text)
