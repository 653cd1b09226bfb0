"""Sorted files and their key ranges."""

import random

import pytest

from cwsflow.model.errors import CorruptFileError
from cwsflow.model.lexicon import accessor_variety
from cwsflow.model.sorting import external
from cwsflow.model.text.packing import encode
from cwsflow.tasks.runtime.storage import Store


def test_key_ranges_are_balanced_when_most_keys_have_a_common_prefix(tmp_path):
    store, sample_characters = Store.from_location(tmp_path), random.Random(0).choices
    texts = [
        " ".join("00" * 4 + "".join(sample_characters("山水人日月", k=7)) for _ in range(9000))
        for _ in "ab"
    ]
    files = [
        accessor_variety.write_windows(store, str(index), 5, encode(text))
        for index, text in enumerate(texts)
    ]
    sizes = [
        len(key_range.read(store))
        for key_range in external.plan_key_ranges(files, records_per_range=5000)
    ]
    assert len(sizes) > 15 and max(sizes) < 7500


def test_a_truncated_or_corrupt_sorted_file_is_detected(tmp_path):
    store, path = Store.from_location(tmp_path), tmp_path / "a"
    sorted_file = accessor_variety.write_windows(store, "a", 5, encode("武汉市长江大桥"))
    content = path.read_bytes()
    assert external.open_sorted_file(store, "a").record_count == sorted_file.record_count == 6
    for size in range(0, len(content), 4):
        path.write_bytes(content[:size])
        assert external.open_sorted_file(store, "a") is None
    path.write_bytes(b"!" + content[1:])
    with pytest.raises(CorruptFileError, match="corrupt"):
        external.plan_key_ranges([sorted_file])[0].read(store)
