"""Fine-tuning a base model's `fast` weights on a run's corrections and labelled text."""

import tempfile
from functools import partial
from pathlib import Path

import pyarrow as pa

from ...conf.names import ModelName
from ...model.bundle import NOTICE_FILENAME
from ...model.fast.fine_tuning import fine_tune, select_consistent_words
from ...model.fast.model import FastModel
from ...model.fast.weak_labels import label_texts, remove_contradicted_words
from ...model.scoring.counts import compute_f1, count_words
from ...model.segmenter.segmenter import Segmenter
from ...model.text.corrections import apply_corrections, join_words
from ...model.text.tables import table_to_sentences
from ..data.corrected_words import find_corrected_words
from ..data.dataset import Dataset, Split
from ..registry.base_model import Base, get_stored_base
from ..registry.lineage import BaseRecord
from ..registry.stored_model import StoredModel
from ..runtime.storage import compute_cache_key
from .base_student import HELD_OUT_FILE, WEAK_LABELS_KEY, copy_inherited_files
from .candidate import Candidate, Tracker

_CACHE_VERSION = 1
# With more labelled text than this, a model that is trained from scratch is usually the better one.
_MAX_LABELED_CHARACTERS = 300_000
_AGREEMENT_CHARACTERS = 40_000


def fine_tune_base(
    tracker: Tracker, name: ModelName, seed: int, dataset: Dataset, base: Base, directory: str
) -> Candidate:
    """Fine-tune the weights of `base` in `directory`, unless the same training is complete."""
    weights = get_stored_base(dataset.store, directory)
    checksums = weights.read_manifest()["crc32"]
    candidate = tracker.get_or_create_candidate(
        name,
        compute_cache_key(_CACHE_VERSION, "fine-tuning", base.digest, checksums, dataset.key, seed),
        dataset,
        base=BaseRecord(name=base.name, digest=base.digest, directory=directory),
        word_list=weights.read_lineage().word_list,
    )
    task = partial(_train_candidate, dataset, weights, seed)
    pending_candidates = [] if candidate.stored.is_complete else [candidate]
    tracker.runtime.cluster.map(f"Fine-tune {base.name}", task, pending_candidates)
    return candidate


def _train_candidate(
    dataset: Dataset, weights: StoredModel, seed: int, candidate: Candidate
) -> None:
    manifest = weights.read_manifest()
    is_weak = manifest.get(WEAK_LABELS_KEY, False)
    base_model = FastModel.load(weights.fetch_bundle(), manifest)
    corrections, entries = dataset.read_corrections(), dataset.read_dictionary()
    words = sorted({*weights.read_corrected_words(), *find_corrected_words(dataset, ()).words})
    sentences = dataset.sample_sentences(Split.TRAIN, _MAX_LABELED_CHARACTERS)
    sentences = apply_corrections(join_words(sentences, words), corrections)
    model = remove_contradicted_words(base_model, corrections, entries) if is_weak else base_model
    model = fine_tune(model, sentences, corrections, is_weak, seed)
    words = select_consistent_words(model, words, corrections)

    if is_weak:
        has_labels = weights.store.has_table(HELD_OUT_FILE)
        base_labels = weights.store.read_table(HELD_OUT_FILE) if has_labels else corrections[:0]
    else:
        texts = dataset.sample_sentences(Split.RAW, _AGREEMENT_CHARACTERS)["text"].to_pylist()
        base_labels = label_texts(weights.load_segmenter(()).cut_batch, texts)
    agreement = _measure_agreement(Segmenter(model, [*words, *entries]), base_labels)
    assert candidate.lineage.base
    record = candidate.lineage.base.model_copy(update={"agreement": agreement})
    lineage = candidate.lineage.replace_fields(base=record)
    with tempfile.TemporaryDirectory() as temporary_path:
        directory = Path(temporary_path)
        copy_inherited_files(weights, directory, NOTICE_FILENAME)
        model.save(directory, settings=manifest["settings"], lineage=lineage.to_json())
        inherited_ids = [weights.get_training_ids()]
        candidate.stored.write_files(directory, dataset, inherited_ids, corrected_words=words)


def _measure_agreement(segmenter: Segmenter, labels: pa.Table) -> float | None:
    if not len(labels):
        return None
    predictions = segmenter.cut_batch(labels["text"].to_pylist())
    counts = count_words(table_to_sentences(labels).to_word_lists(), predictions)
    return round(float(compute_f1(counts.sum(0))), 2)
