"""Pseudo-labelling raw text with a neural teacher, for distillation into `fast`.

Labels stay in storage when the teacher is replaced, so they accumulate across runs.
"""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from ...model.fast.model import FastModel
from ...model.fast.uncertainty import select_low_margin_spans
from ...model.text.packing import PackedStrings, lengths_to_offsets
from ...model.text.tables import SENTENCE_SCHEMA, get_sentence_lengths, group_by_sentence
from ..data.dataset import Dataset, ShardSubset, Split
from ..registry.champions import ReleasedModel
from ..registry.stored_model import StoredModel
from ..runtime.context import Runtime
from ..runtime.placement import get_worker_device
from ..runtime.storage import Store, compute_cache_key
from .pseudo_label_index import (
    INDEX_PATH,
    LabelBatch,
    PseudoLabelIndex,
    TeacherRecord,
    load_label_index,
)

_ROWS_PER_BATCH = 500
# The priorities of raw text. Lower values are labelled first.
_NEW_SHARD_PRIORITY, _OLD_SHARD_PRIORITY, _RELABEL_PRIORITY = range(3)


@dataclass(frozen=True)
class LabelSettings:
    max_new_characters: int  # the labelling budget of one run
    max_total_characters: int  # the limit on the labelled raw text that training uses
    margin_threshold: float  # a clause is labelled if the student has a lower margin in it
    discard_other_teachers: bool  # this also removes the influence of their training text

    def to_key(self) -> dict[str, object]:
        return {
            "new_characters": self.max_new_characters,
            "most_characters": self.max_total_characters,
            "sure_margin": self.margin_threshold,
            "forget": self.discard_other_teachers,
        }


@dataclass(frozen=True)
class TeacherLabels:
    teacher: ReleasedModel  # the most recent teacher
    tables: list[tuple[str, int]]  # (name of a label table, index of its source shard)
    training_id_table: str

    def read_sentences(self, dataset: Dataset) -> pa.Table:
        """Read the labels, except of sentences that are now held out or have gold labels."""
        shard_indices = {shard_index for _, shard_index in self.tables}
        raw_ids = np.concatenate(
            [dataset.read_sentences(index, Split.RAW)["id"].to_numpy() for index in shard_indices]
        )
        table = pa.concat_tables(dataset.store.read_table(name) for name, _ in self.tables)
        return table.filter(np.isin(table["id"].to_numpy(), raw_ids))

    def read_teacher_training_ids(self, store: Store) -> np.ndarray:
        """Read the IDs of the sentences that any of the teachers was trained on."""
        return store.read_table(self.training_id_table)["id"].to_numpy()


def label_raw_text(
    runtime: Runtime,
    settings: LabelSettings,
    dataset: Dataset,
    teacher: ReleasedModel,
    student: StoredModel,
    old_shards: Container[str],
    parser_command: tuple[str, ...],
) -> TeacherLabels | None:
    """Label about `max_new_characters` more raw text, and return all valid labels, if any.

    Text outside `old_shards` is labelled first, then other unlabelled text, then text that a weaker
    teacher labelled. Within that text, a clause is labelled only if `student` has a low margin in
    it, or if it contains one of the teacher's terms.
    """
    store, teacher_record = runtime.store, TeacherRecord.from_model(teacher)
    index = load_label_index(store, teacher_record, teacher.stored, settings.discard_other_teachers)
    shard_indices = {
        dataset.shards[shard_index].text_key: shard_index
        for shard_index in dataset.find_shards(Split.RAW)
    }
    # The budget is spent once per key, so a repeated or resumed run labels nothing more.
    if index.filled != (key := compute_cache_key(settings, dataset.key, teacher_record.run_id)):
        new_batches = _select_batches(
            dataset, index, teacher_record, old_shards, settings.max_new_characters
        )
        replaced_ranges = {(batch.text_key, batch.first) for batch in new_batches}
        old_batches = [
            batch for batch in index.pieces if (batch.text_key, batch.first) not in replaced_ranges
        ]
        index.pieces, index.filled = [*new_batches, *old_batches], key
    store.write_json(INDEX_PATH, index.model_dump())

    batches = [batch for batch in index.pieces if batch.text_key in shard_indices]
    offsets = lengths_to_offsets([batch.characters for batch in batches])[:-1]
    used_batches = batches[: np.count_nonzero(offsets < settings.max_total_characters)]
    runtime.record_usage(
        [INDEX_PATH, index.training_id_table, *(batch.table_name for batch in batches)]
    )
    jobs = [
        (
            batch.table_name,
            dataset.get_subset(shard_indices[batch.text_key], Split.RAW),
            batch.first,
        )
        for batch in used_batches
        if not store.has_table(batch.table_name)
    ]
    task = partial(_label_batch, teacher.stored, student, settings.margin_threshold, parser_command)
    runtime.cluster.map(f"Label raw text with {teacher.version}", task, jobs, may_use_gpu=True)
    tables = [(batch.table_name, shard_indices[batch.text_key]) for batch in used_batches]
    return TeacherLabels(teacher, tables, index.training_id_table) if tables else None


