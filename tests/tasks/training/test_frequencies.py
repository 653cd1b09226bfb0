"""Document frequencies of a dataset."""

import pytest
from small_shards import use_small_shards
from support import create_run, make_corpus, make_dataset, write_corpus

from cwsflow.model.keywords.candidates import compute_word_keys
from cwsflow.tasks.data.dataset import Split
from cwsflow.tasks.registry.stored_model import StoredModel
from cwsflow.tasks.runtime.storage import Store
from cwsflow.tasks.training import frequencies

pytestmark = pytest.mark.usefixtures("ray")


@pytest.fixture
def model(bundles, tmp_path):
    stored = StoredModel(Store(str(tmp_path / "model")))
    stored.store.upload_directory("bundle", bundles["fast"])
    return stored


def test_passages_of_training_and_raw_text_are_counted(model, tmp_path):
    run = create_run(tmp_path)
    test_lines = [["Taotie", *words] for words in make_corpus(100, seed=1)]
    raw_lines = [*test_lines, *(["Pixiu", *words] for words in make_corpus(100, seed=2))]
    dataset = make_dataset(
        run,
        write_corpus(tmp_path / "train", make_corpus(300) + test_lines),
        test=[str(write_corpus(tmp_path / "test", test_lines))],
        raw=[str(write_corpus(tmp_path / "raw", raw_lines, separator=""))],
    )
    plan = frequencies.plan_frequencies(run.runtime, dataset, model)
    result = frequencies.compute_frequencies(run.runtime, plan, ())
    counts = dict(zip(result.keys.tolist(), result.counts.tolist(), strict=True))
    test_count, raw_count, common_count = (
        counts.get(key, 0) for key in compute_word_keys(["Taotie", "Pixiu", "图书馆"]).tolist()
    )
    characters = dataset.character_counts[:, [Split.TRAIN, Split.RAW]].sum()
    assert result.document_count == pytest.approx(characters / 500, abs=3)
    assert test_count == 0 and 3 <= raw_count <= 6 < common_count <= result.document_count


def test_the_sample_is_bounded_and_stable_and_has_every_corpus(model, tmp_path, monkeypatch):
    use_small_shards(monkeypatch)
    monkeypatch.setattr(frequencies, "MAX_LABELED_CHARACTERS", 10_000)
    run, plans = create_run(tmp_path), []
    small = write_corpus(tmp_path / "small", make_corpus(30, seed=1))
    for line_count in (3000, 3030):
        dataset = make_dataset(run, write_corpus(tmp_path / "a", make_corpus(line_count)), small)
        plans.append(frequencies.plan_frequencies(run.runtime, dataset, model).subsets)
    subsets = plans[1].values()
    assert 7000 < sum(subset.character_count for subset in subsets) < 12_000
    assert {shard.name for shard in dataset.corpora[1].shards} < {row.shard for row in subsets}
    assert len(plans[1].keys() - plans[0].keys()) <= 3
