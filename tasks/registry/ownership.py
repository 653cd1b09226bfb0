"""Each registered model belongs to one workspace, because locks and inboxes are per workspace."""

from ...conf.workspace import Workspace
from ...model.errors import InputError
from ...model.files.access import is_directory
from .registered_model import RegisteredModel

OWNER_TAG = "workspace"  # holds the owner's `Workspace.read_id()`


def is_owned(model: RegisteredModel, workspace: Workspace, storage: str | None = None) -> bool:
    """Return whether `model` belongs to `workspace`, whose setting `storage` is given if known.

    A model of release 0.3.0 has no owner tag, and a restored workspace may have no id. In both
    cases the model belongs to the workspace that has its database or its champion's files.
    """
    owner, workspace_id = model.tags.get(OWNER_TAG), workspace.read_id()
    if owner and workspace_id:
        return owner == workspace_id
    if workspace.has_own_registry:
        return True
    if not model.versions:
        return not owner
    version = model.champion or model.versions[max(model.versions)]
    if version.run_id and is_directory(workspace.root / "models" / version.run_id):
        return True
    # Several workspaces can share a storage, so the first of them to run gets an untagged model.
    if owner or not storage:
        return False
    from ..runtime.storage import Store  # imports pyarrow, which a lookup does not need

    models_uri = f"{Store.from_location(storage).uri}/models/"
    return version.get_bundle_uri(workspace).startswith(models_uri)


def create_ownership_error(model: RegisteredModel, workspace: Workspace) -> InputError:
    return InputError(
        f"the model {model.registered_name} in {workspace.registry_name} belongs to another "
        f"workspace: set a unique `project: NAME` in {workspace.root / 'config.yaml'}, or run "
        "`cwsflow models claim` if this workspace replaces the other one"
    )
