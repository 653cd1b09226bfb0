"""Evaluating the taggers of stored models on the gold words of held-out sentences."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from ...model.bundle import ENTRY_TAGS_FILENAME, TAGGER_FILENAME
from ...model.scoring.counts import Scores
from ...model.scoring.tags import count_correct_tags, is_in_tag_set, to_tag_scores
from ...model.tagging.tables import (
    TAGGED_SCHEMA,
    apply_tagged_corrections,
    extract_word_lists,
    get_tagged_mask,
)
from ...model.text.tables import get_sentence_lengths
from ..data.dataset import Dataset, Split, sample_fraction
from ..data.tags import find_tagged_shards, read_tagged_corrections, read_tagged_sentences
from ..registry.champions import ReleasedModel
from ..registry.stored_model import StoredModel
from .comparison import Baseline, Comparison
from .evaluation import Evaluation, escape_corpus_name
from .stored_dev import CORPUS_COLUMN, sample_stored_sentences

_STORED_DEV_FILE = "tagged-dev.parquet"
TagScores = dict[str, dict[str, Scores]]  # by split, and then by corpus


@dataclass(frozen=True)
class TaggedHeldOutSet:
    """The dev or test sentences that have tags."""

    table: pa.Table  # with TAGGED_SCHEMA
    corpus_names: np.ndarray  # one per sentence
    # By the checksums of a tagger and its entry tags, which the models of one run share.
    _counts: dict[tuple[object, ...], np.ndarray] = field(default_factory=dict, init=False)

    @classmethod
    def from_dataset(
        cls, dataset: Dataset, split: Split, max_characters: int, omitted_corpora: Collection[int]
    ) -> "TaggedHeldOutSet":
        """Sample about `max_characters` of each corpus, and apply the corrections to the tags."""
        percent = dataset.percentages.dev if split == Split.DEV else dataset.percentages.test
        roles = [split.label, "train"] if percent else [split.label]
        shards_by_corpus = dataset.group_shards_by_corpus(find_tagged_shards(dataset, *roles))
        corrections = (
            read_tagged_corrections(dataset, omitted_corpora) if shards_by_corpus else None
        )
        tables, names = [TAGGED_SCHEMA.empty_table()], list[str]()
        for corpus_index, indices in shards_by_corpus.items():
            corpus = dataset.corpora[corpus_index]
            shard_characters = max_characters * 100 // (percent if corpus.role == "train" else 100)
            sample = dataset.select_balanced_shards(indices, shard_characters)
            table = read_tagged_sentences(dataset, sample, split)
            fraction = max_characters / max(1, get_sentence_lengths(table).sum())
            table = apply_tagged_corrections(sample_fraction(table, fraction), corrections)
            tables.append(table.filter(get_tagged_mask(table)))
            names += [escape_corpus_name(corpus.name)] * len(tables[-1])
        return cls(pa.concat_tables(tables), np.array(names, object))

    @cached_property
    def gold_tags(self) -> list[list[str]]:
        return self.table["tags"].to_pylist()

    def evaluate_model(self, model: StoredModel, tag_names: Sequence[str]) -> Evaluation:
        """Evaluate `model`, which must have a tagger, on the corpora in the tag set `tag_names`."""
        checksums = model.read_manifest()["crc32"]
        key = checksums[TAGGER_FILENAME], checksums.get(ENTRY_TAGS_FILENAME)
        if key not in self._counts:
            tagger = model.read_tagger()
            assert tagger is not None
            word_lists = extract_word_lists(self.table)
            predicted_tags = tagger.tag_sentences(word_lists, model.read_entry_tags())
            self._counts[key] = count_correct_tags(self.gold_tags, predicted_tags)
        mask = np.zeros(len(self.table), bool)
        for name in set(self.corpus_names):
            rows = np.flatnonzero(self.corpus_names == name)
            mask[rows] = is_in_tag_set([self.gold_tags[row] for row in rows], tag_names)
        not_trained_mask = model.get_not_trained_mask(self.table)[mask]
        return Evaluation(self.corpus_names[mask], [], self._counts[key][mask], not_trained_mask)

    def compute_accuracies(self, model: StoredModel) -> dict[str, Scores]:
        """Return the scores of each corpus in the model's tag set, and of all of them."""
        if not len(self.table) or (tagger := model.read_tagger()) is None:
            return {}
        scores_by_corpus = self.evaluate_model(model, tagger.tag_names).compute_scores()
        return {name: to_tag_scores(scores) for name, scores in scores_by_corpus.items()}

    def compare_models(self, challenger: ReleasedModel, champion: ReleasedModel) -> Comparison:
        """Compare two models with taggers in the champion's tag set, which its users rely on."""
        tagger = champion.stored.read_tagger()
        assert tagger is not None
        challenger_evaluation, champion_evaluation = (
            self.evaluate_model(model.stored, tagger.tag_names) for model in (challenger, champion)
        )
        baseline = Baseline(str(champion.version), champion_evaluation)
        return Comparison(challenger_evaluation, baseline)

    def save_with_model(self, model: StoredModel) -> None:
        if len(self.table):
            sentences = sample_stored_sentences(model, self.table, self.corpus_names)
            model.store.write_table(_STORED_DEV_FILE, sentences)

    def with_earlier_tags(
        self, model: StoredModel, removed_corpora: Collection[str]
    ) -> "TaggedHeldOutSet":
        """Add each corpus that was saved with `model` and has since lost or changed a sentence.

        Otherwise a corpus with wrong tags would judge the tagger that was trained on it.
        """
        if not model.store.has_table(_STORED_DEV_FILE):
            return self
        stored = model.store.read_table(_STORED_DEV_FILE)
        names = np.array(stored[CORPUS_COLUMN].to_pylist(), object)
        stored = stored.select(TAGGED_SCHEMA.names).cast(TAGGED_SCHEMA)
        current_tags = dict(zip(self.table["id"].to_pylist(), self.gold_tags, strict=True))
        rows = zip(names, stored["id"].to_pylist(), stored["tags"].to_pylist(), strict=True)
        changed_names = {name for name, row_id, tags in rows if current_tags.get(row_id) != tags}
        changed_names -= set(map(escape_corpus_name, removed_corpora))
        mask = np.array([name in changed_names for name in names], bool)
        earlier_names = np.array([f"the earlier tags of {name}" for name in names[mask]], object)
        table = pa.concat_tables([self.table, stored.filter(mask)])
        return TaggedHeldOutSet(table, np.r_[self.corpus_names, earlier_names])


def score_tagger(model: StoredModel, dev: TaggedHeldOutSet, test: TaggedHeldOutSet) -> TagScores:
    return {"dev": dev.compute_accuracies(model), "test": test.compute_accuracies(model)}
