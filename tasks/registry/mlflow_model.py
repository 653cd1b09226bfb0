"""Add the files that make a bundle directory loadable as an MLflow model.

cwsflow is not published on a package index, so anyone could register its name there. A version
therefore includes the code that runs it, and its requirements list only other libraries.
"""

import hashlib
import tempfile
from functools import cache
from importlib.metadata import version
from pathlib import Path

import mlflow.pyfunc
from mlflow.models import Model, ModelSignature
from mlflow.types.schema import Array, ColSpec, DataType, Schema

from ...model import pyfunc
from ...model.catalog import CATALOG
from ..runtime.storage import Store
from .mlflow_adapter import skip_requirement_check
from .runtime_code import LIBRARIES, NEURAL_LIBRARIES, collect_runtime_files

# Only these files are copied, because MLflow also saves any uv project in the working directory.
_MLFLOW_FILES: tuple[str, ...] = ("MLmodel", "requirements.txt", "python_env.yaml", "conda.yaml")
_MLFLOW_FILES += ("input_example.json", "serving_input_example.json")


def add_mlflow_model(name: str, run_id: str, bundle: str) -> None:
    libraries = LIBRARIES + NEURAL_LIBRARIES * CATALOG[name].needs_graphs
    # A local version label such as +cpu is removed, since no public index has it.
    requirements = [
        f"{library}=={version(library).partition('+')[0]}" for library in sorted(libraries)
    ]
    input_column, output_column = ColSpec(DataType.string), ColSpec(Array(DataType.string))
    with tempfile.TemporaryDirectory() as directory, skip_requirement_check():
        package, saved_directory = _copy_code(Path(directory)), Path(directory) / "saved"
        mlflow.pyfunc.save_model(
            saved_directory,
            loader_module=f"{package.name}.pyfunc",
            code_paths=[str(package)],
            mlflow_model=Model(run_id=run_id),
            signature=ModelSignature(Schema([input_column]), Schema([output_column])),
            input_example=["今天天气很好。"],
            pip_requirements=requirements,
            model_config=pyfunc.DEFAULT_MODEL_CONFIG,
        )
        code_files = (saved_directory / "code").rglob("*.*")
        for path in [*code_files, *(saved_directory / filename for filename in _MLFLOW_FILES)]:
            relative_path = path.relative_to(saved_directory).as_posix()
            with Store.from_location(bundle).create(relative_path) as file:
                file.write(path.read_bytes())


def _copy_code(directory: Path) -> Path:
    """Write the package. Its name is a hash, so that it loads beside another version's copy."""
    files = _read_model_code()
    digest = hashlib.sha256(b"".join(files.values())).hexdigest()
    package = directory / f"cwsflow_model_{digest[:8]}"
    for path, content in files.items():
        (package / path).parent.mkdir(parents=True, exist_ok=True)
        (package / path).write_bytes(content)
    return package


@cache
def _read_model_code() -> dict[str, bytes]:
    """Read the run-time files of all models, by their path relative to `model/`.

    All models get the same files, so a process that loads several compiles the kernels once.
    """
    # The catalog imports these classes by name, so no import statement leads to them.
    class_names = [
        name
        for spec in CATALOG.values()
        for name in (spec.model_reference, spec.settings_reference)
    ]
    modules = [f"{pyfunc.__package__}.{name.partition(':')[0]}" for name in class_names]
    sources = collect_runtime_files([pyfunc.__name__, *modules])
    return {path.removeprefix("model/"): source.read_bytes() for path, source in sources.items()}
