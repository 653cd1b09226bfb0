"""A first distilled run trains `fast` on the gold text alone only once."""

from registered import create_registry, restore_workspace_0_3_0

from cwsflow.flows import training
from cwsflow.flows.retrain import retrain
from cwsflow.tasks.registry.stored_model import StoredModel
from cwsflow.tasks.runtime.cluster import Cluster
from cwsflow.tasks.training import fast


def test_the_baseline_is_reused_and_the_result_is_unchanged(workspace, tmp_path, monkeypatch):
    restore_workspace_0_3_0(tmp_path)  # provides a teacher
    registry, inbox = create_registry(workspace.root), workspace.root / "inbox"
    fit_model, map_on_ray, sentence_counts = fast.fit_fast_model, Cluster.map, []

    def count_and_fit(sentences, *arguments):
        sentence_counts.append(len(sentences))
        return fit_model(sentences, *arguments)

    def map_training_in_process(cluster, stage, task, jobs, *arguments, **options):
        if stage == "Train fast":
            return list(map(task, jobs))
        return map_on_ray(cluster, stage, task, jobs, *arguments, **options)

    def train_from_scratch():
        sentence_counts.clear()
        paths = {"train": [str(inbox / "labelled")], "raw": [str(inbox / "raw")]}
        retrain(**paths, models=["fast"], preset="smoke", overrides=["warm_start=false"])
        version = registry.list_versions("fast")[-1]
        registry.discard_training(version.run_id)  # so that the next run trains it again
        stored = StoredModel.from_version(version, workspace)
        assert stored.read_lineage().teacher == "hgnseg:1"
        assert stored.store.exists("changed-strings.json")
        metrics = registry.client.get_run(version.run_id).data.metrics
        return stored.read_manifest()["crc32"], stored.read_lineage().teacher_gain, metrics

    monkeypatch.setattr(fast, "fit_fast_model", count_and_fit)
    monkeypatch.setattr(Cluster, "map", map_training_in_process)
    actual = train_from_scratch()
    gold_count, distilled_count = sentence_counts
    assert gold_count < distilled_count

    # Without the `baseline` argument, the distilled training fits its own baseline.
    monkeypatch.setattr(training, "train_fast", lambda *arguments: fast.train_fast(*arguments[:-1]))
    assert train_from_scratch() == actual
    assert sentence_counts == [gold_count, distilled_count]
