from dataclasses import replace

import pytest

from cwsflow.conf.study import CorpusPaths, plan_study
from cwsflow.tasks.study.published import build_published_table, find_published_result


@pytest.fixture(scope="module")
def trial():
    return plan_study("hgnseg-table-2", [], CorpusPaths(train="pku.txt"), ["BERT"], 1).trials[0]


@pytest.mark.parametrize(
    ("test_paths", "test_name", "expected_corpus"),
    [
        (["gold/msr_test_gold.utf8"], "msr_test_gold.utf8", "MSR"),
        (["pku/AS.test.txt"], "AS.test.txt", "AS"),
        (["sxu/test.txt"], "test.txt", "SXU"),
        (["sxu/test.txt", "pku/test.txt"], "pku/test.txt", "PKU"),
        (["cases/last.txt"], "last.txt", None),
        (["msr-and-pku.txt"], "msr-and-pku.txt", None),
        ([], "pku.txt", None),
    ],
)
def test_a_corpus_is_identified_by_its_test_path(trial, test_paths, test_name, expected_corpus):
    trial = replace(trial, paths=CorpusPaths(train="pku.txt", test=test_paths))
    result = find_published_result(trial, test_name)
    assert (result and result.corpus) == expected_corpus


def test_a_corpus_of_the_study_file_is_identified_by_its_name(trial):
    paths = CorpusPaths(train="a", test="pku.txt")
    trial = replace(trial, corpus="SXU", paths=paths, paths_parameter="study")
    assert find_published_result(trial, "pku.txt") == ("SXU", {"f1": 97.32, "oov_recall": 84.45})


def test_the_published_table_has_a_column_for_each_corpus(trial):
    table = build_published_table([trial, replace(trial, variant="ours", published={})])
    (row,) = table.rows
    assert dict(zip(table.columns, row, strict=True))["PKU"] == "96.28"
