"""Locating pretrained models in a local directory or on the Hugging Face hub."""

import socket
from pathlib import Path

from ..errors import InputError, Message, Parameter
from ..files.access import is_directory, path_exists
from .settings import DEFAULT_ENCODER


def resolve_model_directory(name: str, setting: str) -> Path:
    """Return the directory of the model `name`, and download a hub model if it is not cached.

    `name` is a directory, a hub id or `id@revision`. `setting` is the settings key that holds it,
    for error messages.
    """
    if is_directory(directory := Path(name).expanduser()):
        return directory.resolve()
    from huggingface_hub import snapshot_download  # slow to import, and most runs need no model

    repository, _, revision = name.partition("@")
    patterns = ["*.json", "*.txt", "model.safetensors"]
    try:
        directory = Path(
            snapshot_download(repository, revision=revision or None, allow_patterns=patterns)
        )
        if not path_exists(directory / "model.safetensors"):
            snapshot_download(
                repository, revision=directory.name, allow_patterns="pytorch_model.bin"
            )
    # The hub's client raises several unrelated exception classes, including its HTTP library's.
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        message = (
            f"{setting} is {name!r}, which is not a directory and cannot be downloaded on "
            f"{socket.gethostname()} ({reason}). "
        )
        raise InputError((message, describe_alternative(setting))) from error
    return directory


def describe_alternative(setting: str) -> Message:
    """Return the sentence that tells a user how to avoid the model that `setting` names."""
    default = "bundled" if setting == "parser" else DEFAULT_ENCODER
    local_copy = Parameter("overrides", f"{setting}=DIRECTORY")
    return (
        "Use ",
        local_copy,
        " for a local copy, or ",
        Parameter("overrides", f"{setting}={default}"),
    )
