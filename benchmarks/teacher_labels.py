"""The F1 of a teacher, of `fast`, and of the labels that combine the two.

python benchmarks/teacher_labels.py --teacher BUNDLE --student BUNDLE GOLD...
"""

import argparse
from pathlib import Path

import pyarrow as pa
from in_memory import read_sentences

import cwsflow
from cwsflow.model.fast.label_selection import combine_labels
from cwsflow.model.fast.weak_labels import label_texts
from cwsflow.model.scoring.counts import compute_f1, count_words
from cwsflow.model.text.tables import table_to_sentences


def score_labels(gold: pa.Table, labels: pa.Table) -> float:
    word_lists = (table_to_sentences(table).to_word_lists() for table in (gold, labels))
    return float(compute_f1(count_words(*word_lists).sum(0)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--teacher", type=Path, required=True)
    parser.add_argument("--student", type=Path, required=True, help="trained without a teacher")
    parser.add_argument("--step", type=int, default=1, help="score every STEP-th sentence")
    parser.add_argument("paths", type=Path, nargs="+", metavar="GOLD")
    options = parser.parse_args()
    teacher, student = cwsflow.load(options.teacher), cwsflow.load(options.student)
    for path in options.paths:
        gold = read_sentences(path)[:: options.step]
        student_labels, teacher_labels = (
            label_texts(model.cut_batch, gold["text"].to_pylist()) for model in (student, teacher)
        )
        all_labels = student_labels, teacher_labels, combine_labels(teacher_labels, student.model)
        scores = (score_labels(gold, labels) for labels in all_labels)
        print("{}: student {:.2f}, teacher {:.2f}, combined {:.2f}".format(path, *scores))


if __name__ == "__main__":
    main()
