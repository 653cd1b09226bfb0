"""The catalog of model types. No other module compares a model name with a literal.

An entry refers to its classes by import path. The command line therefore starts without importing
pydantic, and loading `fast` never imports torch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from .bundle import MANIFEST_FILENAME, create_corrupt_bundle_error, read_manifest
from .errors import FileError

if TYPE_CHECKING:
    from .segmenter.segmenter import Model


@dataclass(frozen=True)
class ModelSpec:
    settings_reference: str  # the settings class, as module:class relative to this package
    model_reference: str  # the class that builds, saves and loads the model
    # True for a neural model. Ray Train trains it on graph shards, and it can be a teacher.
    needs_graphs: bool
    uses_gpu: bool
    partition_characters: int  # the characters that one task segments, in a few seconds

    @property
    def settings_class(self) -> Any:
        return resolve_name(f"{__package__}.{self.settings_reference}")

    @property
    def model_class(self) -> Any:
        return resolve_name(f"{__package__}.{self.model_reference}")


# In training order, so distillation teachers come first.
CATALOG = {
    "hgnseg": ModelSpec(
        "hgnseg.settings:HGNSegSettings",
        "hgnseg.model:HGNSegModel",
        needs_graphs=True,
        uses_gpu=True,
        partition_characters=50_000,
    ),
    "clnn": ModelSpec(
        "clnn.settings:CLNNSettings",
        "clnn.model:CLNNModel",
        needs_graphs=True,
        uses_gpu=True,
        partition_characters=200_000,
    ),
    "fast": ModelSpec(
        "fast.settings:FastSettings",
        "fast.model:FastModel",
        needs_graphs=False,
        uses_gpu=False,
        partition_characters=4_000_000,
    ),
}
MODELS = tuple(CATALOG)
NEURAL_MODELS = tuple(name for name, spec in CATALOG.items() if spec.needs_graphs)
DEFAULT_MODEL = "fast"
GRAPH_MODEL = "hgnseg"  # the model whose graph `cwsflow graph` draws


def get_model_spec(manifest: dict[str, Any], location: object) -> ModelSpec:
    if manifest["model"] not in CATALOG:
        raise FileError(location, None, f"unknown model type {manifest['model']!r:.40}")
    return CATALOG[manifest["model"]]


def load_model(
    directory: Path, device: str = "cpu", get_parser_command: Callable[[], Sequence[str]] = tuple
) -> "Model":
    """Load a bundle. `get_parser_command` is called only if the model uses an external parser."""
    manifest = read_manifest(directory)
    model_class = get_model_spec(manifest, directory / MANIFEST_FILENAME).model_class
    try:
        return model_class.load(directory, manifest, device, get_parser_command)
    except (KeyError, TypeError, ValueError) as error:
        # Every other file has passed its checksum, so the error must be in the manifest.
        reason = f"{error!r:.200}"
        raise create_corrupt_bundle_error(directory / MANIFEST_FILENAME, reason) from error
