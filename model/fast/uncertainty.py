"""Uncertainty sampling: select the spans of raw text that the teacher model should label."""

import numpy as np
import pyarrow as pa

from ..lexicon.terms import Terms
from ..native.boundary_kernel import MARGIN_UNITS_PER_NAT, BoundaryKernel
from ..text.folding import get_folding_table
from ..text.packing import NEWLINE_CODE, PackedStrings, decode, encode
from ..text.tables import join_sentences

_CLAUSE_ENDS = encode("\n，；：,;:")


def select_low_margin_spans(
    sentences: pa.Table, student: BoundaryKernel, margin_threshold: float, terms: Terms
) -> tuple[np.ndarray, list[str]]:
    """Return the sentence index and the text of each run of consecutive selected clauses.

    A clause is selected if `student` has a margin below `margin_threshold` (in nats) at some gap.
    It is also selected if it contains one of the teacher's `terms`, where the student may be wrong
    with a high margin.
    """
    codes = encode(f"{join_sentences(sentences)}\n")
    needs_label = student.predict_boundaries(codes)[1] < margin_threshold * MARGIN_UNITS_PER_NAT
    folded_text = PackedStrings(get_folding_table()[codes], np.array([0, len(codes)]))
    needs_label[terms.find_matches(folded_text).starts] = True
    clause_ids = np.cumsum(np.isin(np.roll(codes, 1), _CLAUSE_ENDS))
    is_selected = (np.bincount(clause_ids, needs_label)[clause_ids] > 0) & (codes != NEWLINE_CODE)
    bounds = np.flatnonzero(np.diff(is_selected, prepend=False)).reshape(-1, 2)
    text, sentence_indices = decode(codes), np.cumsum(codes == NEWLINE_CODE)[bounds[:, 0]]
    spans = [text[start:end].strip() for start, end in bounds.tolist()]
    return sentence_indices[np.array(list(map(bool, spans)), bool)], list(filter(None, spans))
