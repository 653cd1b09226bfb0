"""The stages that turn prepared shards into candidates. Each gets only the settings it uses."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..conf.names import ModelName
from ..model.catalog import DEFAULT_MODEL, NEURAL_MODELS
from ..model.lexicon.word_list_sources import format_word_list_names
from ..tasks.data.dataset import Dataset, Split
from ..tasks.data.ingest import Corpus
from ..tasks.registry.aliases import find_valid_champions
from ..tasks.registry.champions import get_verified_champion
from ..tasks.release.evaluation import DistributedSegmenter, HeldOutSet
from ..tasks.release.standards import StandardCheck, StandardSettings, check_standard
from ..tasks.release.tag_evaluation import TaggedHeldOutSet
from ..tasks.release.teacher_selection import select_teacher
from ..tasks.run import Run
from ..tasks.training.adaptation import AdaptationSettings, adapt_to_raw_text
from ..tasks.training.candidate import Candidate, Tracker
from ..tasks.training.completion import complete_candidate
from ..tasks.training.fast import StudentSettings, train_fast
from ..tasks.training.plan import find_compatible_champion, plan_training
from ..tasks.training.ray_train import run_training_jobs
from ..tasks.training.tagger import RunTags, TaggerSettings, train_tagger
from ..tasks.training.teacher_labels import LabelSettings, TeacherLabels, label_raw_text
from ..tasks.training.worker import TrainingJob, TrainingSettings
from .prefect_integration import run_stage
from .preparation import PreparedData


@dataclass(frozen=True)
class TrainingSpec:
    """One model to train, with the settings of its run."""

    run: Run
    name: ModelName
    data: PreparedData
    warm_start: bool = False
    trial: str = ""

    @property
    def tracker(self) -> Tracker:
        return create_tracker(self.run, self.name, self.trial)


def create_tracker(run: Run, name: ModelName, trial: str = "") -> Tracker:
    logged_keys = {name, "parser", "word_list", "seed", "ngrams", "splits", "adapt"}
    parameters = run.settings.model_dump(include=logged_keys)
    word_list = format_word_list_names(run.settings.word_list)
    return Tracker(run.runtime, run.registry, parameters, word_list, trial)


def compare_standards(run: Run, corpora: Sequence[Corpus]) -> StandardCheck:
    """Check that the labelled files follow the newest champion's segmentation standard."""
    settings = StandardSettings(
        run.settings.gate.accept_other_standard, run.settings.splits.test_percent
    )
    champion = next(find_valid_champions(run.registry), None)
    return run_stage("Compare standards", check_standard, run.runtime, settings, corpora, champion)


def train_networks(specs: Sequence[TrainingSpec]) -> list[Candidate]:
    """Train the neural models in one stage, then adapt each to the raw text."""
    if not specs:
        return []
    run, jobs = specs[0].run, [_plan_job(spec) for spec in specs]
    names = " and ".join(dict.fromkeys(spec.name for spec in specs))
    run_stage(f"Train {names}", run_training_jobs, run.runtime, run.registry, jobs)
    candidates = []
    for spec, job in zip(specs, jobs, strict=True):
        settings = AdaptationSettings.from_settings(spec.run.settings)
        name = f"Adapt {job.candidate.label}"
        candidates.append(run_stage(name, adapt_to_raw_text, spec.tracker, settings, job))
    return candidates


def distill_student(student: TrainingSpec, dev: HeldOutSet) -> Candidate:
    """Train `student`, with a teacher's pseudo-labels for the raw text if possible.

    The teacher is the best neural champion.
    """
    run, dataset = student.run, student.data.dataset
    model_settings = run.settings.get_model_settings(student.name)
    if not (model_settings.teacher and dataset.find_shards(Split.RAW)):
        return train_student(student)
    if (teacher := run_stage("Select the teacher", select_teacher, run.registry, dev)) is None:
        return train_student(student)
    settings = LabelSettings(
        model_settings.label_characters,
        model_settings.max_characters,
        model_settings.sure_margin,
        run.settings.is_cold_start,
    )
    champion = get_verified_champion(run.registry, student.name)
    trained_shard_names = champion.stored.read_shard_names() if champion else set()
    # The spans to label are those where an existing student has a low margin.
    if champion and not run.settings.is_cold_start:
        baseline, selection_model = None, champion.stored
    else:
        baseline = train_student(student)
        selection_model = baseline.stored
    inputs = (
        settings,
        dataset,
        teacher,
        selection_model,
        trained_shard_names,
        run.settings.parser_command,
    )
    labels = run_stage("Label raw text", label_raw_text, run.runtime, *inputs)
    return train_student(student, labels, baseline)


