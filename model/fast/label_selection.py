"""Combine a teacher's labels with the segmentation of a student that is the better model on dev.

Such a student is usually right where it is confident. The teacher is still the better judge of
words that the labelled text lacks, above all of those that it finds repeatedly.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..native.boundary_kernel import MARGIN_UNITS_PER_NAT
from ..segmenter.segmenter import Segmenter
from ..text.packing import encode, lengths_to_offsets
from ..text.tables import (
    count_gold_words,
    extract_gold_words,
    find_gold_spans,
    get_sentence_lengths,
    group_by_sentence,
    join_sentences,
)
from .model import FastModel

# The student overrides the teacher from these margins on, in nats. They are for a teacher's word
# that is a training word, a new word that it outputs once, and a new word that it repeats.
_MIN_MARGINS = np.array([1, 2.5, np.inf])


def combine_labels(teacher_sentences: pa.Table, student: FastModel) -> pa.Table:
    """Return `teacher_sentences` with the words of `student` where it is more reliable.

    Each span between two boundaries that both models predict is decided as a whole.
    """
    if not len(teacher_sentences):
        return teacher_sentences
    text = f"{join_sentences(teacher_sentences)}\n"
    rows = np.repeat(np.arange(len(teacher_sentences)), count_gold_words(teacher_sentences))
    teacher_spans = find_gold_spans(teacher_sentences) + rows[:, None]
    student_spans = Segmenter(student).spans(text)
    is_teacher_boundary, is_student_boundary = np.zeros((2, len(text)), bool)
    is_teacher_boundary[teacher_spans] = is_student_boundary[student_spans] = True
    span_ids = np.cumsum(is_teacher_boundary & is_student_boundary)

    margins = student.compiled.predict_boundaries(encode(text))[1] / MARGIN_UNITS_PER_NAT
    span_margins, min_margins = np.zeros((2, span_ids[-1] + 1))
    np.maximum.at(span_margins, span_ids, margins * (is_teacher_boundary != is_student_boundary))
    word_classes = _classify_words(extract_gold_words(teacher_sentences), student)
    np.maximum.at(min_margins, span_ids[teacher_spans[:, 0]], _MIN_MARGINS[word_classes])
    uses_student = (span_margins >= min_margins)[span_ids]

    teacher_starts, student_starts = teacher_spans[:, 0], student_spans[:, 0]
    positions = np.union1d(
        teacher_starts[~uses_student[teacher_starts]], student_starts[uses_student[student_starts]]
    )
    offsets = lengths_to_offsets(get_sentence_lengths(teacher_sentences) + 1)
    columns = teacher_sentences["id"], teacher_sentences["text"]
    return pa.table(
        [*columns, *group_by_sentence(offsets, positions)], schema=teacher_sentences.schema
    )


def _classify_words(words: pa.Array, student: FastModel) -> np.ndarray:
    """Return each word's index in _MIN_MARGINS."""
    encoded = words.dictionary_encode()
    distinct_words, indices = encoded.dictionary, encoded.indices.to_numpy()
    is_known = pc.is_in(distinct_words, pa.array(student.get_training_words(), pa.string()))
    is_new = pc.and_not(pc.greater(pc.utf8_length(distinct_words), 1), is_known)
    return (np.bincount(indices).clip(max=2) * is_new.to_numpy(zero_copy_only=False))[indices]
