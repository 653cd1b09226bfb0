"""The flow that trains models on corpora, evaluates them and promotes new champions."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Annotated

from prefect.client.schemas import State

from ..conf.names import ModelName
from ..model.catalog import DEFAULT_MODEL, MODELS, NEURAL_MODELS
from ..tasks.data.dataset import Split
from ..tasks.data.ingest import find_sources
from ..tasks.preflight import check_resources, check_sources, check_starting_point
from ..tasks.registry.aliases import list_reminders, restore_deleted_champions
from ..tasks.registry.champions import ReleasedModel
from ..tasks.registry.inheritance import write_corpora
from ..tasks.registry.starting_point import StartingPoint
from ..tasks.release.correction_report import build_correction_tables
from ..tasks.release.promotion import PromotionRules, run_gate
from ..tasks.release.registration import register_candidate
from ..tasks.release.report import ReleaseOutcome, Report, build_report
from ..tasks.release.standards import StandardCheck
from ..tasks.release.tag_evaluation import score_tagger
from ..tasks.run import Run
from ..tasks.training.candidate import Candidate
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
from .preparation import prepare_features, read_corpora, split_data
from .reporting import publish_report
from .starting_point import select_models, start_retraining, train_from_base
from .storage_maintenance import free_unused_storage
from .training import (
    TrainingSpec,
    add_tags_and_frequencies,
    compare_standards,
    distill_student,
    load_held_out_splits,
    load_tagged_splits,
    prepare_tags,
    train_networks,
)


@create_flow
def retrain(
    train: Annotated[
        list[str],
        describe_field(
            "Labelled training corpora: files, directories or globs on the server. Default: the "
            "champion's corpora."
        ),
    ] = [],
    dev: Annotated[
        list[str], describe_field("Labelled corpora for the gate. Default: a fraction of train.")
    ] = [],
    test: Annotated[
        list[str],
        describe_field("Labelled corpora for the test scores. Default: a fraction of train."),
    ] = [],
    raw: Annotated[
        list[str], describe_field("Unlabelled text from the domain to adapt the models to.")
    ] = [],
    corrections: Annotated[
        list[str],
        describe_field("Corrected sentences. They override the same sentences in other corpora."),
    ] = [],
    dictionary: Annotated[
        list[str], describe_field("Dictionary files to include in each model's bundle.")
    ] = [],
    models: Annotated[list[ModelName], describe_field("Models to train.")] = list(MODELS),
    preset: PresetField = "cpu",
    overrides: OverridesField = [],
    base: Annotated[
        str,
        describe_field(
            "The model from which fast starts, so that no labelled corpus is needed: jieba, a "
            "bundle directory or a registered model. Default: the setting base_model."
        ),
    ] = "",
) -> State:
    """Train on these corpora, register each model, and promote those that pass the gate."""
    sources = find_sources(train, dev, test, raw, corrections, dictionary)

    def check_input(run: Run) -> None:
        check_sources(run.settings.reading, sources)
        check_starting_point(run, sources, base)

    with open_flow_run(preset, overrides, check=check_input) as run:
        if train:  # Otherwise the models that can be trained are not known yet.
            check_resources(run, models)
        notices = restore_deleted_champions(run.registry)
        start = start_retraining(run, read_corpora(run, sources), models, base)
        if not train:
            start, models = select_models(run, start, models)
            check_resources(run, models)
        standard = compare_standards(run, start.corpora)
        report = run_training_pipeline(run, start, standard, models, notices)
        free_unused_storage(run)
    return create_completed_state(" ".join([report.summary, *report.notices]), report)


def run_training_pipeline(
    run: Run,
    start: StartingPoint,
    standard: StandardCheck,
    models: Sequence[ModelName],
    notices: Sequence[str],
    is_nightly: bool = False,
    removals: Mapping[str, Collection[str]] = {},
) -> Report:
    """Prepare the data, train and release the neural models, then distil and release the others.

    `notices` begin the report. `removals` has a key for each model whose champion predates a
    confirmed removal. Its value names the training and dev corpora that have lost text.
    """
    run.registry.claim_models()
    has_base = start.base is not None and DEFAULT_MODEL in models
    dataset = split_data(run, start.corpora, is_nightly, has_base)
    data = prepare_features(run, dataset, models) if dataset.find_shards(Split.TRAIN) else None
    dev, test = load_held_out_splits(run, dataset)
    tags = prepare_tags(run, dataset, start.corpora)
    tagged_dev, tagged_test = load_tagged_splits(run, dataset, tags)
    is_update = is_nightly or start.is_continuation
    warm_start = is_update if run.settings.warm_start is None else run.settings.warm_start
    specs = [
        TrainingSpec(run, name, data, warm_start) for name in MODELS if data and name in models
    ]
    rules = PromotionRules(
        run.settings.gate,
        [format_for_ui(error.message) for error in standard.mismatched_files],
        run.settings.is_cold_start,
        has_explicit_corpora=not is_update,
    )

    def release_candidate(candidate: Candidate) -> ReleaseOutcome:
        name = candidate.name
        candidate = add_tags_and_frequencies(run, dataset, candidate, tags)
        stored = candidate.stored
        dev_evaluation = run_stage(f"Evaluate {name} on dev", dev.evaluate_model, stored, name)
        test_evaluation = run_stage(f"Evaluate {name} on test", test.evaluate_model, stored, name)
        tag_scores = score_tagger(stored, tagged_dev, tagged_test)
        standard.save_with_model(stored)
        write_corpora(stored, start.corpora)
        version = run_stage(
            f"Register {name}",
            register_candidate,
            run.registry,
            candidate,
            dev_evaluation,
            test_evaluation,
            tag_scores,
        )
        challenger = ReleasedModel(version, stored)
        model_rules = replace(
            rules, is_confirmed_removal=name in removals, removed_corpora=removals.get(name, ())
        )
        gate_inputs = run.registry, model_rules, challenger, dev, tagged_dev
        gate_result = run_stage(f"Gate {version}", run_gate, *gate_inputs)
        return ReleaseOutcome(
            version, stored, dev_evaluation, test_evaluation, gate_result, tag_scores
        )

    neural_candidates = train_networks([spec for spec in specs if spec.name in NEURAL_MODELS])
    outcomes = [release_candidate(candidate) for candidate in neural_candidates]
    student = next((spec for spec in specs if spec.name == DEFAULT_MODEL), None)
    if start.base and has_base:
        outcomes.append(release_candidate(train_from_base(run, dataset, start.base, dev, student)))
    elif student:
        outcomes.append(release_candidate(distill_student(student, dev)))

    released_models = [ReleasedModel(outcome.version, outcome.stored) for outcome in outcomes]
    champions = list(filter(None, (outcome.gate_result.champion for outcome in outcomes)))
    check_inputs = dev.segmenter, dataset, released_models, champions
    correction_tables = run_stage("Check corrections", build_correction_tables, *check_inputs)
    reminders = list_reminders(run.registry, [outcome.version for outcome in outcomes])
    notices = [*notices, *start.notices, *tags.list_notices(dataset), *reminders]
    inputs = dataset, dev, tagged_dev, outcomes, correction_tables, notices
    report = run_stage("Report", build_report, run.registry, *inputs)
    return replace(report, path=publish_report(run, "report", report.headline, report.get_tables()))
