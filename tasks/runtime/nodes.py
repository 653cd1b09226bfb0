"""The cluster's worker nodes: what they have, and which of their GPUs torch can use."""

import logging
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .scheduling import side_by_side

NODE_ID_LABEL = "ray.io/node-id"
_cuda_faults: dict[str, str] = {}  # by node id, and empty where torch can use the GPUs


class Node(NamedTuple):
    cpus: int
    gpus: int = 0
    id: str = ""
    host: str = ""


def worker_nodes(with_gpus: bool = False) -> list[Node]:
    """The live nodes that have cores. `with_gpus` also counts the GPUs that torch can use."""
    import ray

    nodes = [
        Node(
            int(cpus),
            int(node["Resources"].get("GPU", 0)) if with_gpus else 0,
            node["NodeID"],
            node["NodeManagerHostname"],
        )
        for node in ray.nodes()
        if node["Alive"] and (cpus := node["Resources"].get("CPU"))
    ]
    # Ray counts every NVIDIA card, whatever torch was built for.
    untried = [node for node in nodes if node.gpus and node.id not in _cuda_faults]
    # With max_calls=1 the process ends, which frees the memory that CUDA took.
    for node, fault in zip(untried, ask_each(untried, cuda_fault, max_calls=1), strict=True):
        _cuda_faults[node.id] = fault
        if fault:
            logging.getLogger(__name__).warning("The GPUs of %s stay unused: %s", node.host, fault)
    return [node._replace(gpus=0) if _cuda_faults.get(node.id) else node for node in nodes]


def gpu_node_labels() -> dict[str, str]:
    """A Ray label selector that avoids the nodes whose GPUs torch cannot use."""
    faulty = [node for node, fault in _cuda_faults.items() if fault]
    return {NODE_ID_LABEL: f"!in({','.join(faulty)})"} if faulty else {}


def ask_each[Answer](
    nodes: Sequence[Node], question: Callable[[], Answer], **options: Any
) -> list[Answer]:
    """Each node's answer, even while its cores are busy. Another answers for one that is lost."""
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    places = [NodeAffinitySchedulingStrategy(node.id, soft=True) for node in nodes]
    return side_by_side(
        [(question, {"num_cpus": 0, "scheduling_strategy": place, **options}) for place in places]
    )


def cuda_fault() -> str:
    """Why torch cannot run a kernel on this machine's GPU. Empty if it can."""
    import torch

    try:
        torch.ones(1, device="cuda").item()
    except (AssertionError, RuntimeError) as error:
        return str(error).strip().partition("\n")[0]
    return ""
