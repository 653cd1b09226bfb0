"""The strings that distillation changed. They are raw text, so they are not in the bundle."""

from .stored_model import StoredModel

_FILENAME = "changed-strings.json"


def write_changed_strings(model: StoredModel, strings: list[str]) -> None:
    model.store.write_json(_FILENAME, strings)


def read_changed_strings(model: StoredModel) -> list[str]:
    """Return the strings, most frequent first, or none if `model` was not distilled."""
    return model.store.read_json(_FILENAME) or []
