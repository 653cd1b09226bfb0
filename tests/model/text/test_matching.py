"""String matching with a trie."""

from hypothesis import given
from hypothesis import strategies as st

from cwsflow.model.text.matching import Trie
from cwsflow.model.text.packing import PackedStrings


@given(st.sets(st.text("山水𠮷", min_size=1, max_size=4)), st.lists(st.text("山水𠮷人")))
def test_trie_finds_every_entry_within_each_text(entries, texts):
    entries, packed = sorted(entries), PackedStrings.from_strings(texts)
    expected = [
        (offset + start, end - start, entries.index(text[start:end]))
        for text, offset in zip(texts, packed.offsets, strict=False)
        for start in range(len(text))
        for end in range(start + 1, len(text) + 1)
        if text[start:end] in entries
    ]
    matches = Trie(PackedStrings.from_strings(entries)).find_matches(packed)
    assert list(zip(*matches, strict=True)) == expected
