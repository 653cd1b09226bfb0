"""cwsflow trains and updates Chinese word segmenters. `load` returns a trained segmenter."""

from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING

from .model.errors import InputError

if TYPE_CHECKING:
    from .model.segmenter.arguments import DictionaryArgument
    from .model.segmenter.segmenter import Segmenter

__all__ = ["InputError", "load"]


def load(
    model: str | PathLike[str],
    dictionary: "DictionaryArgument | None" = None,
    *,
    workspace: str | Path | None = None,
    device: str = "cpu",
    config: str | Path | None = None,
) -> "Segmenter":
    """Load a segmenter from the model registry or from a bundle directory.

    Args:
        model: A model name (`"fast"`, `"hgnseg"` or `"clnn"`) for that model's champion,
            `"name:version"`, an MLflow URI such as `"models:/fast@champion"`, or the path of a
            bundle directory.
        dictionary: Entries as in `Segmenter.add_words`, or the path of a dictionary file. They
            extend and override the dictionary that is stored with the model.
        workspace: The workspace directory that contains the registry. The default is
            `$CWSFLOW_WORKSPACE`, or `./workspace` if that variable is not set.
        device: The device on which a neural model runs, such as `"cpu"` or `"cuda"`.
        config: The path of a YAML settings file. It is needed only by a model that parses text
            with an external command.

    Returns:
        A segmenter with the model and the combined dictionary.

    Raises:
        InputError: If the model does not exist or is corrupt, or if the dictionary file is invalid.

    Examples:
        >>> segmenter = cwsflow.load("fast")
        >>> segmenter.cut("武汉市长江大桥")
        ['武汉市', '长江', '大桥']
    """
    # These imports are deferred, so that the command line starts without loading numba.
    from .conf.reference import is_directory_reference
    from .conf.workspace import Workspace
    from .model.catalog import load_model
    from .model.segmenter.loading import create_segmenter

    resolved_workspace = Workspace.find(workspace)

    def read_parser_command() -> tuple[str, ...]:
        from .conf.loading import load_settings

        return load_settings(files=resolved_workspace.list_config_files(config)).parser_command

    if is_directory_reference(reference := fspath(model)):
        bundle_directory, version_name = Path(reference).expanduser(), None
    else:
        from .tasks.registry.locate import find_version, get_bundle_directory

        version = find_version(reference, resolved_workspace)
        bundle_directory, version_name = (
            get_bundle_directory(version, resolved_workspace),
            str(version),
        )
    loaded_model = load_model(bundle_directory, device, read_parser_command)
    return create_segmenter(loaded_model, bundle_directory, dictionary, version_name)
