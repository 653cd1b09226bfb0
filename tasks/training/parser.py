"""Training a parser in LTP's format, from a treebank and optional raw text."""

import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from ...conf.settings import ReadingSettings
from ...model.errors import InputError
from ...model.files.access import list_files
from ...model.files.atomic_writes import require_empty_directory, write_directory_atomically
from ...model.files.paths import compute_file_digest, expand_path
from ...model.neural.settings import RANDOM_ENCODER
from ...model.parsing.settings import ParserTrainingSettings
from ...model.parsing.treebank import read_treebank, score_parser
from ...model.text.sentences import hash_sentences
from ...model.text.tables import SENTENCE_SCHEMA, get_sentence_lengths, pack_text
from ..data.ingest import read_sentence_tables
from ..data.shards import compute_text_key
from ..runtime.context import Runtime
from ..runtime.placement import get_worker_device
from ..runtime.pretrained import check_encoder_loads
from ..runtime.progress import report_progress
from ..runtime.scratch import get_process_scratch_directory
from ..runtime.storage import Store, compute_cache_key

Scores = dict[str, dict[str, float]]  # by treebank name, then by metric name

_TEACHER_DIRECTORY, _PARSER_DIRECTORY, _PROGRESS_FILE = "teacher", "parser", "progress.json"
# Raw text is truncated whenever its buffer exceeds this many bytes per requested character.
_BUFFER_BYTES_PER_CHARACTER = 12


def read_treebanks(reading: ReadingSettings, patterns: Sequence[str]) -> pa.Table:
    paths = [path for pattern in patterns for path in expand_path(pattern)]
    return pa.concat_tables(read_treebank(path, reading.encoding) for path in paths)


def train_parser(
    runtime: Runtime,
    settings: ParserTrainingSettings,
    reading: ReadingSettings,
    train_trees: pa.Table,
    held_out_trees: dict[str, pa.Table],
    raw_patterns: Sequence[str],
    output_directory: Path,
) -> Scores:
    """Train on one worker, and return the saved parser's scores on each held-out treebank."""
    require_empty_directory(output_directory)
    if raw_patterns and settings.teacher != RANDOM_ENCODER:
        check_encoder_loads(
            runtime.cluster, settings.teacher, settings.teacher_layers, "train_parser.teacher"
        )
    held_out_ids = np.concatenate(
        [hash_sentences(pack_text(trees)) for trees in held_out_trees.values()]
    )
    train_trees = train_trees.filter(~np.isin(hash_sentences(pack_text(train_trees)), held_out_ids))
    if not len(train_trees):
        raise InputError(
            "no tree is left to train on: every training sentence is also in a held-out treebank"
        )
    raw_texts = _sample_raw_texts(reading, settings.raw_characters, raw_patterns, held_out_ids)
    teacher_directory = Path(settings.teacher).expanduser()
    teacher_files = list_files(teacher_directory) if raw_texts else []
    serialized_trees = [str(table.to_pydict()) for table in (train_trees, held_out_trees["dev"])]
    key = compute_cache_key(
        compute_text_key(serialized_trees),
        compute_text_key(raw_texts),
        settings,
        [*map(compute_file_digest, teacher_files)],
    )
    runtime.record_usage([checkpoint_directory := f"checkpoints/{key}"])
    checkpoint_store = Store(f"{runtime.store.uri}/{checkpoint_directory}")
    if teacher_files:  # the worker may be on another machine
        checkpoint_store.upload_directory(_TEACHER_DIRECTORY, teacher_directory, teacher_files)

    reported_progress: dict[str, float] = {}

    def forward_progress() -> None:
        for stage, fraction in (checkpoint_store.read_json(_PROGRESS_FILE) or {}).items():
            if reported_progress.get(stage) != fraction:
                reported_progress[stage] = fraction
                report_progress(stage, fraction)

    task = partial(
        _train_on_worker, checkpoint_store, settings, train_trees, held_out_trees, raw_texts
    )
    scores = runtime.cluster.train_on_one_worker(task, forward_progress)
    with write_directory_atomically(output_directory) as temporary_path:
        checkpoint_store.download_directory(_PARSER_DIRECTORY, temporary_path)
    runtime.store.delete(checkpoint_directory)
    return scores


def _train_on_worker(
    checkpoint_store: Store,
    settings: ParserTrainingSettings,
    train_trees: pa.Table,
    held_out_trees: dict[str, pa.Table],
    raw_texts: list[str],
    thread_count: int,
) -> Scores:
    import torch

    from ...model.parsing import distillation
    from ...model.parsing.ltp import LtpParser

    torch.set_num_threads(thread_count)
    if checkpoint_store.has_directory(_TEACHER_DIRECTORY):
        teacher_directory = checkpoint_store.get_local_directory(_TEACHER_DIRECTORY)
        settings = settings.model_copy(update={"teacher": str(teacher_directory)})
    device, progress_by_stage = get_worker_device(), {}

    def write_progress(stage: str, fraction: float) -> None:
        progress_by_stage[stage] = fraction
        checkpoint_store.write_json(_PROGRESS_FILE, progress_by_stage)

    dev_trees = held_out_trees["dev"]
    network = distillation.train_parser(
        train_trees, dev_trees, raw_texts, settings, checkpoint_store, write_progress, device
    )
    with tempfile.TemporaryDirectory(dir=get_process_scratch_directory()) as temporary_path:
        network.save(Path(temporary_path))
        checkpoint_store.upload_directory(_PARSER_DIRECTORY, Path(temporary_path))
        saved_parser = LtpParser.load(Path(temporary_path), device)
    return {name: score_parser(saved_parser, trees) for name, trees in held_out_trees.items()}


def _sample_raw_texts(
    reading: ReadingSettings, max_characters: int, patterns: Sequence[str], excluded_ids: np.ndarray
) -> list[str]:
    """Return the distinct sentences with the lowest hashes, up to `max_characters` in total."""
    sample = SENTENCE_SCHEMA.empty_table()

    def truncate_sample(table: pa.Table) -> pa.Table:
        table = table.take(np.unique(table["id"].to_numpy(), return_index=True)[1])
        return table.filter(np.cumsum(get_sentence_lengths(table)) <= max_characters)

    for path in (path for pattern in patterns for path in expand_path(pattern)):
        for table in read_sentence_tables(path, "raw", reading):
            sample = pa.concat_tables(
                [sample, table.filter(~np.isin(table["id"].to_numpy(), excluded_ids))]
            )
            if sample.nbytes > _BUFFER_BYTES_PER_CHARACTER * max_characters:
                sample = truncate_sample(sample)
    return truncate_sample(sample)["text"].to_pylist()
