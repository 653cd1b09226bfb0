"""The commands that inspect the model registry and change its champions."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Typer

from ..conf.names import ModelName
from ..conf.reference import is_directory_reference, parse_reference
from ..conf.workspace import Workspace
from ..model.errors import InputError
from ..model.files.access import is_directory
from . import options, production

if TYPE_CHECKING:
    from ..tasks.registry.client import Registry

app = Typer(help="List, inspect, promote, export and delete models.", no_args_is_help=True)
Reference = Annotated[str, Argument(metavar="REF", help=options.REFERENCE_HELP)]
VersionReference = Annotated[
    str, Argument(metavar="REF", help="The version, as name:version or name@challenger.")
]


def _open_registry(workspace: Path | None, read_only: bool = False) -> Registry:
    from ..tasks.registry.client import Registry

    resolved_workspace = Workspace.find(workspace)
    if resolved_workspace.has_own_registry and not is_directory(resolved_workspace.root):
        raise InputError(
            f"there is no workspace at {resolved_workspace.root}: train a model, or set --workspace"
        )
    return Registry(resolved_workspace, timeout_seconds=0, read_only=read_only)


@app.command("list")
def list_models(as_json: options.Json = False, workspace: options.Workspace = None) -> None:
    """List every registered model version."""
    from .display import print_json, print_table

    registry = _open_registry(workspace, read_only=True)
    versions = registry.list_versions()
    champions = {
        name: registry.get_champion_record(name) for name in {version.name for version in versions}
    }
    challengers = {name: registry.get_challenger(name) for name in champions}
    records = [
        {
            "name": version.name,
            "version": version.number,
            "champion": (is_champion := champions[version.name].champion == version.number),
            "pinned": is_champion and champions[version.name].pinned,
            "challenger": challengers[version.name] == version.number,
            "created": datetime.fromtimestamp(version.created).isoformat(" ", "seconds"),
            **{
                key: float(version.tags[key]) if key in version.tags else None
                for key in ("dev_f1", "test_f1")
            },
            "gate": version.tags.get("gate", ""),
        }
        for version in versions
    ]
    if as_json:
        print_json(records)
        return
    rows = [
        [
            str(version),
            ", ".join(key for key in ("champion", "pinned", "challenger") if record[key]),
            str(record["created"]),
            *(version.tags.get(key, "-") for key in ("dev_f1", "test_f1", "gate")),
        ]
        for version, record in zip(versions, records, strict=True)
    ]
    print_table("", ["Model", "Alias", "Registered", "Dev F1", "Test F1", "Gate"], rows)


@app.command()
def show(reference: Reference, workspace: options.Workspace = None) -> None:
    """Print a model's scores, settings and lineage as JSON."""
    from ..model.bundle import read_manifest
    from ..tasks.registry.stored_model import StoredModel
    from .display import print_json

    if is_directory_reference(reference):
        details = read_manifest(Path(reference).expanduser())
    else:
        registry = _open_registry(workspace, read_only=True)
        version = registry.get_version(*parse_reference(reference))
        stored_model = StoredModel.from_version(version, registry.workspace)
        details = {"version": version.number, "gate": version.tags.get("gate")}
        details |= {
            "source": version.source,
            "scores": stored_model.read_scores(),
            **stored_model.read_manifest(),
        }
    print_json({key: value for key, value in details.items() if key not in ("crc32", "encoder")})


@app.command()
def promote(reference: VersionReference, workspace: options.Workspace = None) -> None:
    """Make a version the champion, and remove the pin that a rollback set.

    This accepts any loss that the gate reported, so later versions are compared with this one.
    """
    from ..tasks.registry.decisions import promote_verified_version

    registry = _open_registry(workspace)
    promote_verified_version(registry, version := registry.get_version(*parse_reference(reference)))
    print(f"{version} is the champion")


@app.command()
def reject(reference: VersionReference, workspace: options.Workspace = None) -> None:
    """Reject a challenger. It stays registered, but no later run promotes or proposes it."""
    from ..tasks.registry.decisions import reject_challenger

    registry = _open_registry(workspace)
    reject_challenger(registry, version := registry.get_version(*parse_reference(reference)))
    print(f"{version} is rejected")


@app.command()
def rollback(
    name: Annotated[ModelName, Argument(help="The name of the model.")],
    workspace: options.Workspace = None,
) -> None:
    """Restore the previous champion, and pin it until the next `models promote`."""
    from ..model.bundle import read_manifest
    from ..tasks.registry.locate import get_bundle_directory

    registry = _open_registry(workspace)
    if record := registry.get_champion_record(name).roll_back():
        version = registry.get_version(name, record.champion)
        read_manifest(get_bundle_directory(version, registry.workspace))
    version = registry.roll_back_champion(name)
    print(f"{version} is the champion, pinned until you run `cwsflow models promote {version}`")


@app.command()
def claim(workspace: options.Workspace = None) -> None:
    """Make this workspace the owner of its models on a shared MLflow server.

    Use this when the workspace replaces another one, which can then no longer change the models.
    """
    names = _open_registry(workspace).claim_models(force=True)
    print(f"This workspace owns {', '.join(names)}" if names else "No model is registered yet")


@app.command()
def delete(reference: VersionReference, workspace: options.Workspace = None) -> None:
    """Delete a version and its files.

    The champion and the version that a rollback would restore cannot be deleted.
    """
    from ..tasks.registry.prune import delete_version

    registry = _open_registry(workspace)
    delete_version(registry, version := registry.get_version(*parse_reference(reference)))
    print(f"Deleted {version}")


@app.command()
def export(
    reference: Reference,
    directory: Annotated[Path, Argument(help="The output directory. It must be new or empty.")],
    workspace: options.Workspace = None,
) -> None:
    """Copy a model's bundle to a directory, from which it loads without the workspace."""
    from ..model.files.atomic_writes import write_directory_atomically
    from ..model.redaction import copy_redacted_bundle
    from ..tasks.registry.locate import locate_bundle

    bundle = locate_bundle(reference, Workspace.find(workspace))
    with write_directory_atomically(directory) as temporary_directory:
        copy_redacted_bundle(bundle, temporary_directory)
    print(f"Exported to {directory}")


app.command()(production.package)
