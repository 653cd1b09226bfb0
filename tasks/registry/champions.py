"""Look up champions and other versions, and verify their files."""

from typing import NamedTuple

from ...model.catalog import MODELS
from .client import Registry, Version
from .stored_model import StoredModel


class ReleasedModel(NamedTuple):
    version: Version
    stored: StoredModel


def get_verified_version(registry: Registry, name: str, number: int | None) -> ReleasedModel | None:
    """Return version `number` of `name`, or None if `number` is None or its files are corrupt."""
    if number is None:
        return None
    version = registry.get_version(name, number)
    stored = StoredModel.from_version(version, registry.workspace)
    return None if stored.find_corruption() else ReleasedModel(version, stored)


def get_verified_champion(registry: Registry, name: str) -> ReleasedModel | None:
    return get_verified_version(registry, name, registry.get_champion_record(name).champion)


def get_verified_champions(
    registry: Registry, names: tuple[str, ...] = MODELS
) -> list[ReleasedModel]:
    return [champion for name in names if (champion := get_verified_champion(registry, name))]
