import shutil

import pyarrow.parquet as pq
from raw_text_support import TERM, make_corpus_with_term, run_retrain
from support import get_modification_times, make_corpus, write_corpus

from cwsflow.tasks.registry.client import Registry
from cwsflow.tasks.registry.stored_model import StoredModel


def test_labels_persist_across_teachers_and_new_text_is_labeled_first(workspace, tmp_path):
    def read_labeled_texts():
        tables = map(pq.read_table, get_modification_times(workspace.root / "labels"))
        return [
            text
            for table in tables
            if "text" in table.schema.names
            for text in table["text"].to_pylist()
        ]

    write_corpus(tmp_path / "train.txt", make_corpus(400))
    write_corpus(tmp_path / "old.txt", make_corpus(3000, 1), separator="")
    write_corpus(tmp_path / "new.txt", make_corpus_with_term(60, 2), separator="")
    overrides = [
        "fast.label_characters=100",
        "fast.sure_margin=100",
        "adapt.strength=0",
        "adapt.max_drop=50",
    ]
    run_retrain(*overrides, raw=["old.txt"], models=["clnn", "fast"])
    first_texts = read_labeled_texts()
    assert 0 < len(first_texts) <= 500

    # Simulate a new teacher by registering a copy of the same weights as another version.
    registry, models_directory = Registry(workspace), workspace.root / "models"
    teacher = registry.get_version("clnn")
    run_id = registry.get_or_create_run("clnn", "copy", str(models_directory), {})
    shutil.copytree(
        models_directory / teacher.run_id, models_directory / run_id, dirs_exist_ok=True
    )
    source = teacher.source.replace(teacher.run_id, run_id)
    registry.promote_version(registry.register_version("clnn", run_id, source, teacher.tags))
    run_retrain(*overrides, raw=["old.txt", "new.txt"], models=["fast"])
    added_texts = set(read_labeled_texts()) - set(first_texts)
    assert len(read_labeled_texts()) == len(first_texts) + len(added_texts)
    assert len(added_texts) > 40 and all(TERM in text for text in added_texts)
    student = StoredModel.from_version(registry.get_version("fast", 2), workspace)
    assert student.read_lineage().teacher == "clnn:2"
    assert len(student.get_training_ids()) > 250 + len(first_texts) + len(added_texts)
