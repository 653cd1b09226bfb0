"""Writing checkpoints and progress in the background, so that storage never delays a step."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self

import torch
from torch import Tensor


class BackgroundWriter[Value]:
    """Calls `write` in a thread. A value that is still waiting is replaced by the next one.

    Leaving the context waits for the last value. An error of `write` is raised by a later `submit`
    or on exit.
    """

    def __init__(self, write: Callable[[Value], None]) -> None:
        self._write, self._executor = write, ThreadPoolExecutor(1)
        self._futures: list[Future[None]] = []

    def submit(self, value: Value) -> None:
        futures, self._futures = self._futures, []
        for future in futures:
            if future.done():
                future.result()
            elif not future.cancel():
                self._futures.append(future)
        # The executor's queue keeps a cancelled call's arguments, so they are passed in a list
        # that cancelling empties.
        holder = [value]
        future = self._executor.submit(lambda: self._write(holder[0]))
        future.add_done_callback(lambda _: holder.clear())
        self._futures.append(future)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._executor.shutdown()
        if error_type is None:
            for future in self._futures:
                future.result()


class Snapshot:
    """Tensors that are no longer modified, to be moved to the host by another thread."""

    def __init__(self, state: dict[str, Any], device: torch.device) -> None:
        self._state, self._device = state, device
        if device.type == "cuda":
            self._ready = torch.cuda.current_stream(device).record_event()

    def to_host(self) -> dict[str, Any]:
        if self._device.type != "cuda":
            return self._state
        # On the training's stream, these copies would delay its kernels.
        stream = torch.cuda.Stream(self._device, priority=-1)
        stream.wait_event(self._ready)
        with torch.cuda.stream(stream):
            return map_tensors(_copy_to_host, self._state)


def _copy_to_host(tensor: Tensor) -> Tensor:
    copy = torch.empty_like(tensor, device="cpu", pin_memory=True)
    return copy.copy_(tensor)


def map_tensors(function: Callable[[Tensor], Tensor], value: Any) -> Any:
    """Return a copy of nested dicts and lists, with `function` applied to every tensor."""
    if isinstance(value, dict):
        return {key: map_tensors(function, item) for key, item in value.items()}
    if isinstance(value, list):
        return [map_tensors(function, item) for item in value]
    return function(value) if isinstance(value, Tensor) else value