def _select_batches(
    dataset: Dataset,
    label_index: PseudoLabelIndex,
    teacher: TeacherRecord,
    old_shards: Container[str],
    character_budget: int,
) -> list[LabelBatch]:
    """Select batches for `teacher` in priority order, until `character_budget` is spent."""
    teachers_by_range = {
        (batch.text_key, batch.first): batch.teacher for batch in label_index.pieces
    }
    batch_counts, queue = Counter[tuple[int, int]](), []
    for shard_index in sorted(
        dataset.find_shards(Split.RAW), key=lambda index: dataset.shards[index].text_key
    ):
        shard, corpus_index = dataset.shards[shard_index], dataset.corpus_indices[shard_index]
        shard_priority = _OLD_SHARD_PRIORITY if shard.name in old_shards else _NEW_SHARD_PRIORITY
        for first_row in range(0, shard.sentence_count, _ROWS_PER_BATCH):
            previous_teacher = teachers_by_range.get((shard.text_key, first_row))
            if previous_teacher is None or teacher.is_better_than(previous_teacher):
                priority = _RELABEL_PRIORITY if previous_teacher else shard_priority
                # Corpora are served round-robin, so that a large one cannot exhaust the budget.
                batch_counts[priority, corpus_index] += 1
                round_number = batch_counts[priority, corpus_index]
                queue.append((priority, round_number, shard_index, first_row))
    batches = []
    for *_, shard_index, first_row in sorted(queue):
        if character_budget <= 0:
            break
        sentences = _read_batch(dataset.get_subset(shard_index, Split.RAW), first_row)
        if character_count := int(get_sentence_lengths(sentences).sum()):
            text_key = dataset.shards[shard_index].text_key
            batches.append(
                LabelBatch(
                    text_key=text_key, first=first_row, characters=character_count, teacher=teacher
                )
            )
            character_budget -= character_count
    return batches


def _read_batch(subset: ShardSubset, first_row: int) -> pa.Table:
    table = subset.store.read_table(subset.shard)
    rows = slice(first_row, first_row + _ROWS_PER_BATCH)
    return table[rows].filter(subset.get_row_mask(table)[rows])


def _label_batch(
    teacher: StoredModel,
    student: StoredModel,
    margin_threshold: float,
    parser_command: tuple[str, ...],
    job: tuple[str, ShardSubset, int],
) -> None:
    import torch

    from ...model.neural.devices import enable_mixed_precision
    from ...model.neural.model import NeuralModel

    table_name, subset, first_row = job
    sentences, segmenter = _read_batch(subset, first_row), teacher.load_segmenter(parser_command)
    teacher_model, student_model = segmenter.model, student.load_segmenter(parser_command).model
    assert isinstance(teacher_model, NeuralModel) and isinstance(student_model, FastModel)
    rows, texts = select_low_margin_spans(
        sentences, student_model.compiled, margin_threshold, teacher_model.network.terms
    )
    # Mixed precision lets a near tie depend on the batch. Users' results must not, but labels may.
    with enable_mixed_precision(torch.device(get_worker_device()), "auto"):
        spans = segmenter.spans("\n".join(texts))
    (starts,) = group_by_sentence(
        lengths_to_offsets(PackedStrings.from_strings(texts).lengths + 1), spans[:, 0]
    )
    subset.store.write_table(
        table_name, pa.table([sentences["id"].take(rows), texts, starts], schema=SENTENCE_SCHEMA)
    )
