"""GPU hosts often have only Python 3.12, so the files that `make test-gpu` imports must run there.

`make lint` checks those files against ruff's per-file target version. These tests check that the
setting covers them, and that it rejects the syntax of later versions.
"""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from cwsflow.tasks.registry.runtime_code import collect_runtime_files, list_imports

ROOT = Path(__file__).parent.parent
DIRECTORIES = ("benchmarks", "conf", "model", "tasks", "tests/gpu")
HELPERS = ("tests/fixed_models.py", "tests/support.py", "tests/tiny_networks.py")
FILES = ("cwsflow/__init__.py", *HELPERS)
GPU_BENCHMARKS = ("common", "inference", "prepared_data", "single_process", "training")
LATER_SYNTAX = {
    "unparenthesised except": "try:\n    print()\nexcept KeyError, TypeError:\n    print()\n",
    "forward reference": "class Node:\n    def copy(self) -> Node: ...\n",
    "type-only import": (
        "from typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n    from torch import Tensor\n\n\n"
        "def scale(values: Tensor) -> None: ...\n"
    ),
}


def list_sources() -> set[Path]:
    sources = {path for name in DIRECTORIES for path in (ROOT / name).rglob("*.py")}
    return sources | {path for name in FILES for path in ROOT.glob(name)}


def is_accepted_by_ruff(source: str, path: str) -> bool:
    command = [sys.executable, "-m", "ruff", "check", "--stdin-filename", path]
    result = subprocess.run(command, input=source, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode in (0, 1), result.stderr
    return result.returncode == 0


@pytest.mark.parametrize("source", LATER_SYNTAX.values(), ids=LATER_SYNTAX)
def test_ruff_rejects_later_syntax_only_in_these_files(source):
    paths = [*FILES, *(f"{name}/example.py" for name in DIRECTORIES), "model/fast/example.py"]
    assert [path for path in paths if is_accepted_by_ruff(source, path)] == []
    assert is_accepted_by_ruff(source, "flows/example.py")


def test_these_files_parse_with_the_grammar_of_3_12():
    sources = list_sources()
    assert ROOT / "model/catalog.py" in sources
    for path in sources:
        ast.parse(path.read_bytes(), path, feature_version=(3, 12))


def test_gpu_tests_and_benchmarks_import_only_these_files():
    entries = [path for path in ROOT.glob("benchmarks/*.py") if path.stem in GPU_BENCHMARKS]
    entries += [
        *ROOT.glob("tests/gpu/*.py"),
        *(path for name in HELPERS for path in ROOT.glob(name)),
    ]
    modules = [module for path in entries for module in list_imports(path, "")]
    imported = {path.resolve() for path in collect_runtime_files(modules).values()}
    assert ROOT.resolve() / "model/neural/loop.py" in imported
    sources = {path.resolve() for path in list_sources()}
    assert {path for path in imported if path.suffix == ".py"} - sources == set()
