"""Scoring the trials of a study. Trials are never registered or promoted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...conf.study import Trial
from ..data.ingest import Source, find_sources
from ..registry.client import Registry
from ..release.evaluation import Evaluation, HeldOutSet
from ..training.candidate import Candidate


@dataclass(frozen=True)
class TrialResult:
    trial: Trial
    run_id: str
    evaluations: dict[str, Evaluation]  # by split name


def find_trial_sources(trial: Trial) -> list[Source]:
    return find_sources(**trial.paths.model_dump(), parameter=trial.paths_parameter)


def select_first_seed_trials(trials: Sequence[Trial]) -> list[Trial]:
    """Return the first trial of each (corpus, variant). The others differ only in their seed."""
    first_trials = {(trial.corpus, trial.variant): trial for trial in reversed(trials)}
    return list(first_trials.values())[::-1]


def score_trial(
    registry: Registry,
    study_title: str,
    trial: Trial,
    candidate: Candidate,
    held_out_sets: Sequence[HeldOutSet],
) -> TrialResult:
    """Evaluate `candidate` on `held_out_sets`, log the scores, and finish its MLflow run."""
    evaluations = {
        held_out.split.label: held_out.evaluate_model(candidate.stored, candidate.label)
        for held_out in held_out_sets
    }
    metrics = [
        metric
        for split, evaluation in evaluations.items()
        for metric in evaluation.to_metrics(f"study_{split}")
    ]
    registry.log_metrics(candidate.run_id, metrics)
    tags = {"study": study_title, "corpus": trial.corpus, "variant": trial.variant}
    registry.finish_run(candidate.run_id, tags)
    # The report needs only the counts, and the words of a thousand trials would exhaust memory.
    without_words = {
        split: replace(evaluation, words=[]) for split, evaluation in evaluations.items()
    }
    return TrialResult(trial, candidate.run_id, without_words)
