"""The stored index of which raw text has pseudo-labels, and which teacher produced them."""

from typing import Annotated

import numpy as np
import pyarrow as pa
from pydantic import Field

from ..registry.champions import ReleasedModel
from ..registry.stored_model import StoredModel
from ..registry.stored_record import StoredRecord
from ..runtime.storage import Store, compute_cache_key

_CACHE_VERSION = 2
INDEX_PATH = f"labels/{compute_cache_key(_CACHE_VERSION)}.json"
_RELABEL_F1_GAIN = 0.5  # a new teacher relabels text if its dev F1 is higher by more than this


class TeacherRecord(StoredRecord):
    name: Annotated[str, Field(alias="name")]
    number: Annotated[int, Field(alias="number")]
    run_id: Annotated[str, Field(alias="run_id")]
    dev_f1: Annotated[float, Field(alias="dev_f1")]
    is_adapted: Annotated[bool, Field(alias="is_adapted")]

    @classmethod
    def from_model(cls, model: ReleasedModel) -> "TeacherRecord":
        version, stored = model
        return cls(
            name=version.name,
            number=version.number,
            run_id=version.run_id,
            dev_f1=float(version.tags.get("dev_f1", 0)),
            is_adapted=stored.read_lineage().is_adapted,
        )

    def is_better_than(self, other: "TeacherRecord") -> bool:
        """Return whether this teacher should relabel the text that `other` labelled."""
        return self.is_adapted > other.is_adapted or self.dev_f1 > other.dev_f1 + _RELABEL_F1_GAIN

    def is_rollback_from(self, other: "TeacherRecord") -> bool:
        """Return whether this teacher is an earlier version of the same model as `other`."""
        return self.name == other.name and self.number < other.number


class LabelBatch(StoredRecord):
    """The raw sentences in a range of a shard's rows, and the teacher that labels them."""

    text_key: Annotated[str, Field(alias="text_key")]  # identifies the shard
    first: Annotated[int, Field(alias="first")]  # the index of the range's first row
    characters: Annotated[int, Field(alias="characters")]
    teacher: Annotated[TeacherRecord, Field(alias="teacher")]

    @property
    def table_name(self) -> str:
        key = compute_cache_key(_CACHE_VERSION, self.text_key, self.first, self.teacher.run_id)
        return f"labels/{key}.parquet"


class PseudoLabelIndex(StoredRecord):
    # The batches, newest first.
    pieces: Annotated[list[LabelBatch], Field(alias="pieces")] = Field(default_factory=list)
    # The MLflow run IDs of all teachers so far.
    teachers: Annotated[list[str], Field(alias="teachers")] = Field(default_factory=list)
    # The cache key of the last run that spent its labelling budget.
    filled: Annotated[str, Field(alias="filled")] = ""

    @property
    def training_id_table(self) -> str:
        """The name of the table of sentence IDs that any of `teachers` was trained on."""
        return f"labels/{compute_cache_key(_CACHE_VERSION, self.teachers)}.parquet"


def load_label_index(
    store: Store, teacher: TeacherRecord, teacher_model: StoredModel, discard_other_teachers: bool
) -> PseudoLabelIndex:
    """Load the index, add `teacher` to it, and remove the batches that are no longer valid.

    Another teacher's batch is invalid if its table is missing or that teacher was rolled back.
    """
    index = PseudoLabelIndex(**store.read_json(INDEX_PATH) or {})
    if not store.has_table(index.training_id_table) or (
        discard_other_teachers and index.teachers != [teacher.run_id]
    ):
        index = PseudoLabelIndex()
    if teacher.run_id not in index.teachers:
        previous_ids = (
            [store.read_table(index.training_id_table)["id"].to_numpy()] if index.teachers else []
        )
        index.teachers.append(teacher.run_id)
        training_ids = np.unique(np.concatenate([teacher_model.get_training_ids(), *previous_ids]))
        store.write_table(index.training_id_table, pa.table({"id": training_ids}))
    index.pieces = [
        batch
        for batch in index.pieces
        if batch.teacher.run_id == teacher.run_id
        or (store.has_table(batch.table_name) and not teacher.is_rollback_from(batch.teacher))
    ]
    return index
