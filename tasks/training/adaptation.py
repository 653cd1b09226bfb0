"""Adapting a trained neural model to the domain terms of the raw text, validated on the dev set."""

import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from ...conf.settings import Settings
from ...model.catalog import load_model
from ...model.lexicon.terms import Terms
from ...model.lexicon.vocabulary import Vocabulary
from ...model.scoring.counts import CORRECT, GOLD, PREDICTED, compute_f1
from ...model.scoring.models import count_model_words
from ...model.text.tables import flatten_column, pack_folded_text
from ..data.dataset import Dataset, Split
from ..data.graphs import find_training_ngrams
from ..runtime.placement import get_worker_device
from ..runtime.storage import compute_cache_key
from .candidate import Candidate, Tracker
from .dev_text import sample_unseen_dev
from .ray_train import METRIC_NAMES
from .worker import TrainingJob

if TYPE_CHECKING:
    from ...model.neural.model import NeuralModel

_CACHE_VERSION = 3
# This much labelled text is sampled to learn which new strings its standard keeps as one word.
_LABELED_SAMPLE_CHARACTERS = 5_000_000
_STRENGTH_FRACTIONS = (1, 0.5, 0.25)  # of adapt.strength, in the order in which they are tried
_COUNT_COLUMNS = 5  # the width of the array that `count_model_words` returns


@dataclass(frozen=True)
class AdaptationSettings:
    strength: float
    max_drop: float
    dev_characters: int

    def to_key(self) -> dict[str, object]:
        return {
            "strength": self.strength,
            "max_drop": self.max_drop,
            "dev_characters": self.dev_characters,
        }

    @classmethod
    def from_settings(cls, settings: Settings) -> "AdaptationSettings":
        return cls(settings.adapt.strength, settings.adapt.max_drop, settings.splits.dev_characters)


def adapt_to_raw_text(
    tracker: Tracker, settings: AdaptationSettings, job: TrainingJob
) -> Candidate:
    """Return the candidate of `plan_adaptation`, after writing its model if that is missing."""
    trained, adapted = job.candidate, plan_adaptation(tracker, settings, job)
    if not adapted.stored.is_complete:
        tracker.registry.copy_metric_history(trained.run_id, adapted.run_id, METRIC_NAMES.values())
        task = partial(write_adapted_model, job, settings)
        stage = f"Adapt {adapted.label} to the raw text"
        tracker.runtime.cluster.map(stage, task, [adapted], may_use_gpu=True)
    return adapted


def plan_adaptation(tracker: Tracker, settings: AdaptationSettings, job: TrainingJob) -> Candidate:
    """Return a candidate for the weights of `job.candidate` and the terms of the raw text.

    Return `job.candidate` itself if there is no raw text, or if terms are disabled or unsupported.
    """
    trained, dataset, vocabulary = job.candidate, job.dataset, job.term_vocabulary
    if not (
        settings.strength and job.settings.network.supports_terms and dataset.find_shards(Split.RAW)
    ):
        return trained
    lineage = trained.stored.read_lineage()
    key = compute_cache_key(_CACHE_VERSION, settings, lineage.key, vocabulary.table_names)
    return tracker.get_or_create_candidate(
        trained.name,
        key,
        dataset,
        recipe=lineage.recipe,
        parent=lineage.parent,
        unadapted=lineage.key,
    )


def write_adapted_model(
    job: TrainingJob, settings: AdaptationSettings, adapted: Candidate, device: str | None = None
) -> None:
    """Store the model of `adapted`. By default, `device` is the one that Ray has assigned."""
    from ...model.neural.model import NeuralModel, save_with_terms

    dataset, graphs, trained = job.dataset, job.graphs, job.candidate.stored
    dev = sample_unseen_dev(dataset, settings.dev_characters, trained.get_training_ids())
    source_directory, terms, strength = trained.fetch_bundle(), Terms(), 0.0
    if dev is not None:
        model = load_model(
            source_directory, device or get_worker_device(), lambda: graphs.parses.parser.command
        )
        assert isinstance(model, NeuralModel)
        terms = _discover_terms(dataset, job.term_vocabulary.load())
        terms, strength = _select_strength(model, terms, dev, settings)
    lineage = adapted.lineage.replace_fields(
        terms=len(terms.bonuses), term_strength=strength, unchecked=dev is None
    )
    with tempfile.TemporaryDirectory() as temporary_path:
        save_with_terms(source_directory, Path(temporary_path), terms, lineage.to_json())
        adapted.stored.write_files(
            Path(temporary_path),
            dataset,
            [trained.get_training_ids()],
            trained.read_corrected_words(),
        )


def _select_strength(
    model: "NeuralModel", terms: Terms, dev: pa.Table, settings: AdaptationSettings
) -> tuple[Terms, float]:
    """Return the scaled `terms` and the greatest strength that costs at most `max_drop` dev F1.

    If every strength costs more, return no terms and 0.
    """
    has_term = _get_term_mask(dev, terms)
    # The terms cannot affect the other sentences, so count them as correct without segmenting them.
    unaffected_counts = np.zeros(_COUNT_COLUMNS, np.int64)
    unaffected_word_count = len(flatten_column(dev.filter(~has_term), "starts"))
    unaffected_counts[[GOLD, PREDICTED, CORRECT]] = unaffected_word_count

    def compute_dev_f1(active_terms: Terms) -> float:
        model.network.terms = active_terms
        counts = count_model_words(model, dev.filter(has_term)).sum(0)
        return float(compute_f1(unaffected_counts + counts))

    min_f1 = compute_dev_f1(Terms()) - settings.max_drop
    for fraction in _STRENGTH_FRACTIONS:
        strength = fraction * settings.strength
        if compute_dev_f1(scaled_terms := terms.scale_bonuses(strength)) >= min_f1:
            return scaled_terms, strength
    return Terms(), 0


def _discover_terms(dataset: Dataset, vocabulary: Vocabulary) -> Terms:
    sample = dataset.sample_sentences(Split.TRAIN, _LABELED_SAMPLE_CHARACTERS)
    return Terms.discover(vocabulary, find_training_ngrams(dataset, vocabulary), sample)


def _get_term_mask(sentences: pa.Table, terms: Terms) -> np.ndarray:
    """Return a boolean for each sentence: whether it contains any of `terms`."""
    text = pack_folded_text(sentences)
    return np.diff(np.searchsorted(terms.find_matches(text).starts, text.offsets)) > 0
