"""Model references (REF): a bundle directory, or a model version in the registry."""

import re
from pathlib import Path

from ..model.bundle import MANIFEST_FILENAME
from ..model.catalog import MODELS
from ..model.errors import InputError
from ..model.files.access import is_directory, path_exists

CHAMPION = "champion"
CHALLENGER = "challenger"  # the alias of a version that passed the gate and awaits manual promotion
_NUMBER, _ALIAS = r"0*(?P<number>[1-9][0-9]{0,8})", r"@(?P<alias>[\w-]{1,255})"
_REFERENCE_PATTERNS = (
    re.compile(rf"(?P<name>\w+)(:{_NUMBER}|{_ALIAS})?", re.ASCII),
    re.compile(rf"models:/(?P<name>\w+)(/{_NUMBER}|{_ALIAS}|/(?P<latest>latest))/?", re.ASCII),
)


def is_directory_reference(reference: str) -> bool:
    """Return whether `reference` names a directory and not a registered model.

    A bare model name refers to the registry, unless the current directory has a bundle so named.
    """
    directory = Path(reference).expanduser()
    if reference not in MODELS:
        return is_directory(directory)
    return path_exists(directory / MANIFEST_FILENAME)


def parse_reference(reference: str) -> tuple[str, int | str]:
    """Return the model name, and the version number or alias. The default alias is CHAMPION."""
    for pattern in _REFERENCE_PATTERNS:
        if (match := pattern.fullmatch(reference)) and match["name"] in MODELS:
            alias = match["alias"] or match.groupdict().get("latest") or CHAMPION
            return match["name"], int(match["number"]) if match["number"] else alias
    raise InputError(
        f"{reference!r:.200} is neither a bundle directory nor a model: a REF is a directory, "
        f"a model name ({', '.join(MODELS)}), a model name with a version (fast:2), or an MLflow "
        "URI (models:/fast/2, models:/fast@champion)"
    )
