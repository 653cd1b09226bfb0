"""The loader that `mlflow.pyfunc.load_model` calls, in a model version's copy of this package."""

from pathlib import Path
from typing import Any

from .catalog import load_model
from .errors import InputError
from .segmenter.loading import create_segmenter
from .segmenter.segmenter import Segmenter

# The keys that `load_model(..., model_config={...})` can set, with their defaults.
DEFAULT_MODEL_CONFIG: dict[str, Any] = {"dictionary": None, "device": "cpu", "parser_command": []}


class Predictor:
    def __init__(self, segmenter: Segmenter) -> None:
        self.segmenter = segmenter

    def predict(self, dataframe: Any, params: object = None) -> list[list[str]]:
        """Return the words of each text. MLflow converts any input to a pandas DataFrame."""
        texts = dataframe.iloc[:, 0].tolist()
        for row, text in enumerate(texts):
            if not isinstance(text, str):
                raise InputError(f"row {row} contains {text!r:.40}, but a string is expected")
        return self.segmenter.cut_batch(texts)


def _load_pyfunc(directory: str, model_config: dict[str, Any]) -> Predictor:
    model = load_model(
        Path(directory), model_config["device"], lambda: model_config["parser_command"]
    )
    return Predictor(create_segmenter(model, Path(directory), model_config["dictionary"]))
