"""The number of inference actors that share a GPU."""

import pytest

from cwsflow.tasks.runtime import gpus
from cwsflow.tasks.runtime.gpus import CardStatus, count_actors_per_gpu
from cwsflow.tasks.runtime.nodes import Node


@pytest.mark.parametrize(
    ("cpus", "gpu_count", "free_gib", "expected"),
    [(16, 1, 80, 4), (16, 8, 80, 2), (16, 1, 24, 3), (1, 2, 80, 1), (16, 1, 2, 1)],
)
def test_actors_share_a_gpu_within_its_memory_and_cores(
    monkeypatch, cpus, gpu_count, free_gib, expected
):
    node = Node(cpus, gpu_count, "id")
    status = gpus._summarize_cards(node, [CardStatus("", free_gib * 2**30)] * gpu_count)
    monkeypatch.setattr(gpus, "_statuses", {"id": status})
    assert count_actors_per_gpu([node, Node(64)]) == expected


@pytest.mark.parametrize(
    ("free_gib", "total_gib", "error"),
    [(1, 80, "only 1.0 of its 80 GiB are free"), (30, 80, ""), (3, 4, "")],
)
def test_a_card_whose_memory_other_programs_hold_is_busy(free_gib, total_gib, error):
    assert CardStatus.from_memory(free_gib * 2**30, total_gib * 2**30).error == error
