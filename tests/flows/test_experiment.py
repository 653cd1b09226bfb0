import json
from xml.etree import ElementTree

from example_study import write_study
from support import get_modification_times

from cwsflow.flows.experiment import experiment
from cwsflow.tasks.registry.client import Registry


def test_a_study_shares_its_work_writes_its_report_and_registers_no_model(workspace, tmp_path):
    root, study = workspace.root, write_study(tmp_path)
    report = experiment(study)
    assert len(list(root.glob("graphs/*"))) == len(list(root.glob("parses/*"))) == 1
    # Two variants are trained and adapted for two seeds. The third variant reuses the weights of
    # the first, and the fourth trains one `fast` model per seed.
    assert len(list(root.glob("models/*"))) == 2 * 2 * 2 + 2

    assert [report.path] == list(root.glob("experiments/example-*/report.md"))
    markdown = report.path.read_text("utf-8")
    assert "MSR" in markdown and "<b>" not in markdown
    assert markdown.count("(12.34)") == 1
    assert "$untrained$" in ElementTree.parse(report.path.with_name("f1.svg")).getroot().itertext()
    records = json.loads(report.path.with_name("results.json").read_bytes())
    assert len(records) == 4 * 2 * 2
    registry, last_record = Registry(workspace), records[-1]
    mlflow_run = registry.client.get_run(last_record["mlflow_run"])
    assert mlflow_run.data.metrics["study_test_f1"] == last_record["f1"]
    assert (mlflow_run.data.tags["variant"], mlflow_run.info.status) == ("small", "FINISHED")
    assert registry.list_versions() == []

    model_times = get_modification_times(root, "models/**/*.safetensors")
    experiment(study, variants=["full"], seeds=1)
    assert get_modification_times(root, "models/**/*.safetensors") == model_times
