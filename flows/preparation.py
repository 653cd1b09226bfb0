"""The stages before training, which `retrain` and `experiment` share."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..conf.names import ModelName
from ..model.catalog import NEURAL_MODELS
from ..model.errors import FileError
from ..tasks.data.dataset import Dataset
from ..tasks.data.ingest import Corpus, Source, ingest_sources
from ..tasks.data.lexicon import StoredVocabulary, build_lexicon
from ..tasks.data.ngrams import count_ngrams
from ..tasks.data.parse import Parses, parse_dataset
from ..tasks.data.split import get_held_out_percentages, split_corpora
from ..tasks.preflight import locate_required_parser
from ..tasks.run import Run
from .prefect_integration import run_stage


@dataclass(frozen=True)
class PreparedData:
    dataset: Dataset
    vocabulary: StoredVocabulary
    parses: Parses | None  # None if no model reads graphs


def read_corpora(
    run: Run, sources: Sequence[Source], rejected_files: list[FileError] | None = None
) -> list[Corpus]:
    return run_stage(
        "Ingest", ingest_sources, run.runtime, run.settings.reading, sources, rejected_files
    )


def prepare_data(run: Run, corpora: Sequence[Corpus], models: Sequence[ModelName]) -> PreparedData:
    return prepare_features(run, split_data(run, corpora), models)


def split_data(
    run: Run, corpora: Sequence[Corpus], always_hold_out: bool = False, has_base: bool = False
) -> Dataset:
    """Split the corpora. A run that `has_base` needs no training text.

    With `always_hold_out`, a fraction of each training corpus is held out by sentence hash even if
    there are dev and test corpora.
    """
    percentages = get_held_out_percentages(run.settings.splits, corpora, always_hold_out)
    return run_stage("Split", split_corpora, run.runtime, percentages, corpora, not has_base)


def prepare_features(run: Run, dataset: Dataset, models: Sequence[ModelName]) -> PreparedData:
    """Build the vocabulary, and parse the text if a model needs graphs."""
    runtime, settings = run.runtime, run.settings
    ngrams = run_stage("Accessor variety", count_ngrams, runtime, settings.ngrams, dataset)
    vocabulary = run_stage("Lexicon", build_lexicon, runtime, settings.word_list, dataset, ngrams)
    if not set(models) & set(NEURAL_MODELS):
        return PreparedData(dataset, vocabulary, None)
    parses = run_stage(
        "Parse", parse_dataset, runtime, locate_required_parser(settings, models), dataset
    )
    return PreparedData(dataset, vocabulary, parses)
