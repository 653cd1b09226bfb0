"""Detection of the GPUs that torch can use. Ray counts every NVIDIA card, usable or not."""

import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from .nodes import NODE_ID_LABEL, Node, list_worker_nodes, run_on_nodes
from .scheduling import FunctionActor

_logger = logging.getLogger(__name__)
# One process cannot keep a GPU busy, because part of its work holds the GIL.
_MAX_ACTORS_PER_GPU = 4
_ACTOR_MEMORY_BYTES = 8 * 2**30  # a CUDA context, a 12-layer model and three batches
# A card is busy if less than this is free, and other programs hold over half of its memory.
_MIN_FREE_BYTES = 6 * 2**30
_RESERVATION_TIMEOUT_SECONDS = 60


class CardStatus(NamedTuple):
    error: str  # why torch cannot run a kernel on the card; empty if it can
    free_bytes: int = 0

    @classmethod
    def from_memory(cls, free_bytes: int, total_bytes: int) -> "CardStatus":
        if free_bytes < min(_MIN_FREE_BYTES, total_bytes / 2):
            return cls(
                f"only {free_bytes / 2**30:.1f} of its {total_bytes / 2**30:.0f} GiB are free"
            )
        return cls("", free_bytes)


@dataclass
class _NodeStatus:
    errors: list[str]
    usable_count: int
    free_bytes: int  # the minimum over the usable cards
    # Actors that hold the unusable cards. Ray frees the cards when these handles are dropped.
    reservations: list[Any] = field(default_factory=list)


_statuses: dict[str, _NodeStatus] = {}  # by node id


def probe_cards() -> list[CardStatus]:
    """Run a kernel on every card that this process sees."""
    import torch

    from ...model.neural.devices import find_device_error

    def probe_card(device: str) -> CardStatus:
        if error := find_device_error(device):
            return CardStatus(error)
        return CardStatus.from_memory(*torch.cuda.mem_get_info(device))

    return [probe_card(f"cuda:{index}") for index in range(max(1, torch.cuda.device_count()))]


def create_card_check() -> Callable[[], str]:
    """Return a function that gives the error of the one card that an actor sees, or ""."""
    return partial(_get_first_error, probe_cards)


def _get_first_error(probe: Callable[[], list[CardStatus]]) -> str:
    return probe()[0].error


def list_nodes_with_usable_gpus() -> list[Node]:
    """Return the worker nodes, with `gpus` counting only the cards that torch can use."""
    nodes = list_worker_nodes()
    new_nodes = [node for node in nodes if node.gpus and node.id not in _statuses]
    # With max_calls=1 the process ends, which frees the memory that CUDA allocated.
    for node, cards in zip(
        new_nodes, run_on_nodes(new_nodes, probe_cards, max_calls=1), strict=True
    ):
        _statuses[node.id] = _summarize_cards(node, cards)
    return [
        node._replace(gpus=_statuses[node.id].usable_count) if node.gpus else node for node in nodes
    ]


def _summarize_cards(node: Node, cards: Sequence[CardStatus]) -> _NodeStatus:
    errors = [f"{node.host}, card {i}: {card.error}" for i, card in enumerate(cards) if card.error]
    for error in errors:
        _logger.warning("Skipping an unusable GPU on %s", error)
    free_bytes = [card.free_bytes for card in cards if not card.error]
    if not free_bytes:
        return _NodeStatus(errors, 0, 0)
    reservations = _reserve_unusable_cards(node, len(errors)) if errors else []
    return _NodeStatus(errors, node.gpus - len(reservations), min(free_bytes), reservations)


def _reserve_unusable_cards(node: Node, unusable_count: int) -> list[Any]:
    """Return actors that hold the unusable cards, so that Ray assigns those to no task.

    Ray cannot allocate a particular card, so this acquires all cards and releases the usable ones.
    """
    import ray

    options = {"num_cpus": 0, "num_gpus": 1, "label_selector": {NODE_ID_LABEL: node.id}}
    actors = [ray.remote(**options)(FunctionActor).remote() for _ in range(node.gpus)]
    probes = {actor.run.remote(create_card_check()).future(): actor for actor in actors}
    reservations: list[Any] = []
    # A card that another Ray job holds is not granted, and needs no reservation while it is held.
    deadline = time.monotonic() + _RESERVATION_TIMEOUT_SECONDS
    while probes and len(reservations) < unusable_count and time.monotonic() < deadline:
        for probe in wait(probes, 1, FIRST_COMPLETED).done:
            actor = probes.pop(probe)
            if probe.result():
                reservations.append(actor)
    for actor in actors:
        if not any(actor is reservation for reservation in reservations):
            ray.kill(actor)
    return reservations


def get_gpu_errors() -> list[str]:
    return [error for status in _statuses.values() for error in status.errors]


def get_gpu_label_selector() -> dict[str, str]:
    """Return a Ray label selector that avoids the nodes without a usable GPU."""
    node_ids = [node_id for node_id, status in _statuses.items() if not status.usable_count]
    return {NODE_ID_LABEL: f"!in({','.join(node_ids)})"} if node_ids else {}


def count_actors_per_gpu(nodes: Sequence[Node]) -> int:
    """Return how many inference actors every usable GPU has the memory and the cores for."""
    limits = [
        min(node.cpus // node.gpus, _statuses[node.id].free_bytes // _ACTOR_MEMORY_BYTES)
        for node in nodes
        if node.gpus
    ]
    return max(1, min([_MAX_ACTORS_PER_GPU, *limits]))
