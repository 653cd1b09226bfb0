"""The worker side of training neural models with Ray Train. `ray_train.py` is the driver side."""

import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from ...conf.names import ModelName
from ...conf.settings import Settings
from ...model import bundle
from ...model.catalog import CATALOG
from ...model.errors import InputError
from ...model.graph.building import GRAPH_SCHEMA
from ...model.graph.spans import add_usage_columns
from ...model.lexicon.usage import compute_fold_size
from ...model.lexicon.vocabulary import Vocabulary
from ...model.neural.examples import Examples
from ...model.neural.settings import NetworkSettings, OptimizationSettings
from ...model.scoring.counts import compute_f1_from_starts
from ...model.text.corrections import CORRECTION_WEIGHT, apply_corrections
from ...model.text.tables import get_gold_starts, get_sentence_lengths
from ..data.dataset import Dataset, Split, sample_fraction
from ..data.graphs import Graphs
from ..data.lexicon import StoredVocabulary
from ..registry.stored_model import StoredModel
from ..runtime.scratch import get_process_scratch_directory
from ..runtime.storage import Store
from .candidate import Candidate

# This much training text is sampled to count how often each string is a word.
_USAGE_SAMPLE_CHARACTERS = 10_000_000


@dataclass(frozen=True)
class TrainingSettings:
    name: ModelName
    network: NetworkSettings
    seed: int
    checkpoint_characters: int
    worker_count: int

    def to_key(self) -> dict[str, object]:
        return {
            "name": self.name,
            "network": self.network,
            "seed": self.seed,
            "checkpoint_characters": self.checkpoint_characters,
            "workers": self.worker_count,
        }

    @classmethod
    def from_settings(cls, settings: Settings, name: ModelName) -> "TrainingSettings":
        return cls(
            name,
            settings.get_model_settings(name),
            settings.seed,
            settings.splits.checkpoint_characters,
            settings.workers.count,
        )


@dataclass(frozen=True)
class TrainingJob:
    candidate: Candidate
    dataset: Dataset
    graphs: Graphs
    settings: TrainingSettings
    encoder_id: str
    is_encoder_in_storage: bool
    parent: StoredModel | None
    optimization: OptimizationSettings  # `settings.network.train`, scaled down for an update
    term_vocabulary: StoredVocabulary  # has the n-grams of the raw text, which `graphs` may lack

    @property
    def title(self) -> str:
        return f"Train {self.candidate.label}"

    @property
    def checkpoint_directory(self) -> str:
        """A storage path derived from the cache key, so any later run can resume this job."""
        return f"checkpoints/{self.candidate.lineage.key}"

    @property
    def progress_path(self) -> str:
        return f"{self.checkpoint_directory}/progress.json"

    @property
    def checkpoint_path(self) -> str:
        return f"{self.checkpoint_directory}/state.pt"


def train_on_worker(config: dict[str, Any]) -> None:
    # Imported here, so that the driver process does not load torch.
    import torch
    from ray.train.torch import get_device

    from ..runtime.rendezvous import open_process_group

    torch.set_num_threads(config["threads"])
    with open_process_group(config["gpu"]):
        for job in config["jobs"]:
            if not job.candidate.stored.is_complete:  # after a restart, some jobs are complete
                run_training_job(job, str(get_device()))