def train_student(
    spec: TrainingSpec, labels: TeacherLabels | None = None, baseline: Candidate | None = None
) -> Candidate:
    data, settings = spec.data, StudentSettings.from_settings(spec.run.settings, spec.name)
    name, tracker = f"Train {spec.name}", spec.tracker
    is_cold_start = spec.run.settings.is_cold_start or bool(spec.trial)
    champion = None if is_cold_start else get_verified_champion(spec.run.registry, spec.name)
    words = champion.stored.read_corrected_words() if champion else []
    parent = champion if spec.warm_start else None
    inputs = settings, data.dataset, data.vocabulary, labels, parent, words, baseline
    return run_stage(name, train_fast, tracker, *inputs)


def prepare_tags(run: Run, dataset: Dataset, corpora: Sequence[Corpus]) -> RunTags:
    settings = TaggerSettings(run.settings.word_list, run.settings.seed)
    return run_stage("Tagger", train_tagger, run.runtime, settings, dataset, corpora)


def add_tags_and_frequencies(
    run: Run, dataset: Dataset, candidate: Candidate, tags: RunTags
) -> Candidate:
    """Complete the bundle. A neural model is slow, so the default model segments its raw text."""
    name, champion = candidate.name, None
    if name in NEURAL_MODELS:
        champion = get_verified_champion(run.registry, DEFAULT_MODEL)
    counting_model = champion.stored if champion else None
    inputs = candidate, dataset, tags, counting_model, run.settings.parser_command
    return run_stage(f"Complete {name}", complete_candidate, create_tracker(run, name), *inputs)


def load_tagged_splits(
    run: Run, dataset: Dataset, tags: RunTags
) -> tuple[TaggedHeldOutSet, TaggedHeldOutSet]:
    """Return the sentences of the dev set and of the test set that have part-of-speech tags."""
    splits, omitted_corpora = run.settings.splits, tags.omitted_corpora
    return (
        TaggedHeldOutSet.from_dataset(dataset, Split.DEV, splits.dev_characters, omitted_corpora),
        TaggedHeldOutSet.from_dataset(dataset, Split.TEST, splits.test_characters, omitted_corpora),
    )


def load_held_out_splits(
    run: Run, dataset: Dataset, spaces: bool = True
) -> tuple[HeldOutSet, HeldOutSet]:
    """Return the dev set and the test set."""
    segmenter = DistributedSegmenter(run.runtime, run.settings.parser_command)
    splits = run.settings.splits
    return (
        HeldOutSet.from_dataset(segmenter, dataset, Split.DEV, splits.dev_characters, spaces),
        HeldOutSet.from_dataset(segmenter, dataset, Split.TEST, splits.test_characters, spaces),
    )


def _plan_job(spec: TrainingSpec) -> TrainingJob:
    run, data = spec.run, spec.data
    assert data.parses is not None
    settings = TrainingSettings.from_settings(run.settings, spec.name)
    parent = None
    if spec.warm_start and get_verified_champion(run.registry, spec.name):
        parent = find_compatible_champion(run.registry, settings)
    inputs = settings, data.dataset, data.parses, data.vocabulary, parent
    ngram_inputs = run.settings.ngrams, run.settings.adapt.ngrams
    name = f"Build graphs for {spec.name}"
    return run_stage(name, plan_training, spec.tracker, *inputs, *ngram_inputs)
