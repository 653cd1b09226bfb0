"""The model registry: a version for each scored model, and the aliases champion and challenger.

Methods take and return the catalog's model names. Only calls to MLflow use the registered name,
which has the workspace's project as a prefix.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from ...conf.reference import CHALLENGER, CHAMPION
from ...model.catalog import MODELS
from ...model.errors import InputError
from .index import get_database_signature, read_index, write_index
from .last_champion import read_last_champion, write_last_champion
from .ownership import OWNER_TAG, create_ownership_error, is_owned
from .registered_model import (
    CHAMPION_RECORD_TAG,
    GATE_RECORD_TAG,
    ChampionRecord,
    DeletedChampion,
    GateRecord,
    RegisteredModel,
)
from .tracking import TrackingClient, call_if_exists, retry_on_outage, search_all_pages
from .version import Version, create_missing_version_error


class Registry(TrackingClient):
    """The registered models of a workspace."""

    # Registered models

    @retry_on_outage
    def find_model(self, name: str) -> RegisteredModel | None:
        entity = self._find_entity(name)
        return entity and self._to_model(name, entity)

    @retry_on_outage
    def claim_models(self, force: bool = False) -> list[str]:
        """Mark the workspace as its models' owner, add its project's prefix, and return the names.

        Without `force`, a model that belongs to another workspace raises `InputError`.
        """
        with self.lock:
            models = list(filter(None, map(self.find_model, MODELS)))
            for model in models:
                if not (force or is_owned(model, self.workspace, self.storage)):
                    raise create_ownership_error(model, self.workspace)
            owner = self.workspace.get_or_create_id()
            for model in models:
                if model.tags.get(OWNER_TAG) != owner:
                    self.client.set_registered_model_tag(model.registered_name, OWNER_TAG, owner)
                if (new_name := self._add_project(model.name)) != model.registered_name:
                    self.client.rename_registered_model(model.registered_name, new_name)
            return [self._add_project(model.name) for model in models]

    def _refuse_foreign_model(self, name: str) -> None:
        model = self.find_model(name)
        if model and OWNER_TAG in model.tags and not is_owned(model, self.workspace):
            raise create_ownership_error(model, self.workspace)

    def _add_project(self, name: str) -> str:
        return f"{self.workspace.project}.{name}" if self.workspace.project else name

    def _find_entity(self, name: str) -> Any:
        """Return MLflow's registered model. It lacks the project's prefix until `claim_models`."""
        entity = call_if_exists(self.client.get_registered_model, self._add_project(name))
        if entity or not self.workspace.project:
            return entity
        entity = call_if_exists(self.client.get_registered_model, name)
        if entity and is_owned(self._to_model(name, entity), self.workspace, self.storage):
            return entity
        return None

    def _get_registered_name(self, name: str) -> str:
        entity = self.workspace.project and self._find_entity(name)
        return entity.name if entity else self._add_project(name)

    def _to_model(self, name: str, entity: Any) -> RegisteredModel:
        versions = {
            version.number: version for version in self._search_versions(f"name = '{entity.name}'")
        }
        return RegisteredModel(name, entity.name, entity.tags, _get_aliases(entity), versions)

    # Versions

    @retry_on_outage
    def register_version(
        self, name: str, run_id: str, source: str, tags: Mapping[str, str]
    ) -> Version:
        """Register the bundle at `source`. Repeated calls for `run_id` return one version."""
        if not self.is_registered(run_id):
            from .mlflow_model import add_mlflow_model

            add_mlflow_model(name, run_id, source)
        with self.lock:
            self._refuse_foreign_model(name)
            registered_name = self._get_registered_name(name)
            if self._find_entity(name) is None:
                owner_tags = {OWNER_TAG: self.workspace.get_or_create_id()}
                self.client.create_registered_model(registered_name, owner_tags)
            if versions := self._search_versions(
                f"name = '{registered_name}' and run_id = '{run_id}'"
            ):
                return versions[-1]
            self.finish_run(run_id)
            version = self._to_version(
                self.client.create_model_version(registered_name, source, run_id, dict(tags))
            )
            self.client.update_run(run_id, name=f"{registered_name}:{version.number}")
            return version

    @retry_on_outage
    def list_run_versions(self, run_id: str) -> list[Version]:
        """List the run's versions under any model name, since users can copy versions."""
        return self._search_versions(f"run_id = '{run_id}'")

    def is_registered(self, run_id: str) -> bool:
        return bool(self.list_run_versions(run_id))

    @retry_on_outage
    def set_version_tag(self, version: Version, key: str, value: str) -> None:
        registered_name = self._get_registered_name(version.name)
        self.client.set_model_version_tag(registered_name, str(version.number), key, value)

    def list_versions(self, name: str | None = None) -> list[Version]:
        """List the versions of `name`, or of all MODELS. Other teams' models are not listed."""
        models = filter(None, map(self.find_model, [name] if name else sorted(MODELS)))
        return [version for model in models for version in model.versions.values()]

    def _search_versions(self, query: str) -> list[Version]:
        entities = search_all_pages(self.client.search_model_versions, filter_string=query)
        return sorted(map(self._to_version, entities), key=lambda version: version.number)

    def _to_version(self, entity: Any) -> Version:
        name, created = entity.name.removeprefix(self._add_project("")), entity.creation_timestamp
        run_id = entity.run_id or ""
        return Version(
            name, int(entity.version), run_id, entity.source, created / 1000, entity.tags
        )

    @retry_on_outage
    def get_version(self, name: str, number_or_alias: int | str | None = None) -> Version:
        """Return the version of `name` that has `number_or_alias`, by default the champion."""
        number_or_alias = number_or_alias or CHAMPION
        get_entity = (
            self.client.get_model_version
            if isinstance(number_or_alias, int)
            else self.client.get_model_version_by_alias
        )
        if entity := call_if_exists(
            get_entity, self._get_registered_name(name), str(number_or_alias)
        ):
            return self._to_version(entity)
        if number_or_alias == CHAMPION and (number := self.get_champion_record(name).champion):
            return self.get_version(name, number)
        raise create_missing_version_error(name, number_or_alias, self.workspace)

    def get_protected_versions(self, name: str) -> dict[int, str]:
        """Map the number of each version that must not be deleted to the reason."""
        if (model := self.find_model(name)) is None:
            return {}
        reasons = {
            number: f"has the alias {alias}"
            for alias, number in model.aliases.items()
            if alias != CHALLENGER
        }
        record = model.champion_record
        reasons |= dict.fromkeys(record.previous_champions[-1:], "is the target of a rollback")
        return reasons | ({record.champion: "is the champion"} if record.champion else {})

    @retry_on_outage
    def unregister_version(self, version: Version) -> None:
        """Delete `version` from MLflow. Its files remain until `prune_storage` deletes them."""
        with self.lock:
            self._refuse_foreign_model(version.name)
            if reason := self.get_protected_versions(version.name).get(version.number):
                raise InputError(f"{version} {reason}, so it cannot be deleted")
            if self.get_challenger(version.name) == version.number:
                self.clear_challenger(version.name)
            self.discard_training(version.run_id)
            registered_name = self._get_registered_name(version.name)
            call_if_exists(self.client.delete_model_version, registered_name, str(version.number))

    # Champions

    def get_champion_record(self, name: str) -> ChampionRecord:
        return model.champion_record if (model := self.find_model(name)) else ChampionRecord()

    def promote_version(self, version: Version, references: Sequence[int] | None = None) -> None:
        """Make `version` the champion, with `references` as the gate's other baselines.

        By default, the champion and a challenger that passed the gate keep their references. Any
        other version has none, so a loss that a person accepts becomes the baseline.
        """
        with self.lock:
            record = self.get_champion_record(version.name)
            challenger = self.get_challenger(version.name)
            if references is None and version.number == record.champion:
                references = record.references
            elif references is None and version.number == challenger:
                gate_record = GateRecord.from_version(self.get_version(version.name, challenger))
                references = gate_record.references if gate_record.has_passed(record) else ()
            self._set_champion_record(
                version.name, record.promote(version.number, references or ())
            )
            if challenger and challenger <= version.number:
                self.clear_challenger(version.name)

    def get_challenger(self, name: str) -> int | None:
        """Return the number of the version that awaits manual promotion."""
        challenger = (model := self.find_model(name)) and model.challenger
        return challenger.number if challenger else None

    @retry_on_outage
    def set_challenger(
        self, version: Version, references: Sequence[int], is_held: bool = False
    ) -> None:
        """Set the alias. Promotion reuses `references`, so small regressions cannot accumulate."""
        champion = self.get_champion_record(version.name).champion
        gate_record = GateRecord(champion, tuple(references), is_held)
        self.set_version_tag(version, GATE_RECORD_TAG, gate_record.to_tag())
        registered_name = self._get_registered_name(version.name)
        self.client.set_registered_model_alias(registered_name, CHALLENGER, str(version.number))

    @retry_on_outage
    def clear_challenger(self, name: str) -> None:
        registered_name = self._get_registered_name(name)
        call_if_exists(self.client.delete_registered_model_alias, registered_name, CHALLENGER)

    def roll_back_champion(self, name: str) -> Version:
        with self.lock:
            if (record := self.get_champion_record(name).roll_back()) is None:
                raise InputError(f"{name} has had no champion before {self.get_version(name)}")
            self._set_champion_record(name, record)
            return self.get_version(name, record.champion)

    def restore_champion_alias(self, name: str) -> None:
        """Set the alias on the version that replaces a champion deleted in MLflow."""
        with self.lock:
            if (record := self.get_champion_record(name)).champion:
                self._set_champion_record(name, record)

    @retry_on_outage
    def _set_champion_record(self, name: str, record: ChampionRecord) -> None:
        self._refuse_foreign_model(name)
        registered_name = self._get_registered_name(name)
        champion = self.get_version(name, record.champion)
        tag = record.to_tag(champion.run_id)
        self.client.set_registered_model_alias(registered_name, CHAMPION, str(record.champion))
        self.client.set_registered_model_tag(registered_name, CHAMPION_RECORD_TAG, tag)
        write_last_champion(self.workspace, registered_name, champion)

    @retry_on_outage
    def find_last_champion(self, name: str) -> DeletedChampion | None:
        """Return the last champion that this workspace set, if it was in the same MLflow store."""
        champion = read_last_champion(self.workspace, self._add_project(name))
        has_run = (
            champion and champion.run_id and call_if_exists(self.client.get_run, champion.run_id)
        )
        return champion if has_run else None

    def _refresh_index(self) -> None:
        """Update the index after every call, so that `load` stays fast while a run logs metrics."""
        database, project = self.workspace.database_path, self.workspace.project
        if not (database and os.access(database.parent, os.W_OK)):
            return
        signature = self._copied_database_signature or get_database_signature(database)
        index, entries = read_index(database, project), {}
        if signature in (None, index["stamp"]):
            return
        for name in MODELS:
            if (entity := self._find_entity(name)) is None:
                continue
            entry = index["models"].get(name, {})
            if entry.get("updated") != entity.last_updated_timestamp:
                rows = {
                    number: (version.run_id, version.source, version.created)
                    for number, version in self._to_model(name, entity).versions.items()
                }
                entry = {"updated": entity.last_updated_timestamp, "versions": rows}
            details = {"name": entity.name, "tags": entity.tags, "aliases": _get_aliases(entity)}
            entries[name] = entry | details
        write_index(database, project, str(signature), entries)


def _get_aliases(entity: Any) -> dict[str, int]:
    return {alias: int(number) for alias, number in entity.aliases.items()}