def run_training_job(job: TrainingJob, device: str) -> None:
    """Train from the job's checkpoint, if it has one, and store the model. This needs no Ray."""
    import torch

    from ...model.neural.loop import Checkpoint, History, train_network
    from ...model.neural.step import get_rank_and_world_size

    store, graphs, settings = job.dataset.store, job.graphs, job.settings
    model_class = CATALOG[settings.name].model_class
    is_rank_zero = get_rank_and_world_size()[0] == 0
    torch.manual_seed(settings.seed)
    encoder = (
        str(store.get_local_directory(job.encoder_id))
        if job.is_encoder_in_storage
        else job.encoder_id
    )
    corrections = job.dataset.read_corrections()
    usage_sample = apply_corrections(
        job.dataset.sample_sentences(Split.TRAIN, _USAGE_SAMPLE_CHARACTERS), corrections
    )
    vocabulary = graphs.vocabulary.load().with_usage(
        pa.concat_tables([usage_sample, *[corrections] * CORRECTION_WEIGHT])
    )
    network = model_class.create_network(settings.network, vocabulary, encoder)
    if job.parent is not None:
        parent_directory = job.parent.fetch_bundle()
        network.inherit_weights(
            model_class.load_network(parent_directory, bundle.read_manifest(parent_directory))
        )
    network.to(device)

    resume_checkpoint = None
    if store.has_archive(job.checkpoint_path):
        with store.open(job.checkpoint_path) as file:
            resume_checkpoint = torch.load(file, "cpu", weights_only=True)

    def save_checkpoint(checkpoint: Checkpoint) -> None:
        with store.create(job.checkpoint_path) as file:
            torch.save(checkpoint, file)

    def report_history(history: History) -> None:
        if is_rank_zero:
            store.write_json(job.progress_path, history.to_dict())

    dev = _read_dev_graphs(store, graphs, settings.checkpoint_characters)
    if job.parent is not None:
        dev = dev.filter(job.parent.get_not_trained_mask(dev))
    fold_characters = compute_fold_size(int(get_sentence_lengths(usage_sample).sum()))
    train_network(
        network,
        _create_examples(store, graphs, vocabulary, fold_characters, settings.network.train),
        lambda: compute_f1_from_starts(get_gold_starts(dev), network.predict_word_starts(dev)),
        job.optimization,
        settings.seed,
        resume_checkpoint,
        save_checkpoint if is_rank_zero else None,
        report_history,
    )
    if is_rank_zero:
        with tempfile.TemporaryDirectory(dir=get_process_scratch_directory()) as temporary_path:
            directory, lineage = Path(temporary_path), job.candidate.lineage
            parser, words = graphs.parses.localize_parser(), graphs.vocabulary.read_words()
            graphs.vocabulary.write_notice(directory)
            model_class.save(directory, network.cpu(), parser, words, lineage.to_json())
            inherited_ids = [job.parent.get_training_ids()] if job.parent else []
            inherited_words = job.parent.read_corrected_words() if job.parent else []
            job.candidate.stored.write_files(directory, job.dataset, inherited_ids, inherited_words)
        store.delete(job.checkpoint_path)


def _read_shard_sample(store: Store, name: str, fraction: float) -> pa.Table:
    return sample_fraction(store.read_table(name), fraction)


def _read_training_shard(
    store: Store, name: str, vocabulary: Vocabulary, fold_characters: int, fraction: float
) -> pa.Table:
    return sample_fraction(
        add_usage_columns(store.read_table(name), vocabulary, fold_characters), fraction
    )


def _create_examples(
    store: Store,
    graphs: Graphs,
    vocabulary: Vocabulary,
    fold_characters: int,
    settings: OptimizationSettings,
) -> Examples:
    shard_names, character_count = graphs.shards[Split.TRAIN], graphs.character_counts[Split.TRAIN]
    fraction = (settings.max_characters or character_count) / character_count

    if fraction < 1:
        character_count = sum(
            int(get_sentence_lengths(_read_shard_sample(store, name, fraction)).sum())
            for name in shard_names
        )
    if not character_count:
        raise InputError(
            f"train.max_characters={settings.max_characters} leaves no sentence to train on: "
            "increase it"
        )
    # Corrections belong to no fold, so training uses the same features for them as inference does.
    tables = [GRAPH_SCHEMA.empty_table(), *map(store.read_table, graphs.shards[Split.CORRECTION])]
    corrections = add_usage_columns(pa.concat_tables(tables), vocabulary)
    readers = [
        partial(_read_training_shard, store, name, vocabulary, fold_characters, fraction)
        for name in shard_names
    ]
    return Examples(readers, character_count, corrections)


def _read_dev_graphs(store: Store, graphs: Graphs, max_characters: int) -> pa.Table:
    fraction = max_characters / max(1, graphs.character_counts[Split.DEV])
    tables = [_read_shard_sample(store, name, fraction) for name in graphs.shards[Split.DEV]]
    return pa.concat_tables(tables) if tables else GRAPH_SCHEMA.empty_table()
