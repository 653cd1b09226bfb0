"""The server's logger, and a rate limit on the warnings that clients can cause."""

import logging
import math
import time

from ..model.errors import InputError

_REPEAT_INTERVAL_SECONDS = 60
_MAX_TRACKED_MESSAGES = 100

logger = logging.getLogger("uvicorn.cwsflow")  # it uses uvicorn's handler


def describe_error(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else repr(error)


class RepetitionFilter(logging.Filter):
    """Passes a warning or an error at most once in _REPEAT_INTERVAL_SECONDS."""

    def __init__(self) -> None:
        super().__init__()
        self._interval_start = -math.inf
        self._messages: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        if (now := time.monotonic()) - self._interval_start > _REPEAT_INTERVAL_SECONDS:
            self._interval_start, self._messages = now, set()
        message = record.getMessage().partition("\n")[0]
        if message in self._messages or len(self._messages) >= _MAX_TRACKED_MESSAGES:
            return False
        self._messages.add(message)
        return True


def limit_repeated_warnings() -> None:
    for name in ("uvicorn.error", "asyncio"):
        logging.getLogger(name).addFilter(RepetitionFilter())
