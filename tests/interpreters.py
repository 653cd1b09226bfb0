"""Python interpreters other than the one that runs the tests."""

import os
import subprocess
from pathlib import Path


def find_interpreter(version: str) -> Path | None:
    """Return the first `python{version}` on PATH that runs. A pyenv shim can exist and fail."""
    for directory in os.get_exec_path():
        path = Path(directory, f"python{version}")
        if os.access(path, os.X_OK):
            result = subprocess.run(
                [path, "-c", "import sys; print(sys.executable)"], capture_output=True, text=True
            )
            if result.returncode == 0:
                return Path(result.stdout.strip())
    return None
