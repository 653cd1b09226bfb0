"""Locating the files of a parser in LTP's format."""

from pathlib import Path

from ..errors import FileError
from ..files.access import list_directory, path_exists


def find_weights_file(directory: Path) -> Path:
    for name in ("model.safetensors", "pytorch_model.bin"):
        if path_exists(directory / name):
            return directory / name
    raise FileError(
        directory,
        None,
        "parser is set to a directory without the weights of an LTP model "
        "(model.safetensors or pytorch_model.bin)",
    )


def list_config_files(directory: Path) -> list[Path]:
    """Return the configuration and tokenizer files of the parser in `directory`."""
    return sorted([*list_directory(directory, "*.json"), *list_directory(directory, "vocab.txt")])
