"""Read registered models from the index, so that a run with nothing to train never imports MLflow.

The versions that these functions return may lack their tags, because the index stores none.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace

from ...model.catalog import MODELS
from ..data.inbox import NightlyState
from .client import Registry
from .index import find_indexed_models
from .ownership import create_ownership_error, is_owned
from .registered_model import RegisteredModel
from .stored_model import StoredModel
from .version import Version


def find_models(registry: Registry) -> dict[str, RegisteredModel]:
    """Return the registered models by name. Raise if one belongs to another workspace."""
    workspace = registry.workspace
    if (models := find_indexed_models(workspace)) is None:
        models = {name: model for name in MODELS if (model := registry.find_model(name))}
    for model in models.values():
        if not is_owned(model, workspace, registry.storage):
            raise create_ownership_error(model, workspace)
    return models


def find_valid_champions(registry: Registry) -> Iterator[StoredModel]:
    """Yield the files of each champion that is not corrupt, the most recently registered first."""
    versions = filter(None, (model.champion for model in find_models(registry).values()))
    newest_first = sorted(versions, key=lambda version: version.created, reverse=True)
    models = (StoredModel.from_version(version, registry.workspace) for version in newest_first)
    return (model for model in models if not model.find_corruption())


def restore_deleted_champions(registry: Registry) -> list[str]:
    """Move the alias of each champion deleted in MLflow to its predecessor, and describe that."""
    messages = []
    for name, model in find_models(registry).items():
        if (deleted := model.champion_record.deleted) and model.champion:
            # The predecessor may lack some of the inbox, so nightly runs train until one succeeds.
            if (state := NightlyState.load_state(registry.workspace)).key:
                replace(state, key="").save_state(registry.workspace)
            registry.restore_champion_alias(name)
            is_alias_only = deleted.number in model.versions
            subject = f"The alias {name}@champion" if is_alias_only else f"{name}:{deleted.number}"
            messages.append(
                f"{subject} was deleted in MLflow, so {model.champion} became the champion again."
            )
    return messages


def list_reminders(registry: Registry, new_versions: Collection[Version] = ()) -> list[str]:
    """Describe each pin, and each challenger not in `new_versions`, with the command for it."""
    reminders = []
    for model in find_models(registry).values():
        if model.champion_record.pinned:
            reminders.append(
                f"{model.champion} is pinned by a rollback, so no new version replaces it. To lift "
                f"the pin, run `cwsflow models promote {model.champion}`."
            )
        if (challenger := model.challenger) and challenger not in new_versions:
            reminders.append(f"{challenger} still awaits `cwsflow models promote {challenger}`.")
    return reminders
