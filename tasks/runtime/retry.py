"""The retry loop for transient failures, such as the restart of a remote server."""

import logging
import time
from collections.abc import Callable

_DEFAULT_TIMEOUT_SECONDS = 300
_INITIAL_DELAY_SECONDS = 0.5
_MAX_DELAY_SECONDS = 10


def retry_with_backoff[Result](
    call: Callable[[], Result],
    is_retryable: Callable[[Exception], bool],
    timeout_seconds: float = _DEFAULT_TIMEOUT_SECONDS,
) -> Result:
    """Return `call()`, retrying with exponential backoff while `is_retryable(error)` is true.

    The first error after `timeout_seconds` is raised, so 0 means a single attempt.
    """
    deadline, delay = time.monotonic() + timeout_seconds, _INITIAL_DELAY_SECONDS
    while True:
        try:
            return call()
        except Exception as error:
            remaining_seconds = deadline - time.monotonic()
            if remaining_seconds <= 0 or not is_retryable(error):
                raise
            logging.getLogger(__name__).warning(
                "Waiting for a server for up to %.0f more seconds: %s", remaining_seconds, error
            )
        time.sleep(min(delay, remaining_seconds))
        delay = min(2 * delay, _MAX_DELAY_SECONDS)
