"""Passing state to `multiprocessing` workers that are not forked.

A worker started by forkserver or spawn imports every module again, so it would lose the model and
the words that the parent chose at run time.
"""

import copy
import multiprocessing
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.reduction import ForkingPickler
from typing import Any

from ..model.segmenter.segmenter import Segmenter


class SegmenterTemplate:
    """A segmenter that is only ever copied. A worker deserializes it on first use."""

    def __init__(self, segmenter: Segmenter | bytes) -> None:
        self._segmenter = segmenter

    def create_segmenter(self) -> Segmenter:
        if isinstance(segmenter := self._segmenter, bytes):
            self._segmenter = segmenter = pickle.loads(segmenter)
        return copy.copy(segmenter)

    def __reduce__(self) -> tuple[Any, ...]:
        if isinstance(self._segmenter, bytes):
            return SegmenterTemplate, (self._segmenter,)
        # ForkingPickler writes the model to a file once, however many workers start.
        return SegmenterTemplate, (bytes(ForkingPickler.dumps(self._segmenter)),)


@dataclass(frozen=True)
class _StateTransfer:
    get_state: Callable[[], Any]
    set_state: Callable[[Any], None]

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_state, (self.get_state, self.set_state, self.get_state())


def _restore_state(
    get_state: Callable[[], Any], set_state: Callable[[Any], None], state: Any
) -> _StateTransfer:
    set_state(state)
    return _StateTransfer(get_state, set_state)  # for the worker's own child processes


def register_worker_state[State](
    name: str, get_state: Callable[[], State], set_state: Callable[[State], None]
) -> None:
    """Call `get_state` whenever a worker starts, and pass its result to `set_state` in the worker.

    Both must be module-level functions. `set_state` runs after the worker has imported `__main__`.
    """
    # multiprocessing has no public hook for this. It copies the private `_config` into each new
    # Process, and pickles it at `start()`, which is how workers receive the authentication key.
    config = multiprocessing.current_process()._config  # type: ignore[attr-defined]
    config[name] = _StateTransfer(get_state, set_state)
