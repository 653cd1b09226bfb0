import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st
from segmenter_support import LINES, load_cached, to_output_record

from cwsflow.model.writers.arrow import TOKEN_SCHEMA, to_token_columns
from cwsflow.model.writers.batch import segment_lines


@given(LINES, st.booleans())
def test_each_row_has_the_tokens_of_its_line(bundles, lines, search):
    segmenter, block = load_cached(bundles["fast"]), "".join(line + "\n" for line in lines)
    table = pa.table(to_token_columns(segment_lines(segmenter, block, search)), schema=TOKEN_SCHEMA)
    table.validate(full=True)
    expected = [to_output_record(segmenter.tokenize(line, search)) for line in lines]
    assert table.to_pylist() == expected
