"""Training `fast` in one Ray task: on the gold text, and then with the teacher's labels added."""

import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from ...conf.names import ModelName
from ...conf.settings import Settings
from ...model.fast.label_selection import combine_labels
from ...model.fast.migration import CURRENT_FEATURES_FORMAT
from ...model.fast.model import FastModel
from ...model.fast.settings import FastSettings
from ...model.fast.training import train_fast as fit_fast_model
from ...model.scoring.comparison import compute_f1_gain, is_worse
from ...model.scoring.counts import compute_f1
from ...model.scoring.models import count_model_words
from ...model.scoring.raw_text_changes import find_changed_strings
from ...model.segmenter.segmenter import Segmenter
from ...model.text.corrections import apply_corrections, join_words
from ...model.text.tables import hash_examples, join_sentences
from ..data.corrected_words import CorrectedWords, find_corrected_words
from ..data.dataset import Dataset, Split
from ..data.lexicon import StoredVocabulary
from ..registry.champions import ReleasedModel
from ..registry.changed_strings import write_changed_strings
from ..registry.stored_model import StoredModel
from ..runtime.storage import compute_cache_key
from .candidate import Candidate, Tracker
from .dev_text import sample_unseen_dev
from .pseudo_label_index import TeacherRecord
from .teacher_labels import TeacherLabels

_CACHE_VERSION = 4
_DISTILLED_METRIC_PREFIX = "taught_"
_COMPARED_CHARACTERS = 1_000_000  # of raw text, in which the effect of distillation is recorded
Metrics = list[tuple[str, int, float]]  # (name, step, value)


@dataclass(frozen=True)
class StudentSettings:
    name: ModelName
    model: FastSettings
    seed: int
    # These two fields decide whether the distilled model replaces the gold-only model.
    max_drop: float
    dev_characters: int

    def to_key(self) -> dict[str, object]:
        return {
            "name": self.name,
            "model": self.model,
            "seed": self.seed,
            "max_drop": self.max_drop,
            "dev_characters": self.dev_characters,
        }

    @classmethod
    def from_settings(cls, settings: Settings, name: ModelName) -> "StudentSettings":
        return cls(
            name,
            settings.get_model_settings(name),
            settings.seed,
            settings.adapt.max_drop,
            settings.splits.dev_characters,
        )


def train_fast(
    tracker: Tracker,
    settings: StudentSettings,
    dataset: Dataset,
    vocabulary: StoredVocabulary,
    labels: TeacherLabels | None,
    champion: ReleasedModel | None = None,
    inherited_words: Collection[str] = (),
    baseline: Candidate | None = None,
) -> Candidate:
    """Train `fast`, unless the same training is already complete, and return its candidate.

    If `champion` is compatible, training preserves its segmentations where possible.
    `inherited_words` are the previous model's corrected words, which the corpus cannot outvote.

    `baseline` is the result of the same call without `labels`. Its weights are loaded instead of
    training on the gold text alone a second time.
    """
    label_tables = labels and [table_name for table_name, _ in labels.tables]
    key_inputs: list[object] = [settings, dataset.key, vocabulary.table_names, label_tables]
    corrected = CorrectedWords([], [])
    if dataset.find_shards(Split.CORRECTION):
        corrected = tracker.runtime.cluster.run_task(
            partial(find_corrected_words, dataset, inherited_words)
        )
    if corrected.contradicted_words:  # The other words change no gold label.
        key_inputs.append(corrected.contradicted_words)
    key = recipe = compute_cache_key(_CACHE_VERSION, *key_inputs)
    parent = (
        champion
        if champion and _is_compatible_parent(champion.stored, settings, dataset, tracker.word_list)
        else None
    )
    if parent:
        parent_lineage = parent.stored.read_lineage()
        key = (
            parent_lineage.key
            if parent_lineage.recipe == recipe
            else compute_cache_key(recipe, parent.version.run_id)
        )
    parent_version = parent and str(parent.version)
    candidate = tracker.get_or_create_candidate(
        settings.name, key, dataset, recipe=recipe, parent=parent_version
    )
    task = partial(
        _train_candidate,
        dataset,
        vocabulary,
        labels,
        corrected.words,
        settings,
        parent and parent.stored,
        baseline.stored if baseline else None,
    )
    pending_candidates = [] if candidate.stored.is_complete else [candidate]
    stage = f"Train {candidate.label}"
    for metrics in tracker.runtime.cluster.map(stage, task, pending_candidates):
        tracker.registry.log_metrics(candidate.run_id, metrics)
        if baseline:
            tracker.registry.copy_metric_history(baseline.run_id, candidate.run_id, ["loss"])
    return candidate


