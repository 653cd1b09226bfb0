"""The stages that let a run start from the champion's corpora or from a base model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..conf.names import ModelName
from ..model.catalog import DEFAULT_MODEL, MODELS, NEURAL_MODELS
from ..model.errors import InputError, Parameter
from ..model.scoring.comparison import is_worse
from ..tasks.data.dataset import Dataset
from ..tasks.data.inbox import DIRECTORY_ROLES, Inbox, NightlyState
from ..tasks.data.ingest import Corpus
from ..tasks.preflight import locate_requested_base
from ..tasks.registry.aliases import find_models
from ..tasks.registry.base_model import Base
from ..tasks.registry.champions import get_verified_champion
from ..tasks.registry.inheritance import (
    find_model_to_continue,
    find_predecessor,
    inherit_overrides,
    read_recorded_corpora,
)
from ..tasks.registry.starting_point import StartingPoint, is_continuation, select_starting_point
from ..tasks.registry.stored_model import StoredModel
from ..tasks.registry.version import Version
from ..tasks.release.comparison import MIN_RANKING_SENTENCE_COUNT, get_paired_counts
from ..tasks.release.evaluation import HeldOutSet
from ..tasks.run import Run
from ..tasks.training.base_student import WeakLabelSettings, prepare_base_weights
from ..tasks.training.candidate import Candidate
from ..tasks.training.fine_tuning import fine_tune_base
from .prefect_integration import run_stage
from .training import TrainingSpec, create_tracker, distill_student

_STAGE = "Select the starting point"


def start_retraining(
    run: Run, corpora: list[Corpus], models: Sequence[ModelName], base: str
) -> StartingPoint:
    """Return the input of `retrain`, whose parameters name `corpora` and `base`."""
    roles, previous = {corpus.role for corpus in corpora}, None
    if "train" not in roles and (previous := find_model_to_continue(run.registry, models)):
        previous = find_predecessor(run.registry, previous.version.name) or previous
    elif not run.settings.is_cold_start:
        inputs = run.runtime, run.registry, models, roles
        corpora += run_stage("Inherit corrections and dictionaries", inherit_overrides, *inputs)
    if not ((request := locate_requested_base(run, base)) or previous):
        return StartingPoint(corpora)
    arguments = run.runtime, corpora, request, previous, False, _had_inbox_corpus(run)
    return run_stage(_STAGE, select_starting_point, *arguments)


def start_nightly_run(
    run: Run, inbox: Inbox, corpora: list[Corpus], models: list[ModelName]
) -> tuple[StartingPoint | None, list[ModelName]]:
    """Return the input of a nightly run, or None if there is nothing to train, and its models.

    A labelled corpus in the inbox replaces the champion's input, unless that champion is already
    a continuation. Then the corpus is added, so a small file never replaces a base model.
    """
    request, previous = locate_requested_base(run), find_model_to_continue(run.registry, models)
    trained_paths = NightlyState.load_state(run.workspace).digests
    had_corpus = _had_inbox_corpus(run)
    if has_corpus := any(corpus.role == "train" for corpus in corpora):
        if previous and (run.settings.is_cold_start or not is_continuation(previous)):
            previous = None
    elif not (trained_paths or any(corpus.shards for corpus in corpora)):
        return None, models
    elif previous and had_corpus and read_recorded_corpora(previous.stored) is None:
        previous = None  # It may have been trained on the labelled text that was removed.
    start = StartingPoint(corpora)
    if request or previous:
        inputs = run.runtime, corpora, request, previous, True, had_corpus
        start = run_stage(_STAGE, select_starting_point, *inputs)
    if start.base or start.has_training_corpus:
        return (start, models) if has_corpus else select_models(run, start, models)
    if had_corpus or inbox.rejected_files or inbox.incomplete_files:
        return None, models
    raise InputError(
        "nothing is trained, because there is no model to start from: put a corpus in "
        "inbox/labelled, or set `base_model: jieba` in config.yaml"
    )


def _had_inbox_corpus(run: Run) -> bool:
    """Return whether the last nightly run read a corpus in inbox/labelled."""
    paths = NightlyState.load_state(run.workspace).digests
    return any(DIRECTORY_ROLES[Path(path).parts[0]] == "train" for path in paths)


def select_models(
    run: Run, start: StartingPoint, models: Sequence[ModelName]
) -> tuple[StartingPoint, list[ModelName]]:
    """Select the models that a run without its own labelled corpus trains.

    If all models are requested, which is the default, a neural model is trained only if its
    champion has the run's settings. Otherwise one correction would start hours of training.
    """
    neural_names = [name for name in NEURAL_MODELS if name in models]
    if is_default := set(models) == set(MODELS):
        registered = find_models(run.registry)
        champions = {name: model.champion for name, model in registered.items() if model.champion}
        neural_names = [name for name in neural_names if name in champions]
    omitted, reason = list[ModelName](), f"only {DEFAULT_MODEL} can start from a base model"
    if not start.has_training_corpus:
        omitted = neural_names
        if omitted and DEFAULT_MODEL not in models:
            message = f"{omitted[0]} needs a labelled corpus in ", Parameter("train"), f": {reason}"
            raise InputError(message, parameter="train")
    elif is_default:
        omitted = [name for name in neural_names if _has_other_settings(run, champions[name])]
        reason = (
            "other settings than the champion's need a full training: use the champion's preset, "
            "or name the model"
        )
    notices = [f"{' and '.join(omitted)}: not trained, because {reason}."] if omitted else []
    selected = {*neural_names, DEFAULT_MODEL} - set(omitted)
    start = replace(start, notices=[*start.notices, *notices])
    return start, [name for name in models if name in selected]


def _has_other_settings(run: Run, champion: Version) -> bool:
    stored = StoredModel.from_version(champion, run.workspace)
    settings = run.settings.get_model_settings(champion.name)
    return (
        not stored.find_corruption() and settings.from_manifest(stored.read_manifest()) != settings
    )


def train_from_base(
    run: Run, dataset: Dataset, base: Base, dev: HeldOutSet, student: TrainingSpec | None
) -> Candidate:
    """Fine-tune `base`. `student` is None if the run has no labelled training text.

    If it has enough of that text, a model is also trained on it alone. That model is returned if it
    is significantly better on `dev`.
    """
    name: ModelName = DEFAULT_MODEL
    champion = None if run.settings.is_cold_start else get_verified_champion(run.registry, name)
    record = champion.stored.read_lineage().base if champion else None
    previous_directory = record.directory if record and record.digest == base.digest else None
    settings = WeakLabelSettings.from_settings(run.settings)
    inputs = settings, dataset, base, previous_directory, dev.segmenter.segment_texts
    directory = run_stage(f"Prepare {base.name}", prepare_base_weights, run.runtime, *inputs)
    arguments = create_tracker(run, name), name, run.settings.seed, dataset, base, directory
    fine_tuned = run_stage(f"Train {name} from {base.name}", fine_tune_base, *arguments)
    if student is None or len(dev.table) < MIN_RANKING_SENTENCE_COUNT:
        return fine_tuned
    from_scratch = distill_student(student, dev)
    fine_tuned_scores, from_scratch_scores = (
        run_stage(f"Evaluate {label} on dev", dev.evaluate_model, candidate.stored, label)
        for candidate, label in ((fine_tuned, f"{name} from {base.name}"), (from_scratch, name))
    )
    counts = get_paired_counts(fine_tuned_scores, from_scratch_scores)
    return from_scratch if is_worse(*counts) else fine_tuned
