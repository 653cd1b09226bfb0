"""Retries and socket paths when a private Ray starts."""

import os

import pytest

from cwsflow.model.errors import InputError
from cwsflow.tasks.runtime import connection, retry


def test_a_start_that_keeps_failing_is_reported_with_its_cause(monkeypatch):
    attempts = []

    def fail(parent_directory):
        attempts.append(parent_directory)
        raise RuntimeError("no shared memory")

    monkeypatch.setattr(retry, "_INITIAL_DELAY_SECONDS", 0)
    monkeypatch.setattr(connection, "_start_node", fail)
    expected_error = pytest.raises(InputError, match=r"cannot start Ray.*no shared memory")
    with expected_error, connection.open_ray_session(""):
        pass
    assert len(attempts) == 5


@pytest.mark.parametrize("byte_count", range(20, 120, 3))
def test_socket_paths_fit_for_a_tmpdir_of_any_length(monkeypatch, byte_count):
    monkeypatch.setattr("tempfile.tempdir", "/" + "t" * (byte_count - 1))
    monkeypatch.setattr(os, "access", lambda *_: True)
    session = "cwsflow-12345678/r/session_2026-12-31_23-59-59_999999_4194304"
    assert len(f"{connection._find_socket_directory()}/{session}/sockets/plasma_store") <= 103
