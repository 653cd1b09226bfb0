"""Comparing two segmenters on a block of lines."""

import json

import numpy as np
from fixed_models import ConstantModel
from hypothesis import given
from hypothesis import strategies as st

from cwsflow.model.files.raw import Block
from cwsflow.model.scoring.record_diff import BlockDiffer
from cwsflow.model.scoring.segmentation_diff import ChangeSummary, SegmentationDiff
from cwsflow.model.segmenter.segmenter import Segmenter


class StartCharacterModel(ConstantModel):
    """Starts a word at every occurrence of one of `start_characters`."""

    def __init__(self, start_characters, training_words):
        super().__init__(False, training_words)
        self.start_codes = list(map(ord, start_characters))

    def predict_word_starts(self, codes):
        return np.isin(codes, self.start_codes).astype(np.uint8)


OLD = Segmenter(StartCharacterModel("甲乙", ["丙丙"]))
NEW = Segmenter(StartCharacterModel("甲丙", ["乙乙"]), ["a b"])
LINES = st.lists(st.text('甲乙丙丁ab ，"\\\r\u2028😀', max_size=12), min_size=1, max_size=6)


@given(LINES, st.booleans())
def test_records_are_emitted_for_exactly_the_lines_whose_tokens_differ(lines, search):
    block = Block("".join(f"{line}\n" for line in lines), origin=("f", 10))
    diff, records = BlockDiffer(OLD, NEW, search, emits_records=True).compare_block(block)
    expected = [
        {"text": line, "file": "f", "row": row, "old_words": [token.word for token in old]}
        | {"words": [token.word for token in new], "offsets": [list(token[1:]) for token in new]}
        for row, line in enumerate(lines, 10)
        if (old := OLD.tokenize(line, search)) != (new := NEW.tokenize(line, search))
    ]
    assert list(map(json.loads, records.splitlines())) == expected
    summary = ChangeSummary().add_diff(diff)
    assert (summary.line_count, summary.changed_line_count) == (len(lines), len(expected))


@given(LINES)
def test_diffs_from_words_and_from_spans_have_the_same_changes(lines):
    block = Block("".join(f"{line}\n" for line in lines))
    span_diff = BlockDiffer(OLD, NEW).compare_block(block).diff
    word_diff = SegmentationDiff.from_words(lines, OLD.cut_batch(lines), NEW.cut_batch(lines))
    expected = ChangeSummary().add_diff(span_diff).get_most_common(99)
    assert ChangeSummary().add_diff(word_diff).get_most_common(99) == expected
