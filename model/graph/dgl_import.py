"""Import and install DGL, an optional library that no extra can install."""

import os
import shlex
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from types import ModuleType

from ..errors import InputError

# Later releases fail at import beside current torch. This one has no wheel after Python 3.11, but
# it falls back to ctypes, so that wheel works. cwsflow already installs all that it requires.
_PIP_ARGUMENTS = "--python-version 3.11 --only-binary=:all: --no-deps --upgrade dgl==1.1.3"


def import_dgl() -> ModuleType:
    """Import DGL with its PyTorch backend, or raise InputError with the install command."""
    os.environ["DGLBACKEND"] = "pytorch"
    try:
        import dgl
    except (ImportError, OSError) as error:
        command = shlex.join(_build_install_command())
        raise InputError(f"DGL cannot be imported ({error}). Install it with: {command}") from error
    return dgl


def install_dgl() -> None:
    """Install DGL if it is absent. pip's failure is only reported, since DGL is optional."""
    if find_spec("dgl") is None:
        print("Installing DGL", flush=True)
        if subprocess.run([*_build_install_command(), "--quiet"]).returncode:
            print("DGL was not installed. Only the features that use it fail.", file=sys.stderr)


def _build_install_command() -> list[str]:
    target = ["--target", sysconfig.get_path("platlib")]
    return [sys.executable, "-m", "pip", "install", *target, *_PIP_ARGUMENTS.split()]
