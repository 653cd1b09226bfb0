"""An unreadable path is an error that names the path and the missing permission."""

import ast
import glob
import shutil
from pathlib import Path

import pytest
from permissions import restrict_access
from support import make_corpus, write_corpus

import cwsflow
from cwsflow.conf.loading import load_settings
from cwsflow.conf.study import plan_study
from cwsflow.conf.workspace import Workspace
from cwsflow.model.errors import PermissionDeniedError
from cwsflow.model.files.access import expand_glob, list_directory, list_files, path_exists
from cwsflow.model.files.atomic_writes import require_empty_directory
from cwsflow.model.files.labeled_corpus import read_labeled_corpus
from cwsflow.model.files.paths import expand_path
from cwsflow.model.lexicon.word_list_sources import locate_word_list
from cwsflow.model.parsing.source import locate_parser


@pytest.fixture
def private_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("data/private/a.txt", "data/private/nested/b.txt", "data/public/a.txt"):
        write_corpus(tmp_path / name, make_corpus(20))
    return tmp_path / "data" / "private"


@pytest.mark.parametrize(
    "pattern",
    ["data", "data/*", "data/**", "data/*/a.txt", "data/**/*.txt", "data/private/*", "*/*/*/b.txt"],
)
@pytest.mark.parametrize("mode", [0o000, 0o400], ids=oct)
def test_no_pattern_skips_an_unreadable_directory(private_directory, pattern, mode):
    with restrict_access(private_directory, mode), pytest.raises(PermissionDeniedError) as raised:
        expand_path(pattern)
    assert str(raised.value).startswith("data/private")
    assert str(raised.value).endswith(f"permission on {private_directory}")


def test_a_pattern_needs_only_the_permissions_that_it_uses(private_directory):
    with restrict_access(private_directory):
        assert expand_path("data/pub*/*.txt") == [Path("data/public/a.txt")]
    with restrict_access(private_directory, 0o100):
        assert expand_path("data/*/a.txt") == [
            Path("data/private/a.txt"),
            Path("data/public/a.txt"),
        ]
        with pytest.raises(PermissionDeniedError, match=r"lacks read \(r\) permission"):
            expand_path("data/*/*.txt")


@pytest.mark.parametrize("pattern", ["**", "**/a.txt", "data/*/", "d?ta/**/n*/*", "data/x/*"])
def test_expand_glob_matches_the_standard_library(private_directory, pattern):
    for full_pattern in (Path(pattern), private_directory.parent.parent / pattern):
        expected = sorted(glob.glob(str(full_pattern), recursive=True))  # noqa: PTH207
        assert expand_glob(full_pattern) == list(map(Path, expected))


@pytest.mark.parametrize("name", ["absent", "data/public/a.txt/child", "x" * 5000, "a\0b"], ids=len)
def test_an_absent_path_is_not_an_error(private_directory, name):
    assert not path_exists(Path(name))
    assert list_directory(Path(name)) == []


@pytest.mark.parametrize(
    "operation",
    [
        expand_path,
        require_empty_directory,
        cwsflow.load,
        Workspace.find,
        lambda path: list(read_labeled_corpus(path)),
        lambda path: list_files(path.parent.parent, recursive=True),
        lambda path: load_settings(files=[path]),
        lambda path: locate_word_list(str(path)),
        lambda path: plan_study(str(path)),
        lambda path: locate_parser(str(path)),
        lambda path: locate_parser(str(path.parent)),
        lambda path: locate_parser("command", ["sh", str(path)]),
    ],
)
def test_a_path_in_an_unsearchable_directory_is_not_reported_as_absent(
    private_directory, operation
):
    with restrict_access(private_directory), pytest.raises(PermissionDeniedError) as raised:
        operation(private_directory / "a.txt")
    assert raised.value.path.startswith(str(private_directory))
    assert raised.value.reason.startswith("Permission denied: this user lacks ")
    assert raised.value.reason.endswith(f" permission on {private_directory}")


@pytest.mark.parametrize("is_symlink", [False, True])
def test_an_unreadable_config_file_is_not_ignored(tmp_path, private_directory, is_symlink):
    workspace = Workspace(tmp_path / "workspace").create()
    config = workspace.root / "config.yaml"
    if is_symlink:
        config.symlink_to(private_directory / "config.yaml")
    config.write_text("gate: {min_f1: 99}")
    restricted_path = private_directory if is_symlink else config
    with restrict_access(restricted_path), pytest.raises(PermissionDeniedError) as raised:
        load_settings(files=workspace.list_config_files())
    permission = "search (x)" if is_symlink else "read (r)"
    assert str(raised.value) == (
        f"{config}: Permission denied: this user lacks {permission} permission on {restricted_path}"
    )


@pytest.mark.parametrize("name", [".", "bundle.json", "weights.safetensors"])
def test_an_unreadable_bundle_is_not_reported_as_corrupt(bundles, tmp_path, name):
    bundle = shutil.copytree(bundles["fast"], tmp_path / "bundle")
    with restrict_access(bundle / name), pytest.raises(PermissionDeniedError) as raised:
        cwsflow.load(bundle)
    assert str(raised.value).endswith(f"permission on {bundle / name}")


def test_the_source_uses_no_file_test_that_hides_permission_errors():
    root = Path(__file__).parents[3]
    # Apart from access.py, these only inspect temporary or cache files that they created.
    exempt_files = {
        "model/files/access.py",
        "model/native/numba_adapter.py",
        "tasks/registry/mlflow_model.py",
        "cwsflow/integrations/spacy.py",
        *(f"cwsflow/serving/{name}.py" for name in ("champion", "metrics", "server")),
    }

    def is_error_hiding_call(node):
        if not isinstance(node, ast.Call):
            return False
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
        is_path_test = name in ("exists", "is_file", "is_dir") and not node.args
        return is_path_test or name in ("glob", "iglob", "rglob", "isfile", "isdir")

    offending_files = {
        path.relative_to(root).as_posix()
        for package in ("model", "conf", "tasks", "flows", "cwsflow")
        for path in (root / package).rglob("*.py")
        if any(map(is_error_hiding_call, ast.walk(ast.parse(path.read_bytes()))))
    }
    assert "model/files/access.py" in offending_files
    assert offending_files <= exempt_files
