"""Evaluating stored models on held-out sentences, through the same segmenter that users call."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from importlib.metadata import version
from operator import ne
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...model.catalog import get_model_spec
from ...model.parsing.source import locate_parser
from ...model.scoring.counts import Scores, count_words, summarize_counts
from ...model.text.corrections import apply_corrections
from ...model.text.tables import SENTENCE_SCHEMA, table_to_sentences
from ..data.dataset import Dataset, Split
from ..data.grouping import group_by_size
from ..data.shards import compute_text_key
from ..registry.stored_model import StoredModel
from ..runtime.context import Runtime
from ..runtime.storage import compute_cache_key

ALL_CORPORA = "all"  # the key of the scores over all corpora
_TASKS_PER_PARTITION = 8  # held-out text is short, so small tasks are needed to use every worker
_CACHE_SCHEMA = pa.schema([("text", pa.string()), ("words", pa.list_(pa.string()))])


def escape_corpus_name(name: str) -> str:
    """Return the key of a corpus's scores, which must differ from ALL_CORPORA."""
    return f"{name} (corpus)" if name == ALL_CORPORA else name


@dataclass(frozen=True)
class Evaluation:
    """One model's results on one held-out set. Each field has one element per sentence."""

    corpus_names: np.ndarray
    words: list[list[str]]
    counts: np.ndarray  # as returned by `count_words`
    not_trained_mask: np.ndarray  # False where the model was trained on the sentence

    def compute_scores(self, mask: np.ndarray | None = None) -> dict[str, Scores]:
        """Return the scores of each corpus and of ALL_CORPORA on the sentences in `mask`.

        `mask` defaults to `not_trained_mask`. The result is empty if it selects no sentence.
        """
        mask = self.not_trained_mask if mask is None else mask
        corpus_masks = {
            name: mask & (self.corpus_names == name)
            for name in dict.fromkeys(self.corpus_names[mask])
        }
        corpus_masks |= {ALL_CORPORA: mask} if corpus_masks else {}
        return {name: summarize_counts(self.counts[rows]) for name, rows in corpus_masks.items()}

    def to_metrics(self, prefix: str) -> list[tuple[str, int, float]]:
        """Return the scores over all corpora as (name, step, value) metrics for MLflow."""
        scores = self.compute_scores().get(ALL_CORPORA, {})
        return [
            (f"{prefix}_{name}", 0, value) for name, value in scores.items() if value is not None
        ]


@dataclass(frozen=True)
class DistributedSegmenter:
    """Segments texts with stored models, in Ray tasks."""

    runtime: Runtime
    parser_command: tuple[str, ...]

    def segment_texts(
        self, stage: str, model: StoredModel, texts: Sequence[str]
    ) -> list[list[str]]:
        """Return the words of each text, and report progress under the name `stage`.

        Results are cached in storage, so later runs segment only the texts that are new.
        """
        store, manifest = self.runtime.store, model.read_manifest()
        model_id = model.store.uri, manifest["crc32"], self._get_parser_digest(manifest)
        cache_directory = f"cuts/{compute_cache_key(version('cwsflow'), *model_id)}"
        self.runtime.record_usage([cache_directory])
        words_by_text: dict[str, list[str]] = {}
        for entry in store.list_entries(cache_directory):
            if store.has_table(table_name := f"{cache_directory}/{entry.base_name}"):
                table = store.read_table(table_name)
                table = table.filter(pc.is_in(table["text"], pa.array(texts, pa.string())))
                words_by_text.update(
                    zip(table["text"].to_pylist(), table["words"].to_pylist(), strict=True)
                )
        if new_texts := [text for text in dict.fromkeys(texts) if text not in words_by_text]:
            spec = get_model_spec(manifest, model.store.uri)
            batch_characters = spec.partition_characters // _TASKS_PER_PARTITION
            lengths = list(map(len, new_texts))
            batches = [
                [new_texts[row] for row in rows]
                for rows in group_by_size(range(len(new_texts)), lengths, batch_characters)
            ]
            task = partial(_segment_batch, model, self.parser_command)
            results = self.runtime.cluster.map(stage, task, batches, may_use_gpu=spec.uses_gpu)
            word_lists = [words for result in results for words in result]
            store.write_table(
                f"{cache_directory}/{compute_text_key(new_texts)}.parquet",
                pa.table([new_texts, word_lists], schema=_CACHE_SCHEMA),
            )
            words_by_text.update(zip(new_texts, word_lists, strict=True))
        return [words_by_text[text] for text in texts]

    def _get_parser_digest(self, manifest: dict[str, Any]) -> str:
        """Return the digest of an external parser, the only part of a model outside its bundle."""
        if manifest.get("parser", {}).get("kind") != "command":
            return ""
        return locate_parser("command", self.parser_command).source.digest


