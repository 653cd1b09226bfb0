"""Graph shards for a selection of sentences."""

import pytest
from small_shards import use_small_shards
from support import (
    create_run,
    get_modification_times,
    make_corpus,
    make_dataset,
    write_corpus,
)

from cwsflow.model.text.tables import table_to_sentences
from cwsflow.tasks.data import lexicon, ngrams
from cwsflow.tasks.data.dataset import Split
from cwsflow.tasks.data.graphs import write_graphs
from cwsflow.tasks.data.parse import parse_dataset
from cwsflow.tasks.preflight import locate_required_parser
from cwsflow.tasks.training.update import plan_update
from cwsflow.tasks.training.worker import TrainingSettings

pytestmark = pytest.mark.usefixtures("ray")

UNLIMITED_CHARACTERS = 10**9


@pytest.fixture
def small_shards(monkeypatch):
    use_small_shards(monkeypatch)


def test_an_update_selects_every_new_or_relabeled_sentence_and_no_held_out_one(
    tmp_path, small_shards
):
    lines, new_lines = make_corpus(4000), make_corpus(30, seed=1)
    run = create_run(tmp_path, "parser=none", "clnn.train.max_characters=null")
    runtime, settings = run.runtime, TrainingSettings.from_settings(run.settings, "clnn")
    first_dataset = make_dataset(run, path := write_corpus(tmp_path / "a.txt", lines))
    relabeled_lines = [["".join(words[:2]), *words[2:]] for words in lines[2000:2020]]
    write_corpus(path, lines[5:2000] + relabeled_lines + lines[2020:] + new_lines)
    dataset = make_dataset(run, path)
    update = plan_update(runtime, settings, dataset, first_dataset.get_subsets(Split.TRAIN))

    def get_segmentations(*tables):
        return {
            tuple(words) for table in tables for words in table_to_sentences(table).to_word_lists()
        }

    old_train = get_segmentations(first_dataset.sample_sentences(Split.TRAIN, UNLIMITED_CHARACTERS))
    train = get_segmentations(dataset.sample_sentences(Split.TRAIN, UNLIMITED_CHARACTERS))
    ngram_table_name = ngrams.count_ngrams(runtime, run.settings.ngrams, dataset)
    vocabulary = lexicon.build_lexicon(runtime, "none", dataset, ngram_table_name)
    parses = parse_dataset(runtime, locate_required_parser(run.settings, ["clnn"]), dataset)
    graphs = write_graphs(runtime, dataset, parses, vocabulary, update.selection)
    initial_times = get_modification_times(run.workspace.root / "graphs")
    next(run.workspace.root.glob("graphs/*/characters.json")).unlink()  # as after an interruption
    assert write_graphs(runtime, dataset, parses, vocabulary, update.selection) == graphs
    assert get_modification_times(run.workspace.root / "graphs") == initial_times
    selected = get_segmentations(*map(runtime.store.read_table, graphs.shards[Split.TRAIN]))
    assert train - old_train < selected < train and len(selected) < len(train) / 3
    row_count = sum(len(sample.rows) for sample in update.selection[Split.TRAIN])
    assert row_count == len(train - old_train) > 30
    assert (
        plan_update(runtime, settings, dataset, first_dataset.get_subsets(Split.TRAIN)[:9]) is None
    )
