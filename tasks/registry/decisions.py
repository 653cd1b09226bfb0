"""A person's decision to promote or to reject a version."""

from datetime import UTC, datetime

from ...model.bundle import read_manifest
from ...model.errors import InputError
from .client import Registry
from .locate import get_bundle_directory
from .version import Version

_REJECTED_TAG = "rejected"  # its value is the time of the decision


def promote_verified_version(registry: Registry, version: Version) -> None:
    """Make `version` the champion. Raise if its bundle is corrupt, so a champion always loads."""
    read_manifest(get_bundle_directory(version, registry.workspace))
    registry.promote_version(version)


def require_challenger(registry: Registry, version: Version) -> None:
    if registry.get_challenger(version.name) != version.number:
        raise InputError(f"{version} does not await a decision: see `cwsflow models list`")


def reject_challenger(registry: Registry, version: Version) -> None:
    """Remove the alias from `version`, and mark it, so that no later run selects it again."""
    with registry.lock:
        require_challenger(registry, version)
        decision_time = datetime.now(UTC).isoformat(timespec="seconds")
        registry.set_version_tag(version, _REJECTED_TAG, decision_time)
        registry.clear_challenger(version.name)


def is_rejected(registry: Registry, version: Version) -> bool:
    return _REJECTED_TAG in registry.get_version(version.name, version.number).tags
