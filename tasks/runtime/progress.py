"""Progress and notices from stages to listeners, such as the terminal and the Prefect UI."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

ProgressListener = Callable[[str, float], None]
_listeners: list[ProgressListener] = []
_notice_listeners: list[Callable[[str], object]] = []


def report_progress(stage: str, fraction: float) -> None:
    """Notify every listener that `fraction` (0 to 1) of `stage` is complete."""
    for listener in _listeners:
        listener(stage, min(fraction, 1.0))


def report_notice(message: str) -> None:
    """Send every listener a sentence that belongs in the run's result."""
    for listener in _notice_listeners:
        listener(message)


def subscribe_to_progress(listener: ProgressListener) -> AbstractContextManager[None]:
    return _subscribe(_listeners, listener)


def subscribe_to_notices(listener: Callable[[str], object]) -> AbstractContextManager[None]:
    return _subscribe(_notice_listeners, listener)


@contextmanager
def _subscribe[Listener](listeners: list[Listener], listener: Listener) -> Iterator[None]:
    listeners.append(listener)
    try:
        yield
    finally:
        listeners.remove(listener)
