"""Every use of Ray's private API. `tests/tasks/runtime/test_ray_adapter.py` fails if it changes.

`ray.init` has no options to leave out the processes that a private, single-node Ray does not need.
Each of them is a Python interpreter that imports Ray, and the node's start waits for two of them.
"""

import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from typing import Any
from unittest.mock import patch

# Ray appends "/session_DATE_TIME_PID/sockets/plasma_store", and a socket's path has 103 bytes at
# most on macOS and 107 on Linux.
MAX_TEMP_DIRECTORY_BYTES = 103 - len(
    "/session_2000-01-01_00-00-00_000000_4194304/sockets/plasma_store"
)

_AGENT_OPTION = "--dashboard_agent_command="
# The raylet requires an agent process, and exits if that process does.
_IDLE_AGENT_COMMAND = '/bin/sh -c "exec sleep 2147483647"'
_DISABLED_PORT = -1


def start_local_node(temp_directory: str, system_config: Mapping[str, Any], **options: Any) -> None:
    """Start a single-node Ray and connect to it. `options` are public arguments of `ray.init`."""
    import ray

    with _omit_optional_processes():
        ray.init(
            address="local",
            include_dashboard=False,
            _temp_dir=temp_directory,
            _system_config=dict(system_config),
            **options,
        )


def create_private_trainer(*arguments: Any, **options: Any) -> Any:
    """Return the base class of `TorchTrainer`, for a Ray that has no dashboard and no autoscaler.

    It also omits the actor that manages Ray Data datasets, because workers read Parquet directly.
    """
    from ray.train.v2._internal.callbacks.datasets import DatasetsCallback
    from ray.train.v2._internal.callbacks.placement_group_callback import (
        PlacementGroupCleanerCallback,
    )
    from ray.train.v2._internal.execution.scaling_policy.fixed import FixedScalingPolicy
    from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

    class PolicyWithoutAutoscaler(FixedScalingPolicy):
        """A resource request starts an actor, and fails if that takes over 5 seconds."""

        def after_controller_start(self, train_run_context: Any) -> None:
            pass

        def _maybe_send_resource_request(self) -> None:
            pass

    class Trainer(DataParallelTrainer):
        def _create_default_callbacks(self) -> list[Any]:
            omitted_types = DatasetsCallback, PlacementGroupCleanerCallback
            callbacks = super()._create_default_callbacks()
            return [callback for callback in callbacks if not isinstance(callback, omitted_types)]

        def _initialize_and_run_controller(self, *, scaling_policy: Any, **options: Any) -> Any:
            policy = PolicyWithoutAutoscaler(scaling_policy.scaling_config)
            return super()._initialize_and_run_controller(scaling_policy=policy, **options)

    return Trainer(*arguments, **options)


@contextmanager
def _omit_optional_processes() -> Iterator[None]:
    """Start nodes without the dashboard, its agent and the autoscaler."""
    from ray._private import services
    from ray._private.node import Node

    _raylet: Any = import_module("ray._raylet")  # its type stub lacks the names below
    start_raylet, start_process = Node.start_raylet, services.start_ray_process

    def start_raylet_without_waiting(node: Any, *arguments: Any, **options: Any) -> None:
        # The raylet aborts unless its agents report their ports within 15 seconds, which a busy
        # machine does not achieve. It does not wait for a port that is already known.
        for port_name in (
            _raylet.METRICS_AGENT_PORT_NAME,
            _raylet.METRICS_EXPORT_PORT_NAME,
            _raylet.DASHBOARD_AGENT_LISTEN_PORT_NAME,
        ):
            _raylet.persist_port(
                node.get_session_dir_path(), node.node_id, port_name, _DISABLED_PORT
            )
        node._ray_params.runtime_env_agent_port = _reserve_port(node.node_ip_address)
        start_raylet(node, *arguments, **options)

    def start_process_with_idle_agent(command: list[str], *arguments: Any, **options: Any) -> Any:
        idle_agent = _AGENT_OPTION + _IDLE_AGENT_COMMAND
        command = [idle_agent if part.startswith(_AGENT_OPTION) else part for part in command]
        return start_process(command, *arguments, **options)

    with (
        # Even with include_dashboard=False and usage statistics disabled, this process starts
        # and queries three cloud metadata addresses.
        patch.object(services, "start_api_server", lambda *_, **__: (None, None)),
        patch.object(services, "start_ray_process", start_process_with_idle_agent),
        patch.object(Node, "start_monitor", lambda _: None),
        patch.object(Node, "start_raylet", start_raylet_without_waiting),
    ):
        yield


def _reserve_port(host: str) -> int:
    """Return a port that for a minute only a server with SO_REUSEADDR can take.

    The closed connection keeps the port in TIME_WAIT, so the kernel assigns it to no other socket.
    """
    with socket.create_server((host, 0)) as server:
        address = server.getsockname()
        with socket.create_connection(address):
            server.accept()[0].close()
        return address[1]
