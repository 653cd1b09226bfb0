"""Remove private training words from a bundle's files, including those of earlier releases."""

import shutil
from pathlib import Path
from typing import Any

import safetensors.numpy

from . import bundle
from .files.nesting import read_json_file
from .text.packing import PackedStrings, encode
from .text.privacy import is_private_word, mask_private_word

# For each file, the key prefixes of its packed strings. Their digits and letters are already
# folded, so only ideographs can be private, as in a phone number in Chinese numerals.
_STRING_KEY_PREFIXES = {
    bundle.VOCABULARY_FILENAME: ("word_", "ngram_"),
    bundle.TERMS_FILENAME: ("",),
}


def mask_stored_strings(path: Path) -> None:
    """Mask the private strings of a vocabulary or terms file. Each string keeps its index."""
    arrays, masked_arrays = safetensors.numpy.load_file(path), {}
    for prefix in _STRING_KEY_PREFIXES[path.name]:
        strings = PackedStrings(arrays[f"{prefix}codes"], arrays[f"{prefix}offsets"]).to_strings()
        if (masks := list(map(mask_private_word, strings))) != strings:
            masked_arrays[f"{prefix}codes"] = encode("".join(masks))
    if masked_arrays:
        safetensors.numpy.save_file(arrays | masked_arrays, path)


def copy_redacted_bundle(source_directory: Path, output_directory: Path) -> dict[str, Any]:
    """Copy a bundle without its private words, and return the copy's manifest.

    The copy keeps the bundle's format. It lacks the files that MLflow has added.
    """
    manifest = bundle.read_manifest(source_directory)
    for name in manifest["crc32"]:
        (path := output_directory / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source_directory / name, path)
        if name in _STRING_KEY_PREFIXES:
            mask_stored_strings(path)
        elif name == bundle.DICTIONARY_FILENAME:
            dictionary = read_json_file(path)
            words = [word for word in dictionary["corrected"] if not is_private_word(word)]
            bundle.write_dictionary(output_directory, words, dictionary["entries"])
    bundle.write_manifest(output_directory, bundle.read_words(source_directory), **manifest)
    return bundle.read_manifest(output_directory)
