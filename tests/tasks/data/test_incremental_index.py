"""An incremental run processes only changed shards, and equals a run from scratch."""

import random
import shutil
from collections import Counter
from itertools import chain

import pytest
from small_shards import use_small_shards
from support import (
    create_run,
    get_modification_times,
    ingest_corpora,
    make_corpus,
    make_dataset,
    write_corpus,
)

from cwsflow.model.lexicon.accessor_variety import count_ngrams_in_text
from cwsflow.model.text.folding import fold_text
from cwsflow.model.text.tables import table_to_sentences
from cwsflow.tasks.data import lexicon, ngrams, split
from cwsflow.tasks.data.dataset import HeldOutPercentages, Split

pytestmark = pytest.mark.usefixtures("ray")

UNLIMITED_CHARACTERS = 10**9


@pytest.fixture
def small_shards(monkeypatch):
    use_small_shards(monkeypatch)


def read_texts(dataset, *splits):
    return [
        text
        for subset in dataset.get_subsets(*splits)
        for text in subset.read_sentences()["text"].to_pylist()
    ]


def test_incremental_counts_equal_counts_from_scratch(tmp_path, small_shards):
    generator, unused_lines = random.Random(0), iter(make_corpus(9000))
    files = {"big": 1500, "raw": 2500, "dev": 5}
    files = {name: [next(unused_lines) for _ in range(size)] for name, size in files.items()}
    edits = [
        {},
        {"raw": files["raw"][5:] + files["big"][:20] + files["raw"][900:930]},
        {"dev": generator.sample(files["raw"], 30) + generator.sample(files["big"], 30)},
        {"fix": [["".join(words[:2]), *words[2:]] for words in generator.sample(files["big"], 40)]},
        {"big": files["big"][:1200], "dev": files["dev"]},
        {"raw": files["raw"][:1700]},  # lowers the minimum variety of the kept n-grams
        {"raw": files["raw"][:1650]},
    ]
    for run_index, changed_files in enumerate(edits):
        files |= changed_files
        paths = {
            name: str(write_corpus(tmp_path / name, lines, " " * (name != "raw")))
            for name, lines in files.items()
        }
        run = create_run(tmp_path, "ngrams.keep=300")
        runtime, root = run.runtime, run.workspace.root
        if run_index == 6:
            for file in sorted(root.glob("indexes/*/*-0")):
                file.write_bytes(file.read_bytes()[:-8])
        train = [paths[name] for name in ("big", "fix") if name in paths]
        corpora = ingest_corpora(run, *train, dev=[paths["dev"]], raw=[paths["raw"]])
        dataset = split.split_corpora(runtime, HeldOutPercentages(10, 10), corpora)
        name = ngrams.count_ngrams(runtime, run.settings.ngrams, dataset)
        words = runtime.store.read_table(
            lexicon.build_lexicon(runtime, "none", dataset, name).lexicon
        )

        training_texts = read_texts(dataset, Split.TRAIN, Split.RAW)
        held_out_texts = read_texts(dataset, Split.DEV, Split.TEST)
        input_texts = {"".join(line) for lines in files.values() for line in lines}
        assert sorted(training_texts) == sorted(input_texts - set(held_out_texts))
        assert {"".join(line) for line in files["dev"]} < set(held_out_texts)
        assert (
            sum(map(len, training_texts))
            == dataset.character_counts[:, [Split.TRAIN, Split.RAW]].sum()
        )
        expected = count_ngrams_in_text([fold_text("\n".join(training_texts))], run.settings.ngrams)
        assert len(expected) > 300 and runtime.store.read_table(name).equals(expected[:300])
        gold_sentences = table_to_sentences(
            dataset.sample_sentences(Split.TRAIN, UNLIMITED_CHARACTERS)
        ).to_word_lists()
        assert dict(zip(*words.to_pydict().values(), strict=True)) == Counter(
            chain(*gold_sentences)
        )
        assert len(list(root.glob("indexes/*"))) == 2  # every run updated the same two indexes


def test_a_small_change_rewrites_no_index_file_and_a_pruned_shard_is_tolerated(
    tmp_path, small_shards
):
    old_path, new_path = (
        write_corpus(tmp_path / f"{size}.txt", make_corpus(size, size)) for size in (3000, 30)
    )
    run = create_run(tmp_path)
    settings, root = run.settings.ngrams, run.workspace.root
    first_dataset = make_dataset(run, old_path)
    ngrams.count_ngrams(run.runtime, settings, first_dataset)
    initial_times = get_modification_times(root, "indexes/*/*-*")
    ngrams.count_ngrams(run.runtime, settings, make_dataset(run, old_path, new_path))
    assert initial_times and initial_times == get_modification_times(root, "indexes/*/*-*")
    assert len(list(root.glob("indexes/*/*"))) == len(initial_times) + 2

    (root / ingest_corpora(run, new_path)[0].shards[0].name).unlink()
    expected = run.runtime.store.read_table(
        ngrams.count_ngrams(run.runtime, settings, first_dataset)
    )
    shutil.rmtree(root / "ngrams")
    actual = run.runtime.store.read_table(ngrams.count_ngrams(run.runtime, settings, first_dataset))
    assert actual.equals(expected)
