"""Creating a segmenter with everything that a bundle stores beside its model."""

from pathlib import Path

from ..bundle import (
    FREQUENCIES_FILENAME,
    TAGGER_FILENAME,
    read_dictionary,
    read_entry_tags,
    read_optional_file,
)
from .arguments import DictionaryArgument
from .model_protocol import Model
from .resources import Resources
from .segmenter import Segmenter


def create_segmenter(
    model: Model,
    directory: Path,
    dictionary: DictionaryArgument | None = None,
    version: str | None = None,
) -> Segmenter:
    """Combine `model` with the dictionary, the tagger and the frequencies in `directory`."""
    entries = read_dictionary(directory)
    if tags := read_entry_tags(directory):
        pairs = ((entry, "keep") if isinstance(entry, str) else entry for entry in entries)
        entries = [(word, action, tags.get(word, "")) for word, action in pairs]
    resources = Resources(
        read_optional_file(directory, TAGGER_FILENAME),
        read_optional_file(directory, FREQUENCIES_FILENAME),
        str(directory),
    )
    return Segmenter(model, dictionary, version, entries, resources)
