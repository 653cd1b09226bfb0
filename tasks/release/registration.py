"""Registering an evaluated candidate as a numbered version."""

import json
from typing import Any

from ..registry.client import Registry, Version
from ..registry.stored_model import BUNDLE_DIRECTORY, SCORES_FILE
from ..training.candidate import Candidate
from .evaluation import ALL_CORPORA, Evaluation
from .tag_evaluation import TagScores

_MAX_TAG_LENGTH = 5000  # MLflow's limit in its oldest database schemas


def register_candidate(
    registry: Registry,
    candidate: Candidate,
    dev_evaluation: Evaluation,
    test_evaluation: Evaluation,
    tag_scores: TagScores,
) -> Version:
    """Save the scores to storage and to MLflow, and register the candidate's bundle."""
    stored = candidate.stored
    scores = {"dev": dev_evaluation.compute_scores(), "test": test_evaluation.compute_scores()}
    metrics = [*dev_evaluation.to_metrics("dev"), *test_evaluation.to_metrics("test")]
    for split, scores_by_corpus in tag_scores.items():
        for corpus in scores_by_corpus.keys() & scores[split].keys():
            scores[split][corpus] |= scores_by_corpus[corpus]
        if (accuracy := scores_by_corpus.get(ALL_CORPORA, {}).get("tag_accuracy")) is not None:
            metrics.append((f"{split}_tag_accuracy", 0, accuracy))
    stored.store.write_json(SCORES_FILE, scores)
    registry.log_metrics(candidate.run_id, metrics)
    tags = {metric: f"{value:.2f}" for metric, _, value in metrics if "words" not in metric}
    tags |= _build_manifest_tags(stored.read_manifest())
    return registry.register_version(
        candidate.name, candidate.run_id, f"{stored.store.uri}/{BUNDLE_DIRECTORY}", tags
    )


def _build_manifest_tags(manifest: dict[str, Any]) -> dict[str, str]:
    """Return tags for MLflow's UI. They may be truncated: `manifest` has the complete values."""
    values = {"settings": manifest["settings"], "corpora": manifest["lineage"]["corpora"]}
    return {
        key: json.dumps(value, ensure_ascii=False)[:_MAX_TAG_LENGTH]
        for key, value in values.items()
    }
