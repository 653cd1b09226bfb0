"""Locating a parser, and computing the digest that is the cache key of its parses."""

import hashlib
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ..errors import InputError
from ..files.access import is_directory, is_file
from ..files.paths import compute_file_digest
from ..neural.hub import resolve_model_directory
from .command import CommandParser
from .model_files import find_weights_file, list_config_files
from .parser import DependencyParser, EmptyParser

BUNDLED_PARSER_DIRECTORY = Path(__file__).with_name("bundled")
_BUNDLE_SUBDIRECTORY = "parser"


@dataclass(frozen=True)
class ParserSource:
    """A bundle's record of its parser. It never contains a command or a path."""

    kind: Literal["none", "command", "hub", "folder"]
    digest: str = ""
    hub_name: str = ""  # id@revision


@dataclass(frozen=True)
class LocatedParser:
    source: ParserSource
    directory: Path | None = None
    command: tuple[str, ...] = ()

    @property
    def can_use_gpu(self) -> bool:
        return self.source.kind in ("hub", "folder")

    def open(self, device: str = "cpu") -> DependencyParser:
        if self.source.kind == "none":
            return EmptyParser()
        if self.source.kind == "command":
            if not self.command:
                raise InputError(
                    "this model parses with an external command: set parser_command in the "
                    "workspace's config.yaml, or in the file given as --config"
                )
            return CommandParser(self.command)
        from .ltp import LtpParser  # imported late, so that the other kinds never import LTP

        directory = self.directory or resolve_model_directory(self.source.hub_name, "parser")
        if self.source.kind == "hub" and _compute_parser_digest(directory) != self.source.digest:
            raise InputError(
                f"the files of the parser {self.source.hub_name} differ from those that this "
                "model was trained with"
            )
        return LtpParser.load(directory, device)

    def add_to_bundle(self, bundle_directory: Path) -> dict[str, str]:
        """Copy a local parser into the bundle as safetensors, and return its manifest entry."""
        if self.directory is not None:
            from .ltp import copy_as_safetensors

            copy_as_safetensors(self.directory, bundle_directory / _BUNDLE_SUBDIRECTORY)
        source = self.source
        return {"kind": source.kind, "digest": source.digest, "hub_name": source.hub_name}

    @classmethod
    def from_bundle(
        cls,
        bundle_directory: Path,
        manifest_entry: dict[str, Any],
        get_command: Callable[[], Sequence[str]],
    ) -> "LocatedParser":
        """Return a bundle's parser. `get_command` is called only for an external parser."""
        source = ParserSource(
            manifest_entry["kind"],
            manifest_entry.get("digest", ""),
            manifest_entry.get("hub_name", ""),
        )
        directory = bundle_directory / _BUNDLE_SUBDIRECTORY if source.kind == "folder" else None
        return cls(source, directory, tuple(get_command()) if source.kind == "command" else ())


def locate_parser(name: str, command: Sequence[str] = ()) -> LocatedParser:
    if name == "none":
        return LocatedParser(ParserSource("none"))
    if name == "command":
        if not command or shutil.which(command[0]) is None:
            raise InputError(
                f"parser is 'command', but parser_command={list(command)} does not begin with "
                "an executable program"
            )
        # The content of a script or model file in the arguments is part of the digest.
        parts = [
            compute_file_digest(Path(argument)) if is_file(Path(argument)) else argument
            for argument in command
        ]
        return LocatedParser(ParserSource("command", _hash_strings(parts)), command=tuple(command))
    directory = (
        BUNDLED_PARSER_DIRECTORY if name == "bundled" else resolve_model_directory(name, "parser")
    )
    if name == "bundled" or is_directory(Path(name).expanduser()):
        return LocatedParser(ParserSource("folder", _compute_parser_digest(directory)), directory)
    pinned_name = f"{name.partition('@')[0]}@{directory.name}"
    return LocatedParser(ParserSource("hub", _compute_parser_digest(directory), pinned_name))


def _compute_parser_digest(directory: Path) -> str:
    paths = find_weights_file(directory), *list_config_files(directory)
    return _hash_strings([compute_file_digest(path) for path in paths])


def _hash_strings(parts: list[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()
