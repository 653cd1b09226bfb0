"""Checks that the pretrained parser and encoders can be downloaded and loaded where they run."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from ...model.errors import FileError, InputError
from ...model.files.access import is_directory
from ...model.neural.hub import describe_alternative, resolve_model_directory
from ...model.parsing.source import BUNDLED_PARSER_DIRECTORY, LocatedParser
from .cluster import Cluster

_passed_checks: set[object] = set()  # a command and its flow run the same checks


def check_parser_loads(cluster: Cluster, parser: LocatedParser) -> None:
    if parser.can_use_gpu and parser.directory != BUNDLED_PARSER_DIRECTORY:
        _run_check(cluster, parser, partial(_load_parser, parser), parser.directory is None)


def check_encoder_loads(cluster: Cluster, name: str, layer_count: int | None, setting: str) -> None:
    """`name` is a hub model or a directory, and `setting` is the key that names it."""
    directory = resolve_model_directory(name, setting)
    is_download = not is_directory(Path(name).expanduser())
    load = partial(_load_encoder, name if is_download else str(directory), layer_count, setting)
    _run_check(cluster, (directory, layer_count) if is_download else None, load, is_download)


def _run_check(cluster: Cluster, key: object, load: Callable[[], None], is_download: bool) -> None:
    """Run `load`, unless a check with the same `key` has passed. A `key` of None is not cached.

    A hub model is checked on every worker node, because each node downloads it. A directory is
    checked only on the driver's node, because it is copied to the workers later.
    """
    if key in _passed_checks:
        return
    (cluster.run_on_workers if is_download else cluster.run_on_driver_node)(load)
    if key is not None:
        _passed_checks.add(key)


def _load_parser(parser: LocatedParser) -> None:
    try:
        parser.open().parse(["中文"])
    except FileError as error:
        raise InputError((error.message, ". ", describe_alternative("parser"))) from error


def _load_encoder(name: str, layer_count: int | None, setting: str) -> None:
    from ...model.neural.encoder import Encoder

    Encoder.from_pretrained(name, layer_count, setting)