def _is_compatible_parent(
    champion: StoredModel, settings: StudentSettings, dataset: Dataset, word_list: str
) -> bool:
    """Return whether `champion` has the same settings and word list, and no stale correction.

    A removed or changed correction would otherwise persist through the champion's weights. So
    would the labels of a base model.
    """
    manifest, lineage = champion.read_manifest(), champion.read_lineage()
    old_hashes, new_hashes = map(
        hash_examples, (champion.read_corrections(), dataset.read_corrections())
    )
    return (
        manifest["format"] >= CURRENT_FEATURES_FORMAT
        and FastSettings(**manifest["settings"]) == settings.model
        and lineage.word_list == word_list
        and lineage.base is None
        and bool(np.isin(old_hashes, new_hashes).all())
    )


def _train_candidate(
    dataset: Dataset,
    vocabulary: StoredVocabulary,
    labels: TeacherLabels | None,
    corrected_words: list[str],
    settings: StudentSettings,
    parent: StoredModel | None,
    baseline: StoredModel | None,
    candidate: Candidate,
) -> Metrics:
    """Train the model, write it to `candidate.stored`, and return the metrics to log."""
    corrections, words, metrics = dataset.read_corrections(), vocabulary.read_words(), Metrics()

    def correct_labels(sentences: pa.Table) -> pa.Table:
        return apply_corrections(join_words(sentences, corrected_words), corrections)

    gold_sentences = correct_labels(
        dataset.sample_sentences(Split.TRAIN, settings.model.max_characters)
    )
    parent_model = FastModel.load(parent.fetch_bundle(), parent.read_manifest()) if parent else None
    training_ids = [parent.get_training_ids() if parent else np.empty(0, np.uint64)]
    teacher_ids = [labels.read_teacher_training_ids(dataset.store)] if labels else []
    dev = sample_unseen_dev(
        dataset, settings.dev_characters, np.concatenate(training_ids + teacher_ids)
    )

    def fit_model(
        metric_prefix: str, sentences: pa.Table, previous_model: FastModel | None
    ) -> FastModel:
        def log_loss(epoch: int, loss: float) -> None:
            metrics.append((f"{metric_prefix}loss", epoch, loss))

        return fit_fast_model(
            sentences,
            vocabulary.load(),
            words,
            settings.model,
            corrections,
            previous_model,
            settings.seed,
            log_loss,
        )

    def score_model(metric_prefix: str, model: FastModel) -> np.ndarray:
        if dev is None:
            return np.empty(0)
        counts = count_model_words(model, dev)
        dev_f1 = float(compute_f1(counts.sum(0)))
        metrics.append((f"{metric_prefix}checkpoint_dev_f1", settings.model.epochs, dev_f1))
        return counts

    if baseline:
        model = FastModel.load(baseline.fetch_bundle(), baseline.read_manifest())
    else:
        # A distilled parent would pass its teacher's errors to the baseline, and so hide them.
        is_parent_distilled = parent and parent.read_lineage().teacher
        model = fit_model("", gold_sentences, None if is_parent_distilled else parent_model)
    baseline_counts = score_model("", model)
    lineage = candidate.lineage
    if labels is not None and dev is None:
        lineage = lineage.replace_fields(unchecked=True)
    elif labels is not None:
        teacher_sentences = labels.read_sentences(dataset)
        if TeacherRecord.from_model(labels.teacher).dev_f1 < compute_f1(baseline_counts.sum(0)):
            teacher_sentences = combine_labels(teacher_sentences, model)
        teacher_sentences = correct_labels(teacher_sentences)
        all_sentences = pa.concat_tables([gold_sentences, teacher_sentences])
        distilled_model = fit_model(_DISTILLED_METRIC_PREFIX, all_sentences, parent_model)
        distilled_counts = score_model(_DISTILLED_METRIC_PREFIX, distilled_model)
        teacher_gain = round(compute_f1_gain(distilled_counts, baseline_counts), 2)
        lineage = lineage.replace_fields(teacher_gain=teacher_gain)
        # The gain is in the raw text's domain, which the dev set may not cover, so a tie passes.
        if not is_worse(distilled_counts, baseline_counts, settings.max_drop):
            term_count = labels.teacher.stored.read_lineage().terms
            raw_text = join_sentences(dataset.sample_sentences(Split.RAW, _COMPARED_CHARACTERS))
            changed_strings = find_changed_strings(model, Segmenter(distilled_model), raw_text)
            write_changed_strings(candidate.stored, changed_strings)
            model = distilled_model
            lineage = lineage.replace_fields(
                teacher=str(labels.teacher.version), teacher_terms=term_count
            )
            training_ids += [teacher_sentences["id"].to_numpy(), *teacher_ids]
    with tempfile.TemporaryDirectory() as temporary_path:
        directory = Path(temporary_path)
        vocabulary.write_notice(directory)
        model.save(directory, settings=settings.model.model_dump(), lineage=lineage.to_json())
        candidate.stored.write_files(directory, dataset, training_ids, corrected_words)
    return metrics
