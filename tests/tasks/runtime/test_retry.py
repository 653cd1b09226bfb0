"""The retry loop that storage, the registry and Ray's start share."""

from unittest.mock import Mock

import pytest

from cwsflow.tasks.runtime import retry
from cwsflow.tasks.runtime.retry import retry_with_backoff


@pytest.fixture
def delays(monkeypatch):
    """The delays that the loop sleeps for. They advance a simulated clock."""
    delays = []
    monkeypatch.setattr(retry, "time", Mock(sleep=delays.append, monotonic=lambda: sum(delays)))
    return delays


def is_connection_error(error):
    return isinstance(error, ConnectionError)


def test_delays_double_up_to_the_maximum(delays):
    call = Mock(side_effect=[*[ConnectionError()] * 7, "result"])
    assert retry_with_backoff(call, is_connection_error) == "result"
    assert delays == [0.5, 1, 2, 4, 8, 10, 10]


@pytest.mark.parametrize(("timeout_seconds", "expected_delays"), [(0, []), (3, [0.5, 1, 1.5])])
def test_the_error_is_raised_at_the_timeout(delays, timeout_seconds, expected_delays):
    with pytest.raises(ConnectionError):
        retry_with_backoff(Mock(side_effect=ConnectionError), is_connection_error, timeout_seconds)
    assert delays == expected_delays


def test_a_permanent_error_is_not_retried(delays):
    with pytest.raises(ValueError):
        retry_with_backoff(Mock(side_effect=ValueError), is_connection_error)
    assert delays == []
