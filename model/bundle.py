"""Read and write bundles: directories of safetensors and JSON files from which a model runs.

From format 3 on, the manifest's `needs` key lists the optional files that change a model's output.
A release that does not recognise one of them rejects the bundle, so such a file can be added
without a new format version. The files for tags and keywords do not change the words, so `needs`
omits them, and a release without those features still loads the bundle.
"""

import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import CorruptFileError, NewerFormatError
from .files.access import list_files, to_file_error
from .files.nesting import parse_json, read_json_file
from .text.privacy import pseudonymize_words

BUNDLE_FORMAT_VERSION = 4
MANIFEST_FILENAME = "bundle.json"
WEIGHTS_FILENAME = "weights.safetensors"
WORDS_FILENAME = "words.json"
VOCABULARY_FILENAME = "vocabulary.safetensors"
TERMS_FILENAME = "terms.safetensors"
DICTIONARY_FILENAME = "dictionary.json"
TAGGER_FILENAME = "tagger.safetensors"
ENTRY_TAGS_FILENAME = "entry_tags.json"
FREQUENCIES_FILENAME = "frequencies.safetensors"
NOTICE_FILENAME = "NOTICE"
_NEEDED_FILENAMES = (TERMS_FILENAME, DICTIONARY_FILENAME)
_REQUIRED_KEY_TYPES = {
    "format": int,
    "model": str,
    "settings": dict,
    "lineage": dict,
    "crc32": dict,
}
_FIRST_FORMAT_WITH_NEEDS = 3
_READ_BYTES = 1 << 20


def write_manifest(directory: Path, words: Sequence[str], **metadata: Any) -> None:
    """Complete a bundle whose weights exist: write its training `words`, then the manifest.

    Private words are written as pseudonyms. An existing manifest is replaced.
    """
    (directory / MANIFEST_FILENAME).unlink(missing_ok=True)
    _write_json(directory / WORDS_FILENAME, pseudonymize_words(words))
    paths = list_files(directory, recursive=True)
    checksums = {path.relative_to(directory).as_posix(): _compute_checksum(path) for path in paths}
    needed_filenames = [name for name in _NEEDED_FILENAMES if name in checksums]
    manifest = {
        "format": BUNDLE_FORMAT_VERSION,
        **metadata,
        "needs": needed_filenames,
        "crc32": checksums,
    }
    (directory / MANIFEST_FILENAME).write_bytes(encode_manifest(manifest))


def encode_manifest(manifest: Mapping[str, Any]) -> bytes:
    return json.dumps(manifest, ensure_ascii=False, indent=1).encode()


def add_dictionary(
    directory: Path, correction_words: Sequence[str], entries: Sequence[Sequence[str]]
) -> None:
    """Add a dictionary to a complete bundle, unless it is empty, and rewrite the manifest."""
    if correction_words or entries:
        manifest = read_manifest(directory)
        write_dictionary(directory, correction_words, entries)
        write_manifest(directory, read_words(directory), **manifest)


def write_dictionary(
    directory: Path, correction_words: Sequence[str], entries: Sequence[Sequence[str]]
) -> None:
    """Write the words from corrections, and the user's `entries` as (word, action) pairs."""
    _write_json(
        directory / DICTIONARY_FILENAME, {"corrected": correction_words, "entries": entries}
    )


def read_dictionary(directory: Path) -> list[Any]:
    """Return the bundle's dictionary entries, in the form that `Segmenter` accepts.

    The user's entries come last, so they override the words from corrections.
    """
    if (data := read_optional_file(directory, DICTIONARY_FILENAME)) is None:
        return []
    content = parse_json(data)
    return content["corrected"] + content["entries"]


def encode_entry_tags(tags_by_word: Mapping[str, str]) -> bytes:
    """Return the content of the file ENTRY_TAGS_FILENAME."""
    return _encode_json(tags_by_word)


def read_entry_tags(directory: Path) -> dict[str, str]:
    """Return the part-of-speech tag of each entry of the bundle's dictionary that has one."""
    data = read_optional_file(directory, ENTRY_TAGS_FILENAME)
    return {} if data is None else parse_json(data)


