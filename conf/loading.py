"""Load settings by merging layers: a preset, then config files, then KEY=VALUE overrides."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, SecretStr, ValidationError
from pydantic.fields import FieldInfo

from ..model.errors import FileError, InputError, Message, Parameter, attribute_errors
from ..model.files.decoding import read_blocks
from ..model.files.nesting import MAX_DEPTH, NestingError, check_depth
from .names import Preset
from .settings import NightlySettings, Settings

Layer = dict[str, Any]

_MIN_SUGGESTION_SIMILARITY = 0.5
# Overrides also come from the UI's form. Its users must not be able to run a program, and Prefect
# stores and shows its values.
_CONFIG_FILE_SETTINGS = ("parser_command", "nightly.notify")


class _StrictLoader(yaml.SafeLoader):
    """A YAML loader that rejects duplicate keys, and nesting beyond MAX_DEPTH."""

    _depth = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        if self._depth > MAX_DEPTH:
            mark = self.peek_event().start_mark
            raise yaml.MarkedYAMLError(problem=str(NestingError()), problem_mark=mark)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        # PyYAML keeps the last of two equal keys, which would silently drop a section.
        seen_keys = set()
        for key, _ in node.value:
            if str(key.value) in seen_keys:
                reason = f"the key {_hide_url(str(key.value))} occurs twice"
                raise yaml.MarkedYAMLError(problem=reason, problem_mark=key.start_mark)
            seen_keys.add(str(key.value))
        return super().construct_mapping(node, deep)


def load_settings(
    preset: Preset = "cpu", files: Sequence[Path] = (), overrides: Sequence[str] = ()
) -> Settings:
    """Merge `preset`, the config `files` and `overrides`. A later layer takes precedence."""
    layers = [read_yaml(Path(__file__).with_name("presets") / f"{preset}.yaml")]
    # Each layer is validated when it is added, so that an error names its source.
    for path in files:
        layers.append(read_yaml(path))
        _validate_layers(layers, str(path))
    for override in overrides:
        with attribute_errors("overrides"):
            layers.append(_parse_override(override))
            _validate_layers(layers, Parameter("overrides", _hide_url(override)))
    return _validate_layers(layers, f"preset {preset}")


def read_notification_urls(files: Sequence[Path]) -> tuple[SecretStr, ...]:
    """Return `nightly.notify` from the config `files`, even if other settings are invalid."""
    urls: tuple[SecretStr, ...] = ()
    for path in files:
        with suppress(FileError, ValidationError):
            match read_yaml(path):
                case {"nightly": {"notify": value}}:
                    urls = NightlySettings(notify=value).notify
    return urls


def list_setting_fields(
    model: type[BaseModel] = Settings, prefix: str = ""
) -> Iterator[tuple[str, FieldInfo]]:
    """Yield the dotted key and the pydantic field of every setting in `model`."""
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from list_setting_fields(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name, field


def flatten_settings(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the dotted key and the value of every setting in the nested mapping `settings`."""
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from flatten_settings(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def read_yaml(path: Path) -> Layer:
    """Return the mapping in a YAML file. Any other content raises `FileError`."""
    try:
        layer = yaml.load("".join(read_blocks(path)), _StrictLoader) or {}
        check_depth(layer)  # aliases add depth that the loader does not count
    except RecursionError as error:  # a long chain of merge keys
        raise FileError(path, None, f"not valid YAML: {NestingError()}") from error
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        reason = f"not valid YAML: {getattr(error, 'problem', error)}"
        # The cause quotes the line, which may contain a URL of `nightly.notify`.
        raise FileError(path, mark and mark.line + 1, reason) from None
    if not isinstance(layer, dict):
        raise FileError(path, None, "expected settings, as lines of `name: value`")
    return layer


def _parse_override(text: str) -> Layer:
    key, separator, value = (part.strip() for part in text.partition("="))
    if not separator:
        raise InputError((Parameter("overrides"), f" takes KEY=VALUE, not {_hide_url(text)!r}"))
    for name in _CONFIG_FILE_SETTINGS:
        if f"{key}.".startswith(f"{name}."):
            raise InputError(f"{name} can be set only in a config file")
    # The value stays a string. Pydantic converts it to the setting's type, which YAML would guess.
    leaf: Any = None if value == "null" else value
    return reduce(lambda inner, name: {name: inner}, reversed(key.split(".")), leaf)


def _hide_url(text: str) -> str:
    """Remove everything after a URL's scheme, because a misplaced notification URL is a secret."""
    return re.sub(r"(?s)(?<=://).+", "...", text)


def _merge_layers(base: Layer, layer: Layer) -> Layer:
    merged = dict(base)
    for key, value in layer.items():
        are_both_sections = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merge_layers(base[key], value) if are_both_sections else value
    return merged


def _validate_layers(layers: list[Layer], source: Message) -> Settings:
    """Merge `layers` over the defaults. An error is attributed to `source`."""
    try:
        return Settings.model_validate(reduce(_merge_layers, layers, Settings().model_dump()))
    except ValidationError as error:  # It quotes the invalid value, so it is not set as the cause.
        first_error = error.errors()[0]
        key = _hide_url(".".join(map(str, first_error["loc"])))
        if first_error["type"] != "extra_forbidden":
            raise InputError((source, f": {key}: {first_error['msg']}")) from None
        similar_keys = difflib.get_close_matches(
            key, dict(list_setting_fields()), n=1, cutoff=_MIN_SUGGESTION_SIMILARITY
        )
        hint = f" (did you mean {similar_keys[0]}?)" if similar_keys else ""
        raise InputError((source, f": unknown setting {key}{hint}")) from None
