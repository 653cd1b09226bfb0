import tracemalloc
from copy import copy

from fixed_models import ConstantModel
from hypothesis import given
from hypothesis import strategies as st

from cwsflow.model.postprocessing.conventions import derive_conventions
from cwsflow.model.segmenter.dictionary_state import DictionaryState
from cwsflow.model.segmenter.segmenter import Segmenter
from cwsflow.model.text.packing import PackedStrings

TRAINING_WORDS = ["长江", "大桥", "长江大", "江大桥", "桥"]
WORDS = [*TRAINING_WORDS, "長江", "长江大桥", "长 江大桥", "大桥长江", "江"]
ENTRIES = st.tuples(st.sampled_from(WORDS), st.sampled_from(["keep", "force", "split", "split"]))
UNRELATED_WORDS = [f"甲{chr(0x5000 + index)}乙丙" for index in range(100)]
TEXTS = [*WORDS, "过长江大桥长江"]
BASE_SEGMENTER = Segmenter(ConstantModel(False, TRAINING_WORDS))


@given(st.lists(st.lists(ENTRIES, max_size=3), max_size=8), st.booleans())
def test_adding_entries_in_steps_equals_adding_them_at_once(batches, has_capacity):
    segmenter, clones = copy(BASE_SEGMENTER), []
    segmenter.add_words(UNRELATED_WORDS if has_capacity else [])
    for index, batch in enumerate(batches):
        segmenter.add_words(batch)
        expected_segmenter = copy(BASE_SEGMENTER)
        expected_segmenter.add_words(segmenter.entries)
        expected = expected_segmenter.tokenize_batch(TEXTS, search=True)
        assert segmenter.tokenize_batch(TEXTS, search=True) == expected
        if index % 3 == 2:
            clones.append((copy(segmenter), expected))
    assert all(clone.tokenize_batch(TEXTS, search=True) == expected for clone, expected in clones)


def test_new_entry_allocates_no_copy_of_a_large_dictionary():
    segmenter = copy(BASE_SEGMENTER)
    segmenter.add_words(f"{word}{index}" for word in UNRELATED_WORDS for index in range(500))
    segmenter.split_words("大桥长江")
    segmenter.warm()
    tracemalloc.start()
    segmenter.add_words("研究")
    segmenter.split_words("长江大桥")
    words = segmenter.cut("研究，长江大桥")
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert words == ["研究", "，", "长江", "大桥"]
    assert peak_bytes < 100_000


def test_referenced_snapshot_does_not_change():
    state, conventions = DictionaryState(), derive_conventions([])
    state.add_actions(dict.fromkeys(UNRELATED_WORDS, "keep"))
    snapshots = [state.take_snapshot(conventions)]
    state.add_actions({"研究": "keep"})
    snapshots.append(state.take_snapshot(conventions))
    text = PackedStrings.from_strings(["研究"])
    matches = [snapshot.dictionary.entries.find_matches(text) for snapshot in snapshots]
    assert [len(match.starts) for match in matches] == [0, 1]


def test_repeated_entries_do_not_accumulate_revisions():
    state, conventions = DictionaryState(), derive_conventions([])
    for _ in range(50):
        state.add_actions(dict.fromkeys(UNRELATED_WORDS[:5], "keep"))
        state.take_snapshot(conventions)
    assert len(list(state.revision.iterate_ancestors())) <= 3
