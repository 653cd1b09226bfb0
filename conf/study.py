"""A study: variants of a model, each trained with several seeds on the same corpora."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError

from ..model.catalog import MODELS, NEURAL_MODELS
from ..model.errors import FileError, InputError, Parameter, attribute_errors, format_message
from ..model.files.access import is_file, list_directory
from ..model.settings import Section
from .loading import flatten_settings, load_settings, read_yaml
from .names import ModelName, Preset
from .settings import Settings

BUILTIN_STUDIES_DIRECTORY = Path(__file__).with_name("studies")
_PAPERS_DIRECTORY = Path(__file__).with_name("papers")
MAX_TRIAL_COUNT = 2000
# These cannot vary: all trials use the same resources, and none has a champion or a teacher.
_SHARED_SETTINGS = ("storage", "workers", "warm_start", "fast.teacher", "fast.label_characters")

PathList = Annotated[
    list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value or [])
]
SettingOverrides = Annotated[dict[str, Any], BeforeValidator(lambda value: value or {})]
# Maps a corpus name to the scores, in percent, that a paper reports on its test set.
PublishedScores = dict[str, dict[Literal["f1", "oov_recall", "iv_recall", "f1_without_oov"], float]]


class _StudySection(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class CorpusPaths(_StudySection):
    train: PathList = []
    dev: PathList = []
    test: PathList = []
    raw: PathList = []


class Variant(_StudySection):
    name: str
    settings: SettingOverrides = {}
    model: ModelName | None = None  # None means the study's model
    raw: bool = True  # whether the variant uses the corpus's raw text
    against: str | None = None  # the name of its baseline variant; None means the first one
    published: PublishedScores = {}


class Study(_StudySection):
    """The schema of a study file."""

    title: str = "Study"
    model: ModelName = MODELS[0]
    preset: Preset = "cpu"
    paper: bool = False  # whether `settings` apply on top of the set-up of the model's paper
    seeds: int = Field(3, gt=0, le=100)
    settings: SettingOverrides = {}
    corpora: Annotated[
        dict[str, CorpusPaths | None], BeforeValidator(lambda value: value or {})
    ] = {}
    variants: list[Variant] = Field(min_length=1)


@dataclass(frozen=True)
class Trial:
    """One training run: one variant, on one corpus, with one seed."""

    corpus: str
    variant: str
    baseline_variant: str  # the variant that it is compared with, which may be itself
    model: ModelName
    paths: CorpusPaths
    settings: Settings
    paths_parameter: str | None = None  # "study" if `paths` come from the study file
    published: PublishedScores = field(default_factory=dict)


@dataclass(frozen=True)
class StudyPlan:
    name: str
    title: str
    settings: Settings  # without any variant's overrides
    trials: list[Trial]
    skipped_corpora: list[str]  # corpora without paths


def plan_study(
    reference: str,
    config_files: Sequence[Path] = (),
    corpus_paths: CorpusPaths = CorpusPaths(),
    variant_names: Sequence[str] = (),
    seeds: int | None = None,
    preset: Preset | None = None,
    overrides: Sequence[str] = (),
) -> StudyPlan:
    """Return the trials of `reference`, the path of a study file or the name of a built-in study.

    If given, `corpus_paths`, `seeds` (a count) and `preset` replace the study's values, and
    `variant_names` selects a subset of its variants.
    """
    with attribute_errors("study"):
        path = _find_study_file(reference)
        study = _read_study(path)
        study_overrides = [*_read_paper_overrides(path, study), *_to_overrides(study.settings)]
    preset = preset or study.preset
    # Validate the caller's settings first, so that their errors are not attributed to the study.
    load_settings(preset, config_files, overrides)

    def load_study_settings(location: str, variant_settings: dict[str, Any]) -> Settings:
        layers = [*study_overrides, *overrides, *_to_overrides(variant_settings)]
        try:
            return load_settings(preset, config_files, layers)
        except InputError as error:
            # The override comes from the study file, so only its value is shown.
            reason = format_message(error.message, lambda override: override.value or override.name)
            raise FileError(path, None, f"{location}: {reason}", parameter="study") from error

    with attribute_errors("study"):
        base_settings = load_study_settings("settings", {})
        variants = _select_variants(path, study.variants, variant_names)
        corpora, seed_count = _resolve_corpora(path, study, corpus_paths), seeds or study.seeds
    paths_parameter = None if corpus_paths.train else "study"
    if len(corpora) * len(variants) * seed_count > MAX_TRIAL_COUNT:
        reason = f"the study has more than {MAX_TRIAL_COUNT} trials: split it into several studies"
        raise FileError(path, None, reason, parameter="study")
    trials = []
    for variant in variants:
        settings = load_study_settings(f"variant {variant.name}", variant.settings)
        for key in _SHARED_SETTINGS:
            if attrgetter(key)(settings) != attrgetter(key)(base_settings):
                reason = f"variant {variant.name}: {key} cannot vary between variants"
                raise FileError(path, None, reason, parameter="study")
        baseline = next((other for other in variants if other.name == variant.against), variants[0])
        for corpus, paths in corpora.items():
            if not (variant.raw or paths.raw):
                message = (
                    "the study compares training with and without raw text, "
                    f"but the corpus {corpus} has no raw path"
                )
                raise InputError(message, parameter=paths_parameter or "raw")
            paths = paths if variant.raw else paths.model_copy(update={"raw": []})
            for seed in range(settings.seed, settings.seed + seed_count):
                trial_settings = settings.model_copy(update={"seed": seed, "warm_start": False})
                model = variant.model or study.model
                trials.append(
                    Trial(
                        corpus,
                        variant.name,
                        baseline.name,
                        model,
                        paths,
                        trial_settings,
                        paths_parameter,
                        variant.published,
                    )
                )
    skipped_corpora = (
        [] if corpus_paths.train else [name for name in study.corpora if name not in corpora]
    )
    return StudyPlan(path.stem, study.title, base_settings, trials, skipped_corpora)


def _find_study_file(reference: str) -> Path:
    builtin_paths = {
        path.stem: path for path in list_directory(BUILTIN_STUDIES_DIRECTORY, "*.yaml")
    }
    if is_file(path := Path(reference).expanduser()):
        return path
    if (name := reference.removesuffix(".yaml")) in builtin_paths:
        return builtin_paths[name]
    reason = f"no such file or built-in study (the built-in studies are {', '.join(builtin_paths)})"
    raise FileError(reference, None, reason)


def _read_study(path: Path) -> Study:
    try:
        return Study.model_validate(read_yaml(path))
    except ValidationError as error:
        first_error = error.errors()[0]
        location = ".".join(
            str(part + 1) if isinstance(part, int) else part for part in first_error["loc"]
        )
        reason = "unknown key" if first_error["type"] == "extra_forbidden" else first_error["msg"]
        raise FileError(path, None, f"{location}: {reason}") from error


def _read_paper_overrides(path: Path, study: Study) -> list[str]:
    if not study.paper:
        return []
    if study.model not in NEURAL_MODELS:
        raise FileError(path, None, f"paper is true, but the model {study.model} has no paper")
    return _to_overrides(read_yaml(_PAPERS_DIRECTORY / f"{study.model}.yaml"))


def _to_overrides(settings: dict[str, Any]) -> list[str]:
    return [f"{key}={_format_value(value)}" for key, value in flatten_settings(settings)]


def _format_value(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return "null" if value is None else str(value)


def _select_variants(
    path: Path, variants: list[Variant], selected_names: Sequence[str]
) -> list[Variant]:
    """Validate the variant names, and return the variants in `selected_names`, or all if none."""
    names = [variant.name for variant in variants]
    baseline_names = [variant.against for variant in variants if variant.against]
    for name in (*names, *selected_names, *baseline_names):
        if name not in names:
            reason = f"no variant is named {name!r}; the variants are: {'; '.join(names)}"
            parameter = "variants" if name in selected_names else "study"
            raise FileError(path, None, reason, parameter=parameter)
        if names.count(name) > 1:
            raise FileError(path, None, f"two variants are named {name!r}")
    return [variant for variant in variants if not selected_names or variant.name in selected_names]


def _resolve_corpora(path: Path, study: Study, corpus_paths: CorpusPaths) -> dict[str, CorpusPaths]:
    """Return the corpora by name: `corpus_paths` if it is not empty, else those of `study`.

    The study's paths are relative to the directory of the study file at `path`.
    """
    if corpus_paths.train:
        return {", ".join(Path(pattern).name for pattern in corpus_paths.train): corpus_paths}
    if corpus_paths != CorpusPaths():
        options = Parameter("dev"), ", ", Parameter("test"), " and ", Parameter("raw")
        message = options, " replace the study's corpora: give ", Parameter("train"), " too"
        raise InputError(message, parameter="train")
    corpora = {}
    for name, paths in study.corpora.items():
        if paths is None or paths == CorpusPaths():
            continue
        if not paths.train:
            raise FileError(path, None, f"corpora.{name} has no train path")
        resolved_paths = {
            role: [str(path.parent / Path(pattern).expanduser()) for pattern in patterns]
            for role, patterns in paths
        }
        corpora[name] = CorpusPaths(**resolved_paths)
    if not corpora:
        reason = "no corpus has paths: give ", Parameter("train"), ", or fill in `corpora`"
        raise FileError(path, None, reason, parameter="train")
    return corpora
