"""The layout of the source and the tests, and the direction of imports."""

import ast
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from cwsflow.conf.loading import load_settings
from cwsflow.model.catalog import CATALOG, MODELS

ROOT = Path(__file__).parent.parent
TOP_LEVEL_PACKAGES = ("model", "conf", "tasks", "flows")
# Each layer may import only itself and the layers before it.
LAYER_ORDER = [
    *("model.native", "model.text", "model.files", "model.sorting", "model.postprocessing"),
    *("model.tagging", "model.keywords"),
    *("model.writers", "model.segmenter", "model.lexicon", "model.scoring"),
    *("model.graph", "model.neural", "model.parsing", *(f"model.{name}" for name in MODELS)),
    *("conf", "tasks.runtime", "tasks.data", "tasks.registry", "tasks.training", "tasks.release"),
    *("tasks.study", "tasks.corpus", "tasks", "flows"),
]
RESTRICTED_LIBRARIES = {"cwsflow", "ray", "mlflow", "prefect"}
ALLOWED_LIBRARIES = {
    "model": set(),
    "conf": set(),
    "tasks": {"ray", "mlflow", "prefect"},
    "flows": {"prefect"},
}
# Tests of a property of the whole project or of a whole package, which no single module provides.
CROSS_CUTTING_TESTS = {
    "docs/test_examples.py",
    "docs/test_gate_example.py",
    "docs/test_site.py",
    "gpu/test_cuda.py",
    "model/native/test_isolation.py",
    "tasks/test_stored_workspaces.py",
    "test_build.py",
    "test_layout.py",
    "test_python_312.py",
}


def find_sources():
    """Map each module's name, relative to the package `cwsflow`, to its path."""
    paths = [path for name in TOP_LEVEL_PACKAGES for path in (ROOT / name).rglob("*.py")]
    package_paths = (ROOT / "cwsflow").rglob("*.py")
    paths += [
        path for path in package_paths if path.relative_to(ROOT).parts[1] not in TOP_LEVEL_PACKAGES
    ]
    names = (".".join(path.relative_to(ROOT).with_suffix("").parts) for path in paths)
    return {
        module.removeprefix("cwsflow.").removesuffix(".__init__"): source
        for module, source in zip(names, paths, strict=True)
    }


SOURCES = find_sources()


@cache
def list_imports(module):
    """Return the imports of `module`, also those in functions. A library has the prefix `!`."""
    path, imported = SOURCES[module], set()
    package = ["", *module.split(".")][
        : None if path.stem == "__init__" and module != "__init__" else -1
    ]
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            imported |= {f"!{alias.name.split('.')[0]}" for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            imported.add(f"!{node.module.split('.')[0]}")
        elif isinstance(node, ast.ImportFrom):
            base = [*package[1 : len(package) + 1 - node.level], *filter(None, [node.module])]
            for alias in node.names:
                submodule = ".".join([*base, alias.name])
                imported.add(submodule if submodule in SOURCES else ".".join(base) or "__init__")
    return imported


def get_layer(module):
    return next((name for name in LAYER_ORDER if f"{module}.".startswith(f"{name}.")), None)


def test_there_are_no_circular_imports():
    assert "model.bundle" in list_imports("model.catalog")
    TopologicalSorter({module: list_imports(module) for module in SOURCES}).prepare()


def test_imports_follow_the_layer_order():
    violations = set()
    for module in SOURCES:
        if (top := module.split(".")[0]) not in TOP_LEVEL_PACKAGES:
            continue
        for dependency in list_imports(module):
            module_layer, dependency_layer = get_layer(module), get_layer(dependency)
            if dependency.startswith("!"):
                is_allowed = dependency[1:] not in RESTRICTED_LIBRARIES - ALLOWED_LIBRARIES[top]
            elif module_layer and dependency_layer:
                is_allowed = LAYER_ORDER.index(dependency_layer) <= LAYER_ORDER.index(module_layer)
            else:
                allowed_packages = TOP_LEVEL_PACKAGES[: TOP_LEVEL_PACKAGES.index(top) + 1]
                is_allowed = dependency.split(".")[0] in allowed_packages
            if not is_allowed:
                violations.add((module, dependency))
    assert violations == set()


def test_a_model_name_occurs_only_in_the_catalog_and_its_own_package():
    for module, path in SOURCES.items():
        tree = ast.parse(path.read_bytes())
        constants = {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)}
        model_names = constants & set(MODELS)
        assert module == "model.catalog" or model_names <= set(module.split(".")[1:2]), module


@pytest.mark.parametrize("name", MODELS)
def test_the_catalog_refers_to_existing_classes(name):
    spec = CATALOG[name]
    assert isinstance(load_settings().get_model_settings(name), spec.settings_class)
    assert spec.model_class.__module__.startswith(f"cwsflow.model.{name}.")


def has_source(test_path):
    """Return whether `test_path`, relative to tests/, is named after a source module or package.

    DIRECTORY/test_X.py tests the file or package X in DIRECTORY, or the package DIRECTORY itself.
    A subject with many tests may also have files named test_X_ASPECT.py.
    """
    directory = ROOT / test_path.parent
    if not directory.is_dir():
        return False
    subjects = {test_path.parent.name, *(path.stem for path in directory.iterdir())}
    return any(f"{test_path.stem}_".startswith(f"test_{subject}_") for subject in subjects)


def test_every_test_file_mirrors_a_source_module_or_package():
    test_paths = [path.relative_to(ROOT / "tests") for path in (ROOT / "tests").rglob("test_*.py")]
    assert {path.as_posix() for path in test_paths if not has_source(path)} == CROSS_CUTTING_TESTS
