"""Bundle formats and manifests. Earlier releases wrote tests/bundles/: never regenerate it."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest
from tagged_bundle import add_optional_files

import cwsflow
from cwsflow.model import bundle
from cwsflow.model.errors import FileError

STORED_BUNDLES_DIRECTORY = Path(__file__).parents[1] / "bundles"


@pytest.mark.parametrize("name", ["hgnseg", "clnn", "fast"])
@pytest.mark.parametrize("version", range(1, bundle.BUNDLE_FORMAT_VERSION + 1))
def test_a_bundle_of_each_format_reproduces_its_recorded_output(version, name, tmp_path):
    with tarfile.open(STORED_BUNDLES_DIRECTORY / f"{version}-{name}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    expected = json.loads((STORED_BUNDLES_DIRECTORY / f"{version}.json").read_bytes())
    assert bundle.read_manifest(tmp_path)["format"] == version
    actual = cwsflow.load(tmp_path).cut_batch(expected["texts"])
    # Some of these models left a comma in a word, which the rules now forbid.
    assert actual == [line.replace("，", " ， ").split() for line in expected["words"][name]]


@pytest.mark.parametrize("value", ["absent", None, 1.5, "x", [1], {"x": 1}])
@pytest.mark.parametrize("key", ["format", "model", "settings", "lineage", "needs", "crc32"])
def test_the_error_for_a_corrupt_manifest_names_the_file(bundles, tmp_path, key, value):
    directory = shutil.copytree(bundles["clnn"], tmp_path / "copy")
    manifest = json.loads((directory / bundle.MANIFEST_FILENAME).read_bytes()) | {key: value}
    if value == "absent":
        del manifest[key]
    (directory / bundle.MANIFEST_FILENAME).write_text(json.dumps(manifest))
    if (key, value) != ("lineage", {"x": 1}):  # only the registry reads the lineage
        with pytest.raises(FileError, match=r"bundle\.json"):
            cwsflow.load(directory)


@pytest.mark.parametrize("data", [b"", b"[]", b"\xff", b"[" * 100_000, b'{"format": 2'])
def test_a_manifest_that_is_not_a_json_object_is_rejected(data):
    with pytest.raises(FileError, match=r"s3://somewhere: the bundle is corrupt"):
        bundle.parse_manifest(data, "s3://somewhere")


def test_a_bundle_that_needs_an_unknown_file_is_rejected(bundles):
    manifest = bundle.read_manifest(bundles["fast"]) | {"needs": ["idioms.json"]}
    with pytest.raises(FileError, match=r"idioms\.json.* upgrade"):
        bundle.parse_manifest(json.dumps(manifest).encode(), "here")


def test_optional_files_have_checksums_and_are_not_needed(tmp_path):
    with tarfile.open(STORED_BUNDLES_DIRECTORY / "3-fast.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    needed_filenames = bundle.read_manifest(tmp_path)["needs"]
    (tmp_path / bundle.TAGGER_FILENAME).write_bytes(b"not in the manifest")
    assert bundle.read_optional_file(tmp_path, bundle.TAGGER_FILENAME) is None
    assert bundle.read_entry_tags(tmp_path) == {}

    entry_tags = bundle.encode_entry_tags({"青云门": "nt"})
    files = {bundle.TAGGER_FILENAME: b"weights", bundle.ENTRY_TAGS_FILENAME: entry_tags}
    add_optional_files(tmp_path, files)
    assert bundle.read_optional_file(tmp_path, bundle.TAGGER_FILENAME) == b"weights"
    assert bundle.read_entry_tags(tmp_path) == {"青云门": "nt"}
    assert bundle.read_manifest(tmp_path)["needs"] == needed_filenames

    (tmp_path / bundle.TAGGER_FILENAME).write_bytes(b"modified")
    with pytest.raises(FileError, match=r"tagger\.safetensors.*CRC-32"):
        bundle.read_optional_file(tmp_path, bundle.TAGGER_FILENAME)
