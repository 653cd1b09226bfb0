"""Planning the training of a neural model: its inputs, its cache key and its warm start."""

from dataclasses import replace
from pathlib import Path

from ...conf.names import ModelName
from ...model.files.access import is_directory, list_files
from ...model.files.paths import compute_file_digest
from ...model.lexicon.settings import NgramSettings
from ...model.neural.hub import resolve_model_directory
from ...model.neural.settings import NetworkSettings
from ...model.neural.warm_start import scale_for_update
from ..data.dataset import Dataset, Split
from ..data.graphs import write_graphs
from ..data.lexicon import StoredVocabulary
from ..data.ngrams import count_ngrams
from ..data.parse import Parses
from ..registry.client import Registry, Version
from ..registry.stored_model import StoredModel
from ..runtime.context import Runtime
from ..runtime.storage import compute_cache_key
from .candidate import Candidate, Tracker
from .update import is_updatable, plan_update
from .worker import TrainingJob, TrainingSettings

_CACHE_VERSION = 3


def plan_training(
    tracker: Tracker,
    settings: TrainingSettings,
    dataset: Dataset,
    parses: Parses,
    vocabulary: StoredVocabulary,
    parent: Version | None,
    ngram_settings: NgramSettings,
    use_raw_ngrams: bool,
) -> TrainingJob:
    """Return the training job, warm-started from `parent` if that is not None.

    Also write the graphs that the job reads: all of them, or only those of an incremental update.
    Unless `use_raw_ngrams` is set, their n-grams are counted in the labelled text alone. A network
    learns what counts and varieties mean in labelled text, and misreads those of another domain.
    """
    runtime, network, graph_vocabulary = tracker.runtime, settings.network, vocabulary
    if dataset.find_shards(Split.RAW) and not use_raw_ngrams:
        labeled_ngrams = count_ngrams(runtime, ngram_settings, dataset, exclude_raw=True)
        graph_vocabulary = replace(vocabulary, ngrams=labeled_ngrams)
    encoder_id, is_encoder_in_storage = _publish_encoder(runtime, settings)
    parent_model = StoredModel.from_version(parent, tracker.registry.workspace) if parent else None
    parent_subsets = (
        parent_model.read_training_subsets(runtime.store)
        if parent_model and is_updatable(parent_model, network, parses, tracker.word_list)
        else None
    )
    update = (
        plan_update(runtime, settings, dataset, parent_subsets, parent_model.read_corrections())
        if parent_model and parent_subsets
        else None
    )
    graphs = write_graphs(
        runtime, dataset, parses, graph_vocabulary, update.selection if update else None
    )
    data_key = graphs.key if network.needs_ngrams else vocabulary.word_list
    recipe = compute_cache_key(_CACHE_VERSION, settings, data_key, encoder_id)
    candidate = (
        _find_identical_training(tracker, settings.name, dataset, parent_model, recipe)
        if parent_model
        else None
    )
    if candidate is None:
        key = compute_cache_key(recipe, parent and parent.run_id)
        candidate = tracker.get_or_create_candidate(
            settings.name, key, dataset, recipe=recipe, parent=parent and str(parent)
        )
    optimization = scale_for_update(network.train, update.fraction) if update else network.train
    return TrainingJob(
        candidate,
        dataset,
        graphs,
        settings,
        encoder_id,
        is_encoder_in_storage,
        parent_model,
        optimization,
        vocabulary,
    )


def find_compatible_champion(registry: Registry, settings: TrainingSettings) -> Version | None:
    """Return the champion if it has the architecture of `settings.network`, otherwise None."""
    if registry.get_champion_record(settings.name).champion is None:
        return None
    champion, network = registry.get_version(settings.name), settings.network
    champion_network = network.from_manifest(
        StoredModel.from_version(champion, registry.workspace).read_manifest()
    )
    is_compatible = all(
        getattr(champion_network, field) == getattr(network, field)
        for field in network.ARCHITECTURE_FIELDS
    )
    return champion if is_compatible else None


def compute_encoder_id(model_name: str, network: NetworkSettings) -> str:
    """Return an ID that changes with the pretrained encoder's weights, or "" if there is none."""
    if (encoder := network.pretrained_encoder) is None:
        return ""
    directory = resolve_model_directory(encoder, f"{model_name}.encoder")
    if not is_directory(Path(encoder).expanduser()):
        return f"{encoder.partition('@')[0]}@{directory.name}"
    digests = [compute_file_digest(path) for path in list_files(directory)]
    return f"encoders/{compute_cache_key(digests)}"


def _find_identical_training(
    tracker: Tracker, name: ModelName, dataset: Dataset, champion: StoredModel, recipe: str
) -> Candidate | None:
    """Return the unadapted `champion` if it has the same `recipe` and has not been pruned."""
    lineage = champion.read_lineage()
    if lineage.recipe != recipe:
        return None
    candidate = tracker.get_or_create_candidate(name, lineage.unadapted or lineage.key, dataset)
    return candidate if candidate.stored.is_complete else None


def _publish_encoder(runtime: Runtime, settings: TrainingSettings) -> tuple[str, bool]:
    """Upload the encoder to storage if it is a local directory, so that all workers can load it.

    Return the encoder's ID, and whether that ID is a directory in storage.
    """
    encoder_id = compute_encoder_id(settings.name, settings.network)
    directory = Path(settings.network.pretrained_encoder or "").expanduser()
    if not (encoder_id and is_directory(directory)):
        return encoder_id, False
    runtime.record_usage([encoder_id])
    if not runtime.store.has_directory(encoder_id):
        runtime.store.upload_directory(encoder_id, directory, list_files(directory))
    return encoder_id, True
