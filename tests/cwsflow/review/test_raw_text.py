"""Reading a bounded sample of raw text."""

from cwsflow.model.files import decoding
from cwsflow.review import raw_text


def test_the_sample_is_bounded_and_covers_a_large_file(tmp_path, monkeypatch):
    monkeypatch.setattr(raw_text, "MAX_CHARACTERS", 20_000)
    monkeypatch.setattr(raw_text, "_MIN_SPLIT_BYTES", 1000)
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 500)
    (path := tmp_path / "large.txt").write_text("".join(f"{n:05}号文本\n" for n in range(20_000)))
    (invalid_path := tmp_path / "a.csv").write_text("id,title\n1,文本\n")
    warnings = []
    blocks = raw_text.read_file_blocks([path, invalid_path], raw_text.RawInput(), warnings.append)
    text = "".join(blocks)
    assert 18_000 < len(text) <= 20_000
    assert {line[:2] for line in text.split()[:-1]} == {f"{n:02}" for n in range(20)}
    assert len(warnings) == 1 and "a.csv" in warnings[0]
