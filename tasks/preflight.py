"""Preflight checks, which reject invalid input and missing resources before a run starts."""

from collections.abc import Sequence

from ..conf.names import ModelName
from ..conf.settings import ReadingSettings, Settings
from ..conf.study import StudyPlan
from ..model.catalog import NEURAL_MODELS
from ..model.errors import InputError, Parameter
from ..model.lexicon.word_list import compute_word_list_digest
from ..model.parsing.source import LocatedParser, locate_parser
from ..model.segmenter.jieba_segmenter import JIEBA_REFERENCE
from .data.ingest import Source, check_source
from .registry.base_model import locate_base
from .registry.inheritance import find_model_to_continue
from .registry.starting_point import BaseRequest
from .run import Run
from .runtime.pretrained import check_encoder_loads, check_parser_loads
from .study.trials import find_trial_sources, select_first_seed_trials
from .training.plan import compute_encoder_id


def check_sources(reading: ReadingSettings, sources: Sequence[Source]) -> None:
    for source in sources:
        check_source(source, reading)


def locate_requested_base(run: Run, argument: str | None = None) -> BaseRequest | None:
    """Locate the model that the parameter `base`, or else the setting `base_model`, names."""
    if not (reference := argument or run.settings.base_model):
        return None
    try:
        return BaseRequest(reference, locate_base(reference, run.workspace))
    except InputError as error:
        origin = Parameter("base") if argument else "the setting base_model"
        message = origin, " must be jieba or a usable model: ", error.message
        raise InputError(message, parameter="base" if argument else None) from error


def check_starting_point(run: Run, sources: Sequence[Source], base: str | None) -> None:
    """Check that `retrain` has a labelled corpus, a base model or a champion to start from."""
    has_corpus = any(source.role == "train" for source in sources)
    if not (locate_requested_base(run, base) or has_corpus or find_model_to_continue(run.registry)):
        problem = "the workspace has no champion to start from: give a labelled corpus in "
        message = problem, Parameter("train"), ", or use ", Parameter("base", JIEBA_REFERENCE)
        raise InputError(message, parameter="train")


def check_resources(run: Run, models: Sequence[ModelName]) -> None:
    """Check that the cluster, workers, word list, parser and encoders for `models` are usable."""
    cluster = run.runtime.cluster
    neural_models = [name for name in NEURAL_MODELS if name in models]
    if not models:
        raise InputError("at least one model is required for training", parameter="models")
    if cluster.address:
        cluster.check_reachable()
    if neural_models:
        cluster.allocate_workers()
    compute_word_list_digest(run.settings.word_list)  # raises an error if a list is missing
    check_parser_loads(cluster, locate_required_parser(run.settings, models))
    for name in neural_models:
        model_settings = run.settings.get_model_settings(name)
        if encoder := model_settings.pretrained_encoder:
            layer_count = model_settings.pretrained_layer_count
            check_encoder_loads(cluster, encoder, layer_count, f"{name}.encoder")


def locate_required_parser(settings: Settings, models: Sequence[ModelName]) -> LocatedParser:
    """Locate `settings.parser`, or the parser "none" if none of `models` needs parses."""
    needs_parser = any(
        settings.get_model_settings(name).needs_parses for name in NEURAL_MODELS if name in models
    )
    return locate_parser(settings.parser if needs_parser else "none", settings.parser_command)


def check_trials(run: Run, plan: StudyPlan) -> None:
    for trial in select_first_seed_trials(plan.trials):
        sources = find_trial_sources(trial)
        if not any(source.role == "train" for source in sources):
            message = "at least one labelled corpus is required for training"
            raise InputError(message, parameter="train")
        check_sources(trial.settings.reading, sources)
        check_resources(run.with_settings(trial.settings), [trial.model])


def compute_pretrained_digests(settings: Settings, models: Sequence[ModelName]) -> list[str]:
    """Return digests of the parser, word list and encoders, which can change under one name."""
    encoder_ids = [
        compute_encoder_id(name, settings.get_model_settings(name))
        for name in NEURAL_MODELS
        if name in models
    ]
    return [
        locate_required_parser(settings, models).source.digest,
        compute_word_list_digest(settings.word_list),
        *encoder_ids,
    ]
