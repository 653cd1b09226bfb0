"""The flow that retrains on the workspace's inbox if its content has changed."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas import State

from ..conf.names import ModelName
from ..model.errors import FileError, InputError
from ..tasks.data.inbox import Inbox, NightlyState, list_corpus_names, save_inbox_state, scan_inbox
from ..tasks.data.ingest import OVERRIDE_ROLES, Corpus, ingest_sources
from ..tasks.data.removals import find_shrunken_files, list_changed_files, plan_removals
from ..tasks.preflight import check_resources, compute_pretrained_digests
from ..tasks.registry.aliases import (
    find_models,
    find_valid_champions,
    list_reminders,
    restore_deleted_champions,
)
from ..tasks.registry.starting_point import StartingPoint
from ..tasks.registry.stored_model import StoredModel
from ..tasks.release.report import Report
from ..tasks.release.standards import StandardCheck, check_standard
from ..tasks.release.tabulation import Table, format_markdown
from ..tasks.run import Run
from ..tasks.runtime.connection import preload_modules
from ..tasks.runtime.storage import compute_cache_key
from ..tasks.training.fast import train_fast
from .notifications import add_notification_hooks
from .parameter_names import format_for_ui
from .prefect_integration import (
    OverridesField,
    PresetField,
    create_completed_state,
    create_flow,
    describe_field,
    open_flow_run,
    run_stage,
)
from .preparation import read_corpora
from .retrain import run_training_pipeline
from .starting_point import start_nightly_run
from .storage_maintenance import free_unused_storage
from .training import compare_standards

# These settings are not in the input key, because a change to them does not require retraining.
_NON_TRAINING_SETTINGS = {"nightly", "project", "train_parser", "warm_start"}
_MAX_WARNINGS_IN_MESSAGE = 10


@add_notification_hooks
@create_flow
def nightly(
    models: Annotated[
        list[ModelName], describe_field("Models to train. Default: the setting nightly.models.")
    ] = [],
    preset: PresetField = "cpu",
    warm_start: Annotated[
        bool | None,
        describe_field("Start from the champions' weights. Default: the setting warm_start."),
    ] = None,
    overrides: OverridesField = [],
) -> State:
    """Retrain on the inbox, unless nothing has changed since the last run."""
    warm_start_overrides = [] if warm_start is None else [f"warm_start={warm_start}"]
    with open_flow_run(preset, [*warm_start_overrides, *overrides]) as run:
        settings, models = run.settings, models or list(run.settings.nightly.models)
        run.runtime.cluster.on_started = partial(_prepare_for_training, run)
        inbox = run_stage(
            "Scan the inbox", scan_inbox, run.workspace, settings.nightly.settle_seconds
        )
        restorations = restore_deleted_champions(run.registry)
        corpora, standard = _read_valid_corpora(run, inbox)
        warnings, report, state_name = _report_excluded_files(inbox), None, "NothingNew"
        start, models = start_nightly_run(run, inbox, corpora, models)
        if start is None:
            if inbox.rejected_files:
                raise InputError(
                    " ".join(["Nothing is trained, because no usable file is left.", *warnings])
                )
            sentences = ["inbox/labelled contains no corpus yet.", *restorations]
        elif (
            _is_up_to_date(run, key := _compute_input_key(run, start, models), models)
            and not restorations
        ):
            # Files may have been renamed, or restored after their removal was confirmed.
            save_inbox_state(run.workspace, inbox, NightlyState.load_state(run.workspace))
            sentences = ["The inbox has not changed."]
        else:
            inbox.require_held_out()
            check_resources(run, models)
            notices = [*restorations, *warnings]
            report = _train_on_inbox(run, inbox, key, start, standard, models, notices)
            free_unused_storage(run, settings.nightly.keep_versions)
            state_name, sentences = "Completed", [report.summary, *report.notices]
        if report is None:
            sentences += [*warnings, *list_reminders(run.registry)]
    state_name = "FilesSetAside" if inbox.needs_attention else state_name
    return create_completed_state(" ".join(sentences), report, state_name)


def _train_on_inbox(
    run: Run,
    inbox: Inbox,
    key: str,
    start: StartingPoint,
    standard: StandardCheck,
    models: Sequence[ModelName],
    notices: Sequence[str],
) -> Report:
    """Run the training pipeline, and save the state for the next run.

    After a confirmed removal, every run trains from scratch until its champions are replaced.
    """
    state, registered_models = NightlyState.load_state(run.workspace), find_models(run.registry)
    champions = filter(None, (model.champion for model in registered_models.values()))
    champion_runs = {champion.name: champion.run_id for champion in champions}
    removed_files, outdated_runs, removals = plan_removals(inbox, state, champion_runs, models)
    if removals:
        run = run.with_settings(run.settings.model_copy(update={"warm_start": False}))
        origin = f"the base {start.base.name}" if start.base else "scratch"
        notices = [
            *notices,
            f"This run trained from {origin}, without the text removed from "
            f"{', '.join(list_corpus_names(removed_files))}.",
        ]
    report = run_training_pipeline(run, start, standard, models, notices, True, removals)
    remaining_runs = [
        run_id for name, run_id in outdated_runs.items() if name not in report.champions
    ]
    new_state = NightlyState(
        key=key,
        run=run.runtime.name,
        is_cold_start=run.settings.is_cold_start,
        pinned_models=[
            name for name, model in registered_models.items() if model.champion_record.pinned
        ],
        removed_files=removed_files if remaining_runs else {},
        outdated_runs=remaining_runs,
    )
    save_inbox_state(run.workspace, inbox, new_state)
    return report


def _prepare_for_training(run: Run) -> None:
    """Open the registry, which imports MLflow, while Ray's workers import the stages' modules.

    This is called when Ray starts, which happens only if the inbox has new text.
    """
    preload_modules(
        [function.__module__ for function in (ingest_sources, check_standard, train_fast)]
    )
    with suppress(InputError):  # the first stage that needs the registry retries, or reports it
        run.registry.open_database()


def _read_valid_corpora(run: Run, inbox: Inbox) -> tuple[list[Corpus], StandardCheck]:
    """Ingest the inbox repeatedly until no file falls back. Each repetition reuses the cache."""
    while True:
        errors: list[FileError] = []
        corpora = read_corpora(run, inbox.sources, errors)
        if errors:
            inbox.reject_files(errors)
        elif lost_fractions := _find_unconfirmed_losses(run, inbox, corpora):
            inbox.keep_shrunken_files(lost_fractions)
        elif (standard := compare_standards(run, corpora)).mismatched_files:
            inbox.reject_files(standard.mismatched_files)
        else:
            return corpora, standard


def _find_unconfirmed_losses(
    run: Run, inbox: Inbox, corpora: Sequence[Corpus]
) -> dict[Path, float]:
    def read_training_ids() -> np.ndarray:
        arrays = [champion.get_training_ids() for champion in find_valid_champions(run.registry)]
        return np.unique(np.concatenate([np.empty(0, np.uint64), *arrays]))

    if not list_changed_files(inbox):
        return {}
    inputs = run.settings.reading, inbox, corpora, read_training_ids
    return run_stage("Find removed text", find_shrunken_files, run.runtime, *inputs)


def _compute_input_key(run: Run, start: StartingPoint, models: Sequence[ModelName]) -> str:
    """Hash everything that determines the result of a nightly run."""
    corpora = start.corpora
    content: list[tuple[str, str]] = [(corpus.role, corpus.digest) for corpus in corpora]
    # Later corrections and dictionary entries override earlier ones, so their order is hashed too.
    content = sorted(content) + [item for item in content if item[0] in OVERRIDE_ROLES]
    # A release without a tagger stored the key without this item, so its workspace trains one.
    if any(
        shard.tag_file for corpus in corpora if corpus.role == "train" for shard in corpus.shards
    ):
        content.append(("train", "tagged"))
    # An inherited base is not hashed, because the run's own result may have none.
    if run.settings.base_model and start.base:
        content.append(("base", start.base.digest))
    settings = run.settings.model_dump(exclude={*_NON_TRAINING_SETTINGS, "base_model"})
    if not any(corpus.role == "raw" for corpus in corpora):
        del settings["adapt"]["ngrams"]  # it has no effect, and stored keys lack it
    return compute_cache_key(
        content, sorted(models), settings, compute_pretrained_digests(run.settings, models)
    )


def _is_up_to_date(run: Run, key: str, models: Sequence[ModelName]) -> bool:
    """Return whether the last run had the input key `key`, and its results are still valid.

    If the settings request a cold start, the last run must also have been one.
    """
    state, registered_models = NightlyState.load_state(run.workspace), find_models(run.registry)
    if key != state.key or (run.settings.is_cold_start and not state.is_cold_start):
        return False

    def needs_training(name: str) -> bool:
        if (model := registered_models.get(name)) is None:
            return True
        if model.champion is None:
            return bool(model.champion_record.deleted and not model.challenger)
        is_pin_lifted = name in state.pinned_models and not model.champion_record.pinned
        champion = StoredModel.from_version(model.champion, run.workspace)
        return is_pin_lifted or bool(champion.find_corruption())

    return not any(map(needs_training, models))


def _report_excluded_files(inbox: Inbox) -> list[str]:
    """Log and publish the inbox's warnings, and return the first few for the run's report."""
    warnings = list(map(format_for_ui, inbox.list_warnings()))
    for warning in warnings:
        get_run_logger().warning(warning)
    if warnings:
        table = Table("Files excluded from this run", ["File"], [[warning] for warning in warnings])
        create_markdown_artifact(format_markdown([table]), key="left-out")
    omitted_count = len(warnings) - _MAX_WARNINGS_IN_MESSAGE
    suffix = [f"The log lists {omitted_count} more."] if omitted_count > 0 else []
    return [*warnings[:_MAX_WARNINGS_IN_MESSAGE], *suffix]
