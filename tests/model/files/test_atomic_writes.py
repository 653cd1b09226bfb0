"""An atomic write that fails leaves no partial output."""

import pytest

from cwsflow.model.files.atomic_writes import write_file_atomically


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises(RuntimeError), write_file_atomically(tmp_path / "out") as file:
        file.write(b"partial")
        raise RuntimeError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