@dataclass
class HeldOutSet:
    """Dev or test sentences, on which each model is evaluated at most once."""

    segmenter: DistributedSegmenter
    split: Split
    table: pa.Table
    corpus_names: np.ndarray  # one per sentence
    keep_spaces: bool = True  # whether the models' input keeps the spaces of the source text
    corrections: pa.Table = field(default_factory=SENTENCE_SCHEMA.empty_table)
    _evaluations: dict[StoredModel, Evaluation] = field(default_factory=dict, init=False)

    @classmethod
    def from_dataset(
        cls,
        segmenter: DistributedSegmenter,
        dataset: Dataset,
        split: Split,
        max_characters: int,
        keep_spaces: bool = True,
    ) -> "HeldOutSet":
        """Sample up to approximately `max_characters` of `split` from each corpus."""
        tables = [
            dataset.sample_sentences(split, max_characters, index)
            for index in range(len(dataset.corpora))
        ]
        names = np.array([escape_corpus_name(corpus.name) for corpus in dataset.corpora], object)
        corpus_names = np.repeat(names, [len(table) for table in tables])
        sentences = pa.concat_tables(tables or [SENTENCE_SCHEMA.empty_table()])
        corrections = dataset.read_corrections()
        return cls(segmenter, split, sentences, corpus_names, keep_spaces, corrections)

    @cached_property
    def gold_words(self) -> list[list[str]]:
        """The gold words with corrections applied, so that following one is not an error."""
        return table_to_sentences(apply_corrections(self.table, self.corrections)).to_word_lists()

    def count_corrected_sentences(self) -> int:
        """Return the number of sentences whose labels the corrections change."""
        if not len(self.corrections):
            return 0
        return sum(map(ne, self.gold_words, self.without_corrections().gold_words))

    def without_corrections(self) -> "HeldOutSet":
        return replace(self, corrections=SENTENCE_SCHEMA.empty_table())

    def select_rows(self, mask: np.ndarray) -> "HeldOutSet":
        return replace(self, table=self.table.filter(mask), corpus_names=self.corpus_names[mask])

    def with_sentences(self, other: "HeldOutSet", corpus_name: str | None = None) -> "HeldOutSet":
        """Return a copy with the sentences that only `other` has, as `corpus_name` if it is set."""
        added = other.select_rows(
            ~np.isin(other.table["id"].to_numpy(), self.table["id"].to_numpy())
        )
        names = (
            np.full(len(added.table), corpus_name, object) if corpus_name else added.corpus_names
        )
        table = pa.concat_tables([self.table, added.table])
        return replace(self, table=table, corpus_names=np.r_[self.corpus_names, names])

    def evaluate_model(self, model: StoredModel, label: str) -> Evaluation:
        if model not in self._evaluations:
            texts = (
                self.table["text"].to_pylist()
                if self.keep_spaces
                else list(map("".join, self.gold_words))
            )
            stage = f"Score {label} on {self.split.label}"
            words = self.segmenter.segment_texts(stage, model, texts)
            counts = count_words(self.gold_words, words, set(model.read_training_words()))
            not_trained_mask = model.get_not_trained_mask(self.table)
            evaluation = Evaluation(self.corpus_names, words, counts, not_trained_mask)
            self._evaluations[model] = evaluation
        return self._evaluations[model]


def _segment_batch(
    model: StoredModel, parser_command: tuple[str, ...], texts: list[str]
) -> list[list[str]]:
    return model.load_segmenter(parser_command).cut_batch(texts)
