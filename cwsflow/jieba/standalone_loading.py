"""Loading the packaged model. `cwsflow models package` copies this file as `loading.py`."""

import os
from typing import Any

from ..model.errors import InputError
from ..model.segmenter.segmenter import Segmenter
from ..standalone import load


def load_segmenter(model: str | os.PathLike[str] | None = None, **options: Any) -> Segmenter:
    if model is not None:
        raise InputError(f"model={model!r} cannot be loaded: this package has only its own model")
    return load(**options)
