import pytest
import torch

from cwsflow.conf.loading import load_settings
from cwsflow.model.graph.parse import Parse
from cwsflow.model.parsing.distillation import train_parser
from cwsflow.model.parsing.treebank import build_tree_table
from cwsflow.tasks.runtime.storage import Store


def test_parser_training_resumes_on_a_cpu_from_a_gpu_checkpoint(tmp_path, monkeypatch):
    tree = Parse([0, 1, 2], [1, 2, 3], [1, -1, 1]), ["nsubj", "root", "obj"]
    trees, settings = build_tree_table(["他看书"], [tree]), load_settings("smoke").train_parser

    def run_training():
        steps = []
        store = Store.from_location(tmp_path)

        def report_progress(_, progress):
            steps.append(progress)

        return train_parser(trees, trees, [], settings, store, report_progress).state_dict(), steps

    with monkeypatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:7")
        weights, steps = run_training()
    with pytest.raises(RuntimeError, match="CUDA"):
        torch.load(tmp_path / "parser.pt")
    resumed, later_steps = run_training()
    assert steps and not later_steps
    torch.testing.assert_close(resumed, weights)
