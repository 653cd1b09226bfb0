"""A registered version of a model."""

from dataclasses import dataclass, field

from ...conf.reference import CHALLENGER, CHAMPION
from ...conf.workspace import Workspace
from ...model.errors import InputError
from ...model.files.access import is_directory

BUNDLE_DIRECTORY = "bundle"


@dataclass(frozen=True)
class Version:
    name: str
    number: int
    run_id: str
    source: str  # the bundle's directory or URI, as it was registered
    created: float
    tags: dict[str, str] = field(default_factory=dict, compare=False)  # not stored in the index

    def __str__(self) -> str:
        return f"{self.name}:{self.number}"

    def get_bundle_uri(self, workspace: Workspace) -> str:
        """Prefer the workspace's own copy to `source`, so that a moved workspace still works."""
        local_artifacts = workspace.root / "models" / self.run_id / "artifacts"
        if is_directory(local_artifacts):
            return str(local_artifacts / BUNDLE_DIRECTORY)
        return self.source.removeprefix("file://")


def create_missing_version_error(
    name: str, number_or_alias: int | str, workspace: Workspace
) -> InputError:
    if number_or_alias == CHALLENGER:
        return InputError(f"no version of {name} awaits promotion in {workspace.registry_name}")
    kind = "version" if isinstance(number_or_alias, int) else "alias"
    description = CHAMPION if number_or_alias == CHAMPION else f"{kind} {number_or_alias}"
    return InputError(
        f"{name} has no {description} in {workspace.registry_name}: see `cwsflow models list`, "
        "or train one with `cwsflow demo` or `cwsflow retrain`"
    )
