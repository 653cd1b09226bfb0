"""Keep the last good content of inbox files that lost text, until a person confirms the loss.

Text is compared by sentence, so renaming, merging, re-encoding or compressing files loses nothing.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...conf.settings import ReadingSettings
from ..runtime.context import Runtime
from .inbox import Inbox, NightlyState, list_corpus_names
from .ingest import OVERRIDE_ROLES, Corpus, Role, Source, ingest_sources
from .shards import Shard

MAX_LOST_FRACTION = 0.1  # of a file's sentences
_MAX_SAMPLED_SHARDS = 64  # per file


class RemovalPlan(NamedTuple):
    """What the confirmed removals, of this run and of earlier ones, mean for each model."""

    removed_files: dict[str, str]  # as in `NightlyState`
    outdated_runs: dict[str, str]  # by model: the MLflow run of a champion that predates a removal
    # By model that must be trained from scratch: the training and dev corpora that lost text.
    removed_corpora: dict[str, list[str]]


def plan_removals(
    inbox: Inbox, state: NightlyState, champion_runs: Mapping[str, str], models: Sequence[str]
) -> RemovalPlan:
    """Plan a run that trains `models`. `champion_runs` has each champion's MLflow run by name."""
    # Restoring a file's content cancels its removal.
    removed_files = inbox.removed_files | {
        path: digest
        for path, digest in state.removed_files.items()
        if digest not in inbox.digests.values()
    }
    outdated_runs = {
        name: run_id
        for name, run_id in champion_runs.items()
        if inbox.removed_files or (removed_files and run_id in state.outdated_runs)
    }
    removed_corpora = {
        name: list_corpus_names(removed_files, ("train", "dev"))
        for name in models
        if inbox.removed_files or name in outdated_runs
    }
    return RemovalPlan(removed_files, outdated_runs, removed_corpora)


def list_changed_files(inbox: Inbox) -> list[Path]:
    """Return the corpus files whose previous content is in no file of the same role."""
    content = {(inbox.get_role(path), digest) for path, digest in inbox.digests.items()}
    return [
        path
        for path, digest in inbox.previous_digests.items()
        if (role := inbox.get_role(path)) not in OVERRIDE_ROLES and (role, digest) not in content
    ]


def find_shrunken_files(
    runtime: Runtime,
    reading: ReadingSettings,
    inbox: Inbox,
    corpora: Sequence[Corpus],
    read_training_ids: Callable[[], np.ndarray],
) -> dict[Path, float]:
    """Map each file that lost over MAX_LOST_FRACTION of its sentences to the fraction lost.

    `corpora` are the inbox's current content. In a training file, only the sentences that
    `read_training_ids` returns count, so text that no champion was trained on is freely removed.
    If there is no champion, every sentence counts.
    """
    sources = [
        Source(path.name, inbox.get_role(path), {path: inbox.previous_digests[path]})
        for path in list_changed_files(inbox)
    ]
    old_corpora = ingest_sources(runtime, reading, sources, rejected_files=[])
    old_shards = {path: shards for corpus in old_corpora for path, shards in corpus.files.items()}
    new_shards = {path: shards for corpus in corpora for path, shards in corpus.files.items()}
    read_training_ids = cache(read_training_ids)

    def read_ids(shard: Shard) -> np.ndarray:
        return runtime.store.read_table(shard.name, ["id"])["id"].to_numpy()

    # If storage no longer has a removed file's content, the run fails until it is confirmed.
    fractions = {
        path: 1.0
        for source in sources
        for path in source.files
        if path not in old_shards and path not in inbox.digests
    }
    samples: dict[Role, dict[Path, list[Shard]]] = {}
    for path in list_changed_files(inbox):
        shards, role = old_shards.get(path, []), inbox.get_role(path)
        # Raw text is routinely replaced by newer text, so only a smaller file counts as a loss.
        min_size = (1 - MAX_LOST_FRACTION) * _count_characters(shards)
        if shards and (role != "raw" or _count_characters(new_shards.get(path, [])) < min_size):
            samples.setdefault(role, {})[path] = shards[:: -(-len(shards) // _MAX_SAMPLED_SHARDS)]
    for role, shards_by_file in samples.items():
        current = {shard for corpus in corpora if corpus.role == role for shard in corpus.shards}
        ids = {shard: read_ids(shard) for shards in shards_by_file.values() for shard in shards}
        lost_ids = _subtract_ids(
            [ids[shard] for shard in ids.keys() - current], map(read_ids, current - ids.keys())
        )
        for path, shards in shards_by_file.items() if len(lost_ids) else ():
            file_ids = np.concatenate([ids[shard] for shard in shards])
            if role == "train" and len(read_training_ids()):
                file_ids = file_ids[_find_members(file_ids, read_training_ids())]
            fractions[path] = _find_members(file_ids, lost_ids).sum() / max(1, len(file_ids))
    return {path: fraction for path, fraction in fractions.items() if fraction > MAX_LOST_FRACTION}


def _count_characters(shards: Iterable[Shard]) -> int:
    return sum(shard.character_count for shard in shards)


def _subtract_ids(old_arrays: list[np.ndarray], new_arrays: Iterable[np.ndarray]) -> np.ndarray:
    """Return the sorted ids that are only in `old_arrays`. `new_arrays` are read one at a time."""
    old_ids = np.unique(np.concatenate([np.empty(0, np.uint64), *old_arrays]))
    is_lost = np.ones(len(old_ids), bool)
    for new_ids in new_arrays if len(old_ids) else ():
        is_lost[old_ids.searchsorted(new_ids[_find_members(new_ids, old_ids)])] = False
    return old_ids[is_lost]


def _find_members(ids: np.ndarray, sorted_ids: np.ndarray) -> np.ndarray:
    return sorted_ids.searchsorted(ids) < sorted_ids.searchsorted(ids, "right")
