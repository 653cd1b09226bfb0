import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from segmenter_support import load_cached

from cwsflow.model.writers import columns

ROWS = st.lists(st.none() | st.text("武汉市长江大桥a1 \n\0é😊", max_size=12), max_size=8)
COLUMN_FACTORIES = {
    "string": lambda rows: pa.array(rows, pa.string()),
    "string_view": lambda rows: pa.array(rows, pa.string_view()),
    "slice": lambda rows: pa.array(["今天", None, *rows, "明天"], pa.large_string())[2:-1],
    "chunked": lambda rows: pa.chunked_array([rows[:2], [], rows[2:]], pa.string()),
    "dictionary": lambda rows: pa.array(rows, pa.string()).dictionary_encode(),
    "polars": pl.Series,
    "polars categories": lambda rows: pl.Series(rows, dtype=pl.Categorical),
    "pandas": lambda rows: pd.Series(rows, dtype="str"),
    "pandas objects": lambda rows: pd.Series(rows, dtype=object).fillna(np.nan),
    "pandas categories": lambda rows: pd.Series(rows, dtype="category"),
    "list": list,
}


@pytest.mark.parametrize("name", COLUMN_FACTORIES)
@given(rows=ROWS, search=st.booleans())
def test_each_row_has_the_words_of_its_text_or_null(bundles, name, rows, search):
    segmenter = load_cached(bundles["fast"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(columns, "_SLICE_BYTES", 40)
        actual = segmenter.cut_arrow(COLUMN_FACTORIES[name](rows), search)
    actual.validate(full=True)
    assert (type(actual), actual.type) == (pa.ListArray, pa.list_(pa.string()))
    expected = [None if row is None else segmenter.cut_batch([row], search)[0] for row in rows]
    assert actual.to_pylist() == expected


def test_result_above_the_size_limit_is_chunked(bundles, monkeypatch):
    monkeypatch.setattr(columns, "MAX_STRING_BYTES", 10)
    actual = load_cached(bundles["fast"]).cut_arrow(pa.array(["，", None]))
    assert actual.equals(pa.chunked_array([[["，"], None]]))


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("今天", "is a str"),
        (None, "column of strings"),
        (pa.table({"text": ["今天"]}), "is a Table"),
        (pl.DataFrame({"text": ["今天"]}), "is a DataFrame"),
        (pa.array([1]), "type int64"),
        (pa.array([b"a"]), "type binary"),
        (pd.Series(["今天", 1]), "strings and nulls: .*int"),
    ],
)
def test_type_error_describes_the_invalid_column(bundles, column, message):
    with pytest.raises(TypeError, match=message):
        load_cached(bundles["fast"]).cut_arrow(column)
