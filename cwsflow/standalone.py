"""A Chinese word segmenter that cwsflow packaged. Call `load().cut(text)` to segment a text."""

# `cwsflow models package` copies this file into a wheel, together with every module that it
# imports. The wheel's __init__.py exports its names.

import json
from pathlib import Path

from .model.bundle import read_manifest
from .model.errors import InputError
from .model.fast.model import FastModel
from .model.segmenter.arguments import DictionaryArgument
from .model.segmenter.loading import create_segmenter
from .model.segmenter.segmenter import Segmenter

__all__ = ["InputError", "load"]


def load(dictionary: DictionaryArgument | None = None) -> Segmenter:
    """Load the segmenter that this package contains.

    Args:
        dictionary: Entries as in `Segmenter.add_words`, or the path of a dictionary file in
            jieba's format. They extend and override the dictionary that is stored with the model.

    Returns:
        A segmenter with the same methods as the one that `cwsflow.load` returns.

    Raises:
        InputError: If the packaged model is corrupt, or if the dictionary file is invalid.
    """
    package_directory = Path(__file__).parent
    version = json.loads((package_directory / "version.json").read_bytes())
    manifest = read_manifest(bundle := package_directory / "bundle")
    return create_segmenter(FastModel.load(bundle, manifest), bundle, dictionary, version)
