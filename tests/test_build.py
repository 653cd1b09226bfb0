"""The Makefile's targets, and the contents of the built distribution."""

import os
import shutil
import subprocess
import sys
import zipfile

from compose_hosts import ROOT


def test_make_test_gpu_installs_nothing_if_gpu_python_is_set():
    environment = {"PATH": os.environ["PATH"]}
    command = ["make", "--dry-run", "test-gpu", "GPU_PYTHON=python3"]
    lines = subprocess.check_output(command, cwd=ROOT, env=environment, text=True).splitlines()
    assert len(lines) == 3 and all(line.startswith("PYTHONPATH=. python3 ") for line in lines)


def test_the_distribution_has_every_file_of_the_package(tmp_path):
    links = [path.name for path in (ROOT / "cwsflow").iterdir() if path.is_symlink()]
    for name in ("cwsflow", *links):
        ignore = shutil.ignore_patterns("__pycache__", ".*")
        shutil.copytree(ROOT / name, tmp_path / name, symlinks=True, ignore=ignore)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    expected = {
        (directory / name).relative_to(tmp_path).as_posix()
        for directory, _, names in (tmp_path / "cwsflow").walk(follow_symlinks=True)
        for name in names
    }
    script = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
