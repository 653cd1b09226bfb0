"""Planning an incremental update: sentences new to the parent, plus a replay of old ones."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from ...model.neural.settings import NetworkSettings
from ...model.neural.warm_start import compute_replay_size
from ...model.text.tables import get_sentence_lengths, hash_examples
from ..data.dataset import Dataset, ShardSubset, Split
from ..data.graphs import Selection, ShardSample
from ..data.incremental_index import ShardChange, diff_subsets
from ..data.parse import Parses
from ..registry.stored_model import StoredModel
from ..runtime.context import Runtime
from .worker import TrainingSettings

_SALT_HEX_DIGITS = 15  # 60 bits, which fit in an int64


@dataclass(frozen=True)
class Update:
    selection: Selection
    fraction: float  # the update's characters divided by those of a full training


def is_updatable(
    parent: StoredModel, network: NetworkSettings, parses: Parses, word_list: str
) -> bool:
    """Return whether `parent` has the same settings, parser and word list.

    If any of them changed, the model needs a full training.
    """
    manifest, parser_digest = parent.read_manifest(), parses.parser.source.digest
    has_same_parser = (
        not network.needs_parses or manifest.get("parser", {}).get("digest") == parser_digest
    )
    return (
        has_same_parser
        and parent.read_lineage().word_list == word_list
        and network.from_manifest(manifest) == network
    )


def plan_update(
    runtime: Runtime,
    settings: TrainingSettings,
    dataset: Dataset,
    parent_subsets: list[ShardSubset],
    parent_corrections: pa.Table | None = None,
) -> Update | None:
    """Select the text for an update, or return None if it would be as large as a full training.

    The parent model was trained on `parent_subsets` and `parent_corrections`.
    """
    subsets = dataset.get_subsets(Split.TRAIN)
    total_characters = sum(subset.character_count for subset in subsets)
    full_characters = min(
        total_characters, settings.network.train.max_characters or total_characters
    )
    changes = diff_subsets(parent_subsets, subsets)
    new_rows, new_characters = (
        runtime.cluster.run_task(partial(_find_new_rows, changes)) if changes else ({}, 0)
    )
    corrections = dataset.read_corrections()
    known_hashes = (
        np.empty(0, np.uint64) if parent_corrections is None else hash_examples(parent_corrections)
    )
    is_new_correction = ~np.isin(hash_examples(corrections), known_hashes)
    correction_characters = int(get_sentence_lengths(corrections)[is_new_correction].sum())
    replay_characters = compute_replay_size(new_characters, correction_characters, full_characters)
    if new_characters + replay_characters >= full_characters:
        return None

    # The salt depends on the dataset, so each nightly run replays different sentences.
    salt = int(dataset.key[:_SALT_HEX_DIGITS], 16)
    train_samples = _sample_split(dataset, Split.TRAIN, replay_characters, salt)
    for shard_index, rows in new_rows.items():
        sample = train_samples.get(shard_index, ShardSample(shard_index, 0))
        train_samples[shard_index] = sample._replace(rows=rows)
    dev_samples = _sample_split(dataset, Split.DEV, settings.checkpoint_characters, 0)
    selection = {Split.TRAIN: sorted(train_samples.values()), Split.DEV: list(dev_samples.values())}
    return Update(selection, (new_characters + replay_characters) / full_characters)


def _sample_split(
    dataset: Dataset, split: Split, max_characters: int, salt: int
) -> dict[int, ShardSample]:
    shard_indices, fraction = dataset.sample_shards(split, max_characters, salt=salt)
    return {index: ShardSample(index, fraction, salt) for index in shard_indices}


def _find_new_rows(changes: list[ShardChange]) -> tuple[dict[int, tuple[int, ...]], int]:
    """Return the row indices of the new sentences by shard index, and their character count.

    A sentence whose segmentation changed is new. A sentence that only moved from another shard is
    not new, unless that shard has been pruned.
    """
    added_by_shard, removed_hashes = {}, [np.empty(0, np.uint64)]
    for change in changes:
        if change.is_readable() or (change := change._replace(before=None)).after:
            table, added_mask, removed_mask = change.read_rows()
            hashes = hash_examples(table)
            removed_hashes.append(hashes[removed_mask])
            if change.after:
                rows = np.flatnonzero(added_mask)
                lengths = get_sentence_lengths(table)[rows]
                added_by_shard[change.after.shard_index] = rows, hashes[rows], lengths
    old_hashes = np.unique(np.concatenate(removed_hashes))
    new_rows, character_count = {}, 0
    for shard_index, (rows, hashes, lengths) in added_by_shard.items():
        is_new = old_hashes.searchsorted(hashes) == old_hashes.searchsorted(hashes, "right")
        if is_new.any():
            new_rows[shard_index] = tuple(rows[is_new].tolist())
            character_count += int(lengths[is_new].sum())
    return new_rows, character_count
