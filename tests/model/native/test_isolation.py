"""Unsafe code stays inside `model/native/`, and numba's private API inside its adapter."""

import ast
import re
from pathlib import Path

import pytest

from cwsflow.tasks.registry.runtime_code import list_imports

ROOT = Path(__file__).resolve().parents[3]
NATIVE_DIRECTORY = ROOT / "model" / "native"
UNSAFE_NAME = re.compile(
    r"(ctypes|cffi|llvmlite|numba\.(extending|carray|farray|cfunc))\b"
    r"|cwsflow\.model\.native\.(memory|cpython|object_layout|numba_adapter)\b"
)
PRIVATE_NUMBA_NAME = re.compile(
    r"numba\.(core|np|cpython|misc|_\w+)\b|(_nrt|no_cpython_wrapper|no_cfunc_wrapper)$"
)


def find_names(path, pattern, package="cwsflow.model.sample"):
    """Return the imports, attributes and keyword arguments in `path` that match `pattern`."""
    names = set(list_imports(path, package))
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Attribute):
            names |= {node.attr, ast.unparse(node)}
        elif isinstance(node, ast.keyword) and node.arg:
            names.add(node.arg)
    return set(filter(pattern.match, names))


def find_violations(pattern, allowed_path):
    violations = {}
    for directory in ("model", "conf", "tasks", "flows", "cwsflow"):
        for path in (ROOT / directory).rglob("*.py"):
            package = ".".join(["cwsflow", *path.parent.relative_to(ROOT).parts])
            package = package.replace("cwsflow.cwsflow", "cwsflow")
            names = find_names(path, pattern, package)
            if names and not path.resolve().is_relative_to(allowed_path):
                violations[str(path.relative_to(ROOT))] = names
    return violations


def test_only_the_native_package_uses_ctypes_intrinsics_or_raw_memory():
    assert find_violations(UNSAFE_NAME, NATIVE_DIRECTORY) == {}


def test_only_the_adapter_uses_the_private_api_of_numba():
    assert find_violations(PRIVATE_NUMBA_NAME, NATIVE_DIRECTORY / "numba_adapter.py") == {}


@pytest.mark.parametrize(
    ("source", "pattern"),
    [
        ("import ctypes", UNSAFE_NAME),
        ("address = array.ctypes.data", UNSAFE_NAME),
        ("from numba.extending import intrinsic", UNSAFE_NAME),
        ("from ..native.memory import view_array", UNSAFE_NAME),
        ("from numba import core", PRIVATE_NUMBA_NAME),
        ("kernel(_nrt=False)", PRIVATE_NUMBA_NAME),
    ],
)
def test_violation_is_detected(tmp_path, source, pattern):
    (path := tmp_path / "module.py").write_text(source)
    assert find_names(path, pattern)
