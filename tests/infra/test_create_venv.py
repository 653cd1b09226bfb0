"""The script that finds an interpreter and creates `.venv`."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from compose_hosts import INFRA, ROOT

VERSION = (ROOT / ".python-version").read_text().strip()
REAL_PYTHON = Path(sys.executable).resolve()
# The tests' interpreter, except that it creates an environment without pip, which takes seconds.
FAST_PYTHON = f"""
case $1 in
    -m) exec {REAL_PYTHON} "$@" --without-pip ;;
    *) {REAL_PYTHON} "$@" >/dev/null && echo "$0" ;;
esac
"""


def write_script(path: Path, body: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def create_venv(checkout: Path, **variables: str) -> subprocess.CompletedProcess[str]:
    """Run the script with only the directories `shims` and `bin` of `checkout` on PATH."""
    return subprocess.run(
        [shutil.which("bash"), INFRA / "create_venv.sh"],
        cwd=checkout,
        env={"PATH": f"{checkout}/shims:{checkout}/bin", **variables},
        capture_output=True,
        text=True,
    )


def read_venv_version(checkout: Path) -> str:
    command = [checkout / ".venv/bin/python", "-c", "import sys; print(sys.version)"]
    return subprocess.check_output(command, text=True)


@pytest.fixture
def checkout(tmp_path: Path) -> Path:
    """A directory with a `.venv` that does not run, and pyenv shims that fail."""
    shutil.copy(ROOT / ".python-version", tmp_path)
    for name in (f"shims/python{VERSION}", "shims/python3", ".venv/bin/python"):
        write_script(tmp_path / name, "echo 'pyenv: version is not installed' >&2; exit 127")
    (tmp_path / ".venv/.dev").touch()
    return tmp_path


@pytest.mark.parametrize("name", [f"python{VERSION}", "python3"])
def test_a_failing_shim_is_skipped_and_the_old_environment_is_replaced(checkout, name):
    write_script(checkout / "bin" / name, FAST_PYTHON)
    assert create_venv(checkout).returncode == 0
    assert read_venv_version(checkout).startswith(VERSION)
    assert not (checkout / ".venv/.dev").exists()


def test_an_environment_of_the_required_version_is_kept(checkout):
    write_script(checkout / ".venv/bin/python", FAST_PYTHON)
    result = create_venv(checkout)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert (checkout / ".venv/.dev").exists()


def test_uv_installs_the_interpreter_when_path_has_none(checkout):
    python, marker = write_script(checkout / "managed/python", FAST_PYTHON), checkout / "installed"
    body = f"case $2 in install) : > {marker} ;; find) [ -e {marker} ] && echo {python} ;; esac"
    write_script(checkout / "bin/uv", body)
    assert str(python) in create_venv(checkout).stdout
    assert read_venv_version(checkout).startswith(VERSION)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [({}, "Install python3.99"), ({"PYTHON": "python3"}, "PYTHON=python3 is not Python 3.99")],
)
def test_another_version_gives_one_error_line_and_deletes_nothing(checkout, variables, expected):
    (checkout / ".python-version").write_text("3.99\n")
    for name in ("shims/python3", ".venv/bin/python"):
        write_script(checkout / name, FAST_PYTHON)
    result = create_venv(checkout, **variables)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and expected in line
    assert (checkout / ".venv/.dev").exists()
