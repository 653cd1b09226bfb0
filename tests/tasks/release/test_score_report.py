from cwsflow.tasks.registry.lineage import BaseRecord, Lineage
from cwsflow.tasks.release.score_report import build_agreement_table
from cwsflow.tasks.release.tabulation import format_markdown


def test_a_score_against_a_base_model_is_called_agreement():
    def make_lineage(agreement):
        return Lineage(base=BaseRecord(name="jieba", digest="", directory="", agreement=agreement))

    lineages = {"fast:1": Lineage(), "fast:2": make_lineage(None), "fast:3": make_lineage(88.1)}
    table = build_agreement_table(lineages)
    assert table.rows == [["fast:3", "jieba", "88.10"]] and table.columns[-1] == "Agreement"
    assert "F1" not in format_markdown([table])
