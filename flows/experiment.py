"""The flow that trains every variant of a study with several seeds, and compares the results."""

from functools import partial
from typing import Annotated

from prefect.client.schemas import State

from ..conf.names import Preset
from ..conf.study import CorpusPaths, StudyPlan, plan_study
from ..conf.workspace import Workspace
from ..model.catalog import NEURAL_MODELS
from ..tasks.preflight import check_trials
from ..tasks.run import Run
from ..tasks.study.report import write_study_report
from ..tasks.study.trials import find_trial_sources, score_trial, select_first_seed_trials
from .prefect_integration import (
    OverridesField,
    create_completed_state,
    create_flow,
    describe_field,
    open_monitored_run,
    run_stage,
)
from .preparation import prepare_data, read_corpora
from .reporting import publish_report
from .training import TrainingSpec, load_held_out_splits, train_networks, train_student


@create_flow
def experiment(
    study: Annotated[
        str,
        describe_field("Path of a study file on the server, or a built-in study: hgnseg-table-4."),
    ],
    train: Annotated[
        list[str], describe_field("Labelled training corpora that replace the study's corpora.")
    ] = [],
    dev: Annotated[
        list[str], describe_field("Labelled dev corpora. Default: a fraction of train.")
    ] = [],
    test: Annotated[
        list[str], describe_field("Labelled test corpora. Default: a fraction of train.")
    ] = [],
    raw: Annotated[list[str], describe_field("Unlabelled corpora.")] = [],
    variants: Annotated[
        list[str], describe_field("Names of the variants to run. Default: all variants.")
    ] = [],
    seeds: Annotated[
        int | None,
        describe_field("Number of seeds for each variant. Default: the study's value.", gt=0),
    ] = None,
    preset: Annotated[
        Preset | None, describe_field("Preset of model sizes. Default: the study's preset.")
    ] = None,
    overrides: OverridesField = [],
) -> State:
    """Train a study's variants with several seeds, and compare them. No model is promoted."""
    workspace, paths = Workspace.find(), CorpusPaths(train=train, dev=dev, test=test, raw=raw)
    plan = plan_study(
        study, workspace.list_config_files(), paths, variants, seeds, preset, overrides
    )
    with open_monitored_run(
        workspace, plan.settings, check=partial(check_trials, plan=plan)
    ) as run:
        specs = _prepare_trials(run, plan)
        neural_candidates = iter(
            train_networks([spec for spec in specs if spec.name in NEURAL_MODELS])
        )
        results = []
        for trial, spec in zip(plan.trials, specs, strict=True):
            candidate = (
                next(neural_candidates) if trial.model in NEURAL_MODELS else train_student(spec)
            )
            # Spaces are removed, because published scores are measured without them.
            held_out_sets = load_held_out_splits(spec.run, spec.data.dataset, spaces=False)
            arguments = (run.registry, plan.title, trial, candidate, held_out_sets)
            results.append(run_stage(f"Score {candidate.label}", score_trial, *arguments))
        report = run_stage("Report", write_study_report, workspace, plan, results)
    publish_report(run, "study", plan.title, report.tables)
    return create_completed_state(
        f"Compared {len(results)} trials. Report and plots: {report.path}", report
    )


def _prepare_trials(run: Run, plan: StudyPlan) -> list[TrainingSpec]:
    """Return a spec for each trial. Shards are keyed by content, so variants can share them."""
    data_by_variant = {}
    for trial in select_first_seed_trials(plan.trials):
        trial_run = run.with_settings(trial.settings)
        corpora = read_corpora(trial_run, find_trial_sources(trial))
        data_by_variant[trial.corpus, trial.variant] = prepare_data(
            trial_run, corpora, [trial.model]
        )
    return [
        TrainingSpec(
            run.with_settings(trial.settings),
            trial.model,
            data_by_variant[trial.corpus, trial.variant],
            trial=f"{trial.corpus}, {trial.variant}, seed {trial.settings.seed}",
        )
        for trial in plan.trials
    ]
