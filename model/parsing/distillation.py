"""Distilling a small parser from a large teacher that is trained on a treebank."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, BinaryIO, Protocol

import pyarrow as pa
import pyarrow.parquet as pq
import torch

from ..neural.devices import enable_mixed_precision
from ..neural.examples import Examples
from ..neural.loop import Checkpoint, train_network
from ..neural.settings import OptimizationSettings
from .network import ParserNetwork, build_character_tokenizer
from .settings import ParserTrainingSettings
from .treebank import build_tree_table, score_parser

ProgressCallback = Callable[[str, float], None]

# The treebank is oversampled: it is much smaller than the raw text, and its trees are gold.
_GOLD_REPEAT_COUNT = 2
_LABELING_BATCH_SIZE = 1000
_TEACHER_TREES_FILENAME = "taught.parquet"


class CheckpointStore(Protocol):
    """Storage for the intermediate results of a training. `create` writes a file atomically."""

    def exists(self, name: str) -> bool: ...
    def open(self, name: str) -> AbstractContextManager[Any]: ...
    def create(self, name: str) -> AbstractContextManager[BinaryIO]: ...


def train_parser(
    train: pa.Table,
    dev: pa.Table,
    raw_texts: Sequence[str],
    settings: ParserTrainingSettings,
    store: CheckpointStore,
    report_progress: ProgressCallback,
    device: str = "cpu",
) -> ParserNetwork:
    """Return a small parser trained on `train` and on a teacher's parses of `raw_texts`.

    Without `raw_texts`, no teacher is trained. Training resumes from the checkpoints and the parses
    that `store` already holds.
    """
    torch.manual_seed(0)
    tokenizer = build_character_tokenizer(
        [*train["text"].to_pylist(), *raw_texts], settings.characters
    )
    relations = sorted(set(train["relations"].combine_chunks().flatten().to_pylist()))

    def train_or_resume(
        name: str, network: ParserNetwork, trees: pa.Table, optimization: OptimizationSettings
    ) -> None:
        checkpoint_name, checkpoint = f"{name}.pt", None
        if store.exists(checkpoint_name):
            with store.open(checkpoint_name) as file:
                checkpoint = torch.load(file, "cpu", weights_only=True)

        def save_checkpoint(state: Checkpoint) -> None:
            with store.create(checkpoint_name) as file:
                torch.save(state, file)

        train_network(
            network.to(device),
            Examples.from_table(trees),
            lambda: score_parser(network.parser, dev)["attachment_f1"],
            optimization,
            checkpoint=checkpoint,
            save_checkpoint=save_checkpoint,
            report_history=lambda history: report_progress(f"Train the {name}", history.progress),
        )

    teacher_embeddings = None
    if raw_texts:
        teacher = ParserNetwork.create_teacher(settings, tokenizer, relations)
        teacher_embeddings = (
            teacher.ltp.model.backbone.get_input_embeddings().weight.detach().clone()
        )
        if not store.exists(_TEACHER_TREES_FILENAME):
            train_or_resume("teacher", teacher, train, settings.teacher_train)
            with store.create(_TEACHER_TREES_FILENAME) as file:
                pq.write_table(
                    _label_raw_text(teacher, raw_texts, settings.teacher_train, report_progress),
                    file,
                )
        with store.open(_TEACHER_TREES_FILENAME) as file:
            teacher_trees = pq.ParquetFile(file).read().cast(train.schema)
        train = pa.concat_tables([teacher_trees, *[train] * _GOLD_REPEAT_COUNT])
    student = ParserNetwork.create_student(settings, tokenizer, relations, teacher_embeddings)
    train_or_resume("parser", student, train, settings.train)
    return student


def _label_raw_text(
    teacher: ParserNetwork,
    raw_texts: Sequence[str],
    optimization: OptimizationSettings,
    report_progress: ProgressCallback,
) -> pa.Table:
    texts, parses = sorted(raw_texts, key=len), []
    for first in range(0, len(texts), _LABELING_BATCH_SIZE):
        with enable_mixed_precision(teacher.device, optimization.precision):
            batch_texts = texts[first : first + _LABELING_BATCH_SIZE]
            parses += teacher.parser.parse_with_relations(batch_texts)
        report_progress("Label raw text", len(parses) / len(texts))
    return build_tree_table(texts, parses).filter([bool(parse.heads) for parse, _ in parses])
