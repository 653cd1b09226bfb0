"""Finding the earlier corrections that contradict a new one."""

import pytest
from registered import add_version
from support import create_run, ingest_corpora, write_corpus

from cwsflow.conf.settings import ReadingSettings
from cwsflow.model.errors import InputError
from cwsflow.review.corrections import CorrectionIndex, read_inherited_corrections
from cwsflow.tasks.registry.inheritance import write_corpora
from cwsflow.tasks.registry.stored_model import StoredModel


@pytest.fixture
def index(empty_workspace):
    directory = empty_workspace.root / "inbox/corrections"
    (directory / "a.txt").write_text("北京市 长 说\n产品 和 服务\n举起 𠮷 噬魂棒\n")
    (directory / "b.txt").write_text("噬魂棒\n")
    (directory / "c.txt").write_text("# UNREVIEWED\n噬 魂棒\n")
    index = CorrectionIndex(empty_workspace, ReadingSettings())
    index.refresh_files()
    return index


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("握 着 噬魂 棒 走", [(2, "噬魂棒", 2, "b.txt")]),
        ("𠮷 北京 市长 说", [(1, "北京市 长", 1, "a.txt")]),
        ("好 产品和", [(1, "产品 和", 1, "a.txt")]),
        ("穿 和服", []),  # the earlier text has no boundary after 服
        ("举起 𠮷 噬魂棒", []),
        ("说产品", []),  # it spans two corrections
    ],
)
def test_a_conflict_is_a_shortest_string_with_the_same_ends(index, line, expected):
    assert [
        (start, " ".join(words), count, correction.file)
        for start, words, correction, count in index.find_conflicts(line.split())
    ] == expected


def test_an_unreadable_file_is_reported_until_it_is_fixed(index):
    ((path, message),) = index.errors.items()
    assert "c.txt, line 1" in message
    path.write_text("噬 魂棒\n")
    index.refresh_files()
    assert not index.errors
    assert [match.file for match in index.search_corrections("魂棒")] == ["c.txt", "b.txt", "a.txt"]


def test_inherited_corrections_are_found_but_cannot_be_withdrawn(index, bundles, tmp_path):
    run = create_run(tmp_path / "run")
    path = write_corpus(tmp_path / "batch.txt", [["新", "一", "佳", "超市"]])
    version = add_version(run.registry, bundles["fast"], "a")
    stored = StoredModel.from_version(version, run.workspace)
    write_corpora(stored, ingest_corpora(run, corrections=[str(path)]))
    index.set_inherited(read_inherited_corrections(stored))
    (conflict,) = index.find_conflicts(["去", "新一佳"])
    assert index.search_corrections("超市") == [conflict.correction]
    with pytest.raises(InputError, match=r"batch\.txt is not in the inbox"):
        index.withdraw_correction(conflict.correction)
