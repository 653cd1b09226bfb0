"""The source files and libraries that a model needs at run time, where cwsflow is not installed.

A wheel and an MLflow model each include a copy of these files under a package name of their own.
"""

import ast
from collections.abc import Collection, Iterable, Iterator
from importlib.util import resolve_name
from pathlib import Path

LIBRARIES = ("chardet", "llvmlite", "numba", "numpy", "regex", "safetensors")
# What a neural model needs in addition.
NEURAL_LIBRARIES = (
    *("huggingface-hub", "ltp", "pyarrow", "pydantic", "scikit-learn"),
    *("tokenizers", "torch", "transformers"),
)
_PACKAGE_DIRECTORY = Path(__file__).parents[2]


def collect_runtime_files(
    entry_modules: Iterable[str], excluded_modules: Collection[str] = ()
) -> dict[str, Path]:
    """Map relative paths to the files of these modules and of all cwsflow modules they import.

    Module names are absolute. A JSON file with a module's name is included with that module.
    The top-level `__init__.py` is excluded, since each copy supplies its own. So are
    `excluded_modules`, and the modules that only they import.
    """
    sources: set[Path] = set()
    pending_modules = list(entry_modules)
    while pending_modules:
        module = pending_modules.pop()
        source = _find_source(module)
        if source is None or source in sources or module in excluded_modules:
            continue
        sources.add(source)
        parent = module.rpartition(".")[0]
        package = module if source.stem == "__init__" else parent
        pending_modules += [parent, *list_imports(source, package)]
    data_files = filter(Path.is_file, (source.with_suffix(".json") for source in sources))
    return {
        path.relative_to(_PACKAGE_DIRECTORY).as_posix(): path
        for path in sorted([*sources, *data_files])
    }


def list_imports(source: Path, package: str) -> Iterator[str]:
    """Yield absolute names. `from a import b` yields `a` and `a.b`, since `b` may be a module."""
    for node in ast.walk(ast.parse(source.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


def _find_source(module: str) -> Path | None:
    """Return the file of a cwsflow submodule without importing it, or None for any other name."""
    if not module.startswith("cwsflow."):
        return None
    path = _PACKAGE_DIRECTORY.joinpath(*module.split(".")[1:])
    return next(filter(Path.is_file, (path / "__init__.py", path.with_suffix(".py"))), None)
