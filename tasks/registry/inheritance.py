"""What a run inherits from the previous model: its corpora, corrections and dictionaries."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from ...model.catalog import DEFAULT_MODEL, MODELS
from ...model.files.dictionary import TaggedEntry
from ..data.entries import write_entries
from ..data.ingest import INBOX_ORIGINS, OVERRIDE_ROLES, Corpus, Role
from ..data.shards import Shard, write_shards
from ..runtime.context import Runtime
from ..runtime.storage import Store, compute_cache_key
from .aliases import find_models
from .champions import ReleasedModel, get_verified_version
from .client import Registry
from .registered_model import GateRecord
from .stored_model import StoredModel

_CORPORA_FILE = "corpora.json"


class InheritedCorpora(NamedTuple):
    available: list[Corpus]
    lost: list[Corpus]  # Storage no longer has their shards.


def write_corpora(model: StoredModel, corpora: Sequence[Corpus]) -> None:
    """Record the input of the run that released `model`."""
    records = [
        {
            "name": corpus.name,
            "role": corpus.role,
            "digest": corpus.digest,
            "shards": corpus.shards,
            "origin": corpus.origin,
        }
        for corpus in corpora
    ]
    model.store.write_json(_CORPORA_FILE, records)


def read_recorded_corpora(model: StoredModel) -> list[Corpus] | None:
    """Return the corpora of `write_corpora`, or None for a model of release 0.3 or earlier."""
    if (records := model.store.read_json(_CORPORA_FILE)) is None:
        return None
    return [
        Corpus(
            record["name"],
            record["role"],
            record["digest"],
            [Shard(*row) for row in record["shards"]],
            origin=record["origin"],
        )
        for record in records
    ]


def restore_corpora(
    runtime: Runtime, model: ReleasedModel, corpora: Sequence[Corpus]
) -> InheritedCorpora:
    """Look up `corpora`, which are among those of `model`, in the run's storage.

    Lost corrections and dictionaries are rebuilt from the model's own copy.
    """
    stored_names = _list_shard_files(runtime.store, corpora)
    available, lost = list[Corpus](), list[Corpus]()
    for corpus in corpora:
        (available if stored_names.issuperset(list_file_names([corpus])) else lost).append(corpus)
    lost_roles = [role for role in OVERRIDE_ROLES if any(corpus.role == role for corpus in lost)]
    available = [corpus for corpus in available if corpus.role not in lost_roles]
    runtime.record_usage(list_file_names(available))
    return InheritedCorpora(
        [*available, *extract_overrides(runtime, model.stored, str(model.version), lost_roles)],
        [corpus for corpus in lost if corpus.role not in lost_roles],
    )


def list_file_names(corpora: Sequence[Corpus]) -> list[str]:
    return [name for corpus in corpora for shard in corpus.shards for name in shard.file_names]


def _list_shard_files(store: Store, corpora: Sequence[Corpus]) -> set[str]:
    directories = {name.partition("/")[0] for name in list_file_names(corpora)}
    return {
        f"{directory}/{entry.base_name}"
        for directory in directories
        for entry in store.list_entries(directory)
    }


def inherit_overrides(
    runtime: Runtime, registry: Registry, models: Sequence[str], input_roles: Collection[Role]
) -> list[Corpus]:
    """Return the previous model's corpora of the OVERRIDE_ROLES that `input_roles` lacks.

    An empty file counts as input, and therefore withdraws what would be inherited.
    """
    candidates = [model for name in models if (model := find_predecessor(registry, name))]
    if not candidates:
        return []
    model = max(candidates, key=lambda model: model.version.created)
    roles = [role for role in OVERRIDE_ROLES if role not in input_roles]
    recorded = [
        corpus for corpus in read_recorded_corpora(model.stored) or () if corpus.role in roles
    ]
    if not any(corpus.origin in INBOX_ORIGINS for corpus in recorded):
        return extract_overrides(runtime, model.stored, str(model.version), roles)
    # The inbox's files stay separate, so that a later nightly run can still withdraw them.
    copies = [
        replace(corpus, origin="inbox copy" if corpus.origin in INBOX_ORIGINS else "argument")
        for corpus in recorded
    ]
    return restore_corpora(runtime, model, copies).available


def extract_overrides(
    runtime: Runtime, model: StoredModel, model_name: str, roles: Sequence[Role]
) -> list[Corpus]:
    """Return the corrections and the dictionary of `model` as corpora, if `roles` include them."""
    corpora = []
    for role in roles:
        if role == "corrections":
            shards = write_shards(runtime.store, [model.read_tagged_corrections()])
        else:
            tags = model.read_entry_tags()
            entries = [
                TaggedEntry(word, action, 1, tags.get(word, ""))
                for word, action in model.read_dictionary()
            ]
            shards = write_entries(runtime.store, entries)
        if names := [shard.name for shard in shards]:
            corpora.append(
                Corpus(f"the {role} of {model_name}", role, compute_cache_key(names), shards)
            )
    runtime.record_usage(list_file_names(corpora))
    return corpora


def find_predecessor(registry: Registry, name: str) -> ReleasedModel | None:
    """Return the challenger if it passed the gate against the champion, otherwise the champion."""
    record = registry.get_champion_record(name)
    challenger = get_verified_version(registry, name, registry.get_challenger(name))
    if challenger and GateRecord.from_version(challenger.version).has_passed(record):
        return challenger
    return get_verified_version(registry, name, record.champion)


def find_model_to_continue(
    registry: Registry, models: Sequence[str] = MODELS
) -> ReleasedModel | None:
    """Return the model whose input a run without labelled text continues from.

    It is a champion, or a first version that awaits promotion. One of `models` is preferred, and
    then DEFAULT_MODEL. The registry's index suffices, so MLflow is not imported.
    """
    registered_models = find_models(registry)
    for name in sorted(MODELS, key=lambda name: (name not in models, name != DEFAULT_MODEL)):
        model = registered_models.get(name)
        if version := model and (model.champion or model.challenger):
            stored = StoredModel.from_version(version, registry.workspace)
            if not stored.find_corruption():
                return ReleasedModel(version, stored)
    return None
