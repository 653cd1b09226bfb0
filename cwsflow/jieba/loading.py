"""Loading a model from a workspace. In a wheel, `standalone_loading.py` replaces this file."""

import os
from typing import Any

from .. import load
from ..model.catalog import DEFAULT_MODEL
from ..model.segmenter.segmenter import Segmenter

MODEL_VARIABLE = "CWSFLOW_MODEL"


def load_segmenter(model: str | os.PathLike[str] | None = None, **options: Any) -> Segmenter:
    if model is None:
        model = os.environ.get(MODEL_VARIABLE) or DEFAULT_MODEL
    return load(model, **options)
