"""N-gram counts and accessor variety."""

import unicodedata
from collections import Counter, defaultdict
from itertools import groupby
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import run_cli

from cwsflow.model.lexicon import accessor_variety
from cwsflow.model.lexicon.settings import NgramSettings
from cwsflow.model.sorting import external
from cwsflow.model.text.packing import encode
from cwsflow.tasks.runtime.storage import Store

CASES_DIRECTORY = Path(__file__).parents[2] / "cases" / "av"


def count_ngrams_naively(text, settings):
    def is_separator(character):
        return character.isspace() or unicodedata.category(character).startswith("P")

    counts, left_neighbors, right_neighbors = Counter(), defaultdict(set), defaultdict(set)
    for run in ("".join(group) for is_gap, group in groupby(text, is_separator) if not is_gap):
        for start in range(len(run)):
            for end in range(start + 2, min(len(run), start + settings.max_len) + 1):
                ngram = run[start:end]
                counts[ngram] += 1
                left_neighbors[ngram].add(run[start - 1] if start else (run,))
                right_neighbors[ngram].add(run[end] if end < len(run) else (run,))
    rows = [
        (ngram, count, len(left_neighbors[ngram]), len(right_neighbors[ngram]))
        for ngram, count in counts.items()
    ]
    rows = [(*row, min(row[2:])) for row in rows if row[1] >= settings.min_count]
    selected_rows = [row for row in rows if row[4] >= settings.min_av]
    return sorted(selected_rows, key=lambda row: (-row[4], -row[1], row[0]))


@given(
    text=st.text("山水山水人𠮷a+，。 \n", max_size=400),
    settings=st.builds(
        NgramSettings,
        min_count=st.integers(1, 4),
        max_len=st.integers(2, 7),
        min_av=st.integers(1, 3),
    ),
    chunk_characters=st.sampled_from([7, 10_000]),
    block_records=st.sampled_from([1, 3, 1000]),
)
def test_counts_match_the_naive_implementation_for_any_partitioning(
    text, settings, chunk_characters, block_records
):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(accessor_variety, "THREAD_CHARACTERS", chunk_characters)
        patch.setattr(external, "BLOCK_RECORDS", block_records)
        patch.setattr(external, "RANGE_RECORDS", 4 * block_records)
        patch.setattr(external, "MAX_MERGE_FAN_IN", 4)
        table = accessor_variety.count_ngrams_in_text([text], settings)
    assert [tuple(row.values()) for row in table.to_pylist()] == count_ngrams_naively(
        text, settings
    )


def test_duplicate_windows_are_stored_once(tmp_path):
    store = Store.from_location(tmp_path)
    assert accessor_variety.write_windows(store, "a", 5, encode("哈" * 100_000)).record_count == 6
    table = accessor_variety.count_ngrams_in_text(["哈" * 100_000], NgramSettings())
    assert table["count"][0].as_py() == 99_999


def test_the_ngrams_command_writes_the_expected_table(tmp_path):
    for name in ("out.tsv", "out.parquet"):
        options = ["--min-count", 2, "--min-av", 1, "-o", tmp_path / name]
        assert run_cli("ngrams", CASES_DIRECTORY / "corpus.txt", *options).returncode == 0
    expected = (CASES_DIRECTORY / "expected.tsv").read_text("utf-8")
    assert (tmp_path / "out.tsv").read_text("utf-8") == expected
    ngrams = [line.split("\t")[0] for line in expected.splitlines()[1:]]
    assert pq.read_table(tmp_path / "out.parquet")["ngram"].to_pylist() == ngrams
