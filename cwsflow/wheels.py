"""Builds a wheel that contains one `fast` model and only the code that runs it."""

import base64
import hashlib
import json
import keyword
import re
import sys
import tempfile
import zipfile
from importlib.metadata import requires
from pathlib import Path
from typing import BinaryIO

from .conf.reference import is_directory_reference
from .conf.workspace import Workspace
from .model.bundle import MANIFEST_FILENAME, NOTICE_FILENAME, read_manifest
from .model.catalog import DEFAULT_MODEL, NEURAL_MODELS
from .model.errors import InputError
from .model.files.atomic_writes import write_file_atomically
from .model.redaction import copy_redacted_bundle
from .tasks.registry.locate import find_version, get_bundle_directory
from .tasks.registry.runtime_code import LIBRARIES, collect_runtime_files

# cwsflow's own upper bound on the Python version comes from Ray, which a wheel does not use.
_REQUIRES_PYTHON = ">=3.14"
_ENTRY_MODULES = (
    *("cwsflow.standalone_cli", "cwsflow.jieba"),
    *("cwsflow.jieba.standalone_loading", "cwsflow.jieba.path_entry.jieba"),
)
# These need a workspace or typer. `cli/destination.py` uses the storage only to write to S3.
_EXCLUDED_MODULES = ("cwsflow.cli", "cwsflow.jieba.loading", "cwsflow.tasks.runtime.storage")
_GENERATED_FILES = {
    "__init__.py": b"from .standalone import *\nfrom .standalone import __all__, __doc__\n",
    "__main__.py": b"from .standalone_cli import main\n\nmain()\n",
    "cli/__init__.py": b"",
    "py.typed": b"",
}
_WHEEL_METADATA = (
    b"Wheel-Version: 1.0\nGenerator: cwsflow\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
)
_REGULAR_FILE_ATTRIBUTES = 0o100644 << 16  # ZIP stores the Unix mode in the upper 16 bits


def build_wheel(reference: str, name: str, output_directory: Path, workspace: Workspace) -> Path:
    """Package the model `reference` as the module `name`, and return the path of the wheel."""
    _validate_module_name(name)
    version = None if is_directory_reference(reference) else find_version(reference, workspace)
    bundle = get_bundle_directory(version, workspace) if version else Path(reference).expanduser()
    manifest = read_manifest(bundle)
    if manifest["model"] in NEURAL_MODELS:
        raise InputError(
            f"only {DEFAULT_MODEL} can be packaged: {manifest['model']} needs torch. "
            "Use `cwsflow models export` or `cwsflow serve` instead"
        )
    with tempfile.TemporaryDirectory() as directory:
        filenames = (MANIFEST_FILENAME, *copy_redacted_bundle(bundle, Path(directory))["crc32"])
        bundle_files = {f"bundle/{path}": Path(directory, path).read_bytes() for path in filenames}
    files = {
        **{path: source.read_bytes() for path, source in collect_wheel_sources().items()},
        **bundle_files,
        "version.json": json.dumps(version and str(version)).encode(),
        **_GENERATED_FILES,
    }
    # pip skips a wheel whose version it has installed, so the version includes a content hash.
    content_hash = hashlib.sha256(b"".join(files.values())).hexdigest()[:8]
    wheel_version = f"{version.number if version else 0}+h{content_hash}"
    stem = f"{re.sub('_+', '_', name).lower()}-{wheel_version}"
    members = {f"{name}/{path}": data for path, data in files.items()}
    # Licence scanners look for the word lists' notice in the metadata directory.
    if notice := bundle_files.get(f"bundle/{NOTICE_FILENAME}"):
        members[f"{stem}.dist-info/licenses/NOTICE"] = notice
    members[f"{stem}.dist-info/METADATA"] = _format_metadata(name, wheel_version, bool(notice))
    members[f"{stem}.dist-info/WHEEL"] = _WHEEL_METADATA
    wheel = output_directory / f"{stem}-py3-none-any.whl"
    with write_file_atomically(wheel) as file:
        _write_archive(file, members, f"{stem}.dist-info/RECORD")
    return wheel


def collect_wheel_sources() -> dict[str, Path]:
    """Map each path in a wheel's package to the file that is copied there."""
    sources = collect_runtime_files(_ENTRY_MODULES, _EXCLUDED_MODULES)
    sources["jieba/loading.py"] = sources.pop("jieba/standalone_loading.py")
    return sources


def _validate_module_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z](\w*[A-Za-z0-9])?", name, re.ASCII) or keyword.iskeyword(name):
        raise InputError(
            f"{name!r} is not a valid module name: use letters, digits and inner underscores, "
            "as in news_segmenter, and no Python keyword"
        )
    reserved_names = {"cwsflow", "jieba", "pip", "setuptools", *LIBRARIES, *sys.stdlib_module_names}
    if name.lower() in reserved_names:
        raise InputError(f"the name {name!r} belongs to another module: choose a different --name")


def _format_metadata(name: str, wheel_version: str, has_notice: bool) -> bytes:
    requirements = [
        requirement
        for requirement in requires("cwsflow") or ()
        if re.split(r"\W", requirement)[0] in LIBRARIES
    ]
    lines = [
        "Metadata-Version: 2.4",
        f"Name: {name}",
        f"Version: {wheel_version}",
        "Summary: A Chinese word segmenter, packaged by cwsflow",
        *(["License-File: NOTICE"] if has_notice else []),
        f"Requires-Python: {_REQUIRES_PYTHON}",
        *(f"Requires-Dist: {requirement}" for requirement in requirements),
    ]
    return "\n".join([*lines, ""]).encode()


def _write_archive(file: BinaryIO, members: dict[str, bytes], record_path: str) -> None:
    record_rows = []
    for path, data in members.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        record_rows.append(f"{path},sha256={digest},{len(data)}\n")
    with zipfile.ZipFile(file, "w") as archive:
        for path, data in (
            members | {record_path: "".join([*record_rows, f"{record_path},,\n"]).encode()}
        ).items():
            # The default timestamp is constant, so the same model always gives the same bytes.
            member = zipfile.ZipInfo(path)
            member.external_attr = _REGULAR_FILE_ATTRIBUTES
            archive.writestr(member, data, zipfile.ZIP_DEFLATED)
