"""Preset and model names. This module has no heavy imports, so the CLI starts quickly."""

from typing import TYPE_CHECKING, Literal

from ..model.catalog import MODELS

Preset = Literal["smoke", "quick", "cpu", "gpu"]
if TYPE_CHECKING:
    ModelName = str
else:
    ModelName = Literal[MODELS]