def read_optional_file(directory: Path, filename: str) -> bytes | None:
    """Return the content of a file of the bundle, or None if the manifest does not list it.

    The checksum is verified, so the file may be read long after the model was loaded.
    """
    manifest_path, path = directory / MANIFEST_FILENAME, directory / filename
    with _translate_read_errors(directory):
        checksums = parse_manifest(manifest_path.read_bytes(), manifest_path)["crc32"]
        if filename not in checksums:
            return None
        data = path.read_bytes()
    _check_checksum(path, zlib.crc32(data), checksums[filename])
    return data


def parse_manifest(data: bytes, location: object) -> dict[str, Any]:
    """Parse and validate a bundle.json. `location` is the path or URI that errors report."""
    try:
        manifest = parse_json(data)
    except ValueError as error:
        raise create_corrupt_bundle_error(location, f"not JSON: {error}") from error
    if not isinstance(manifest, dict):
        raise create_corrupt_bundle_error(location, "not a JSON object")
    for key, expected_type in _REQUIRED_KEY_TYPES.items():
        if type(manifest.get(key)) is not expected_type:
            problem = "has the wrong type" if key in manifest else "is missing"
            raise create_corrupt_bundle_error(location, f"{key!r} {problem}")
        if manifest["format"] > BUNDLE_FORMAT_VERSION:
            reason = (
                f"bundle format {manifest['format']} is newer than format {BUNDLE_FORMAT_VERSION}, "
                "the latest that this release reads: upgrade cwsflow"
            )
            raise NewerFormatError(location, None, reason)
    needed_filenames = manifest.get(
        "needs", [] if manifest["format"] < _FIRST_FORMAT_WITH_NEEDS else None
    )
    if not isinstance(needed_filenames, list):
        raise create_corrupt_bundle_error(location, "'needs' is missing or is not a list")
    for name in needed_filenames:
        if name not in _NEEDED_FILENAMES:
            reason = f"the required file {name!r:.60} is newer than this release: upgrade cwsflow"
            raise NewerFormatError(location, None, reason)
    for name in (WEIGHTS_FILENAME, WORDS_FILENAME, *needed_filenames, *manifest["crc32"]):
        if type(manifest["crc32"].get(name)) is not int:
            raise create_corrupt_bundle_error(location, f"{name!r:.60} has no checksum")
        if Path(name).is_absolute() or ".." in Path(name).parts or "\0" in name:
            raise create_corrupt_bundle_error(
                location, f"{name!r:.60} is not a path inside the bundle"
            )
    return manifest


def read_manifest(directory: Path) -> dict[str, Any]:
    """Return the manifest, after verifying the checksum of every file that it lists."""
    manifest_path = directory / MANIFEST_FILENAME
    with _translate_read_errors(directory):
        manifest = parse_manifest(manifest_path.read_bytes(), manifest_path)
        for name, checksum in manifest["crc32"].items():
            _check_checksum(directory / name, _compute_checksum(directory / name), checksum)
    return manifest


def _check_checksum(path: Path, actual: int, expected: int) -> None:
    if actual != expected:
        reason = "this file of the bundle is corrupt (its CRC-32 differs from the manifest's)"
        raise CorruptFileError(path, None, reason)


@contextmanager
def _translate_read_errors(directory: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        reason = f"incomplete model bundle: {Path(error.filename).name} is missing"
        raise CorruptFileError(directory, None, reason) from error
    except OSError as error:
        raise to_file_error(error.filename or directory, error) from error


def create_corrupt_bundle_error(location: object, reason: str) -> CorruptFileError:
    return CorruptFileError(location, None, f"the bundle is corrupt ({reason})")


def read_words(directory: Path) -> list[str]:
    return read_json_file(directory / WORDS_FILENAME)


def _write_json(path: Path, value: object) -> None:
    path.write_bytes(_encode_json(value))


def _encode_json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def _compute_checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(_READ_BYTES):
            checksum = zlib.crc32(block, checksum)
    return checksum
