"""Deadlines and the connection limit, on a server in a thread with short timeouts."""

import asyncio
import logging
import socket
import threading
import time
from contextlib import ExitStack, suppress

import pytest
import uvicorn
from support import wait_until

from cwsflow.serving import protocol
from cwsflow.serving.limits import Limits
from cwsflow.serving.logs import RepetitionFilter

TIMEOUT_SECONDS = 0.3
GET = b"GET / HTTP/1.1\r\nHost: a\r\n\r\n"
POST_HEAD = b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 1000\r\n\r\n"


@pytest.fixture
def release_event():
    return threading.Event()


@pytest.fixture
def server(monkeypatch, release_event):
    """`/slow` answers after `release_event` is set, and `/large` exceeds the socket's buffers."""

    async def app(scope, receive, send):
        while (await receive()).get("more_body"):
            pass
        if scope["path"] == "/slow":
            await asyncio.to_thread(release_event.wait, 30)
        body = b"x" * (1 << 25 if scope["path"] == "/large" else 1)
        headers = [(b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    set_timeouts(monkeypatch, TIMEOUT_SECONDS)
    options = {"lifespan": "off", "log_config": None, "timeout_keep_alive": 2 * TIMEOUT_SECONDS}
    server = uvicorn.Server(uvicorn.Config(app, port=0, http=protocol.DeadlineProtocol, **options))
    (thread := threading.Thread(target=server.run)).start()
    wait_until(lambda: server.started)
    yield server
    server.should_exit = True
    release_event.set()
    thread.join()


def set_timeouts(monkeypatch, seconds):
    monkeypatch.setattr(protocol, "HEADER_TIMEOUT_SECONDS", seconds)
    monkeypatch.setattr(protocol, "BODY_TIMEOUT_SECONDS", seconds)


def connect(server, data=b""):
    connection = socket.create_connection(server.servers[0].sockets[0].getsockname(), 10)
    connection.sendall(data)
    return connection


def read_statuses(connection):
    """Return the status of each response, after the server has closed `connection`."""
    data = b""
    with suppress(ConnectionResetError):
        while chunk := connection.recv(1 << 16):
            data += chunk
    return [int(response[:3]) for response in data.split(b"HTTP/1.1 ")[1:]]


def test_a_stalled_connection_is_closed_in_every_phase(server):
    expected_statuses = {
        b"": [],
        b"\r\n": [],
        GET[:-2]: [408],
        POST_HEAD + b"{": [408],
        GET: [200],
        GET + b"GE": [200, 408],
    }
    with ExitStack() as stack:
        connections = {
            data: stack.enter_context(connect(server, data)) for data in expected_statuses
        }
        statuses = {data: read_statuses(connection) for data, connection in connections.items()}
    assert statuses == expected_statuses


@pytest.mark.parametrize("head", [b"GET / HTTP/1.1\r\nHost: ", POST_HEAD], ids=["head", "body"])
def test_sending_one_byte_at_a_time_does_not_extend_the_deadline(server, head):
    with connect(server, head) as connection, pytest.raises(ConnectionError):
        for _ in range(500):
            connection.sendall(b"a")
            time.sleep(0.02)


def test_a_client_that_never_reads_is_closed(server):
    with connect(server, GET.replace(b"/ ", b"/large ") * 2) as connection:
        assert connection.recv(12) == b"HTTP/1.1 200"
        wait_until(lambda: not server.server_state.connections, 10)


def test_an_oversized_head_is_refused(server, monkeypatch):
    set_timeouts(monkeypatch, 60)
    with connect(server, GET[:-2] + b"A: ") as connection:
        with suppress(ConnectionError):
            connection.sendall(b"a" * (1 << 20))
        assert read_statuses(connection) == [431]


def test_no_deadline_applies_while_the_server_works(server, release_event):
    with connect(server, GET.replace(b"/ ", b"/slow ")) as connection:
        with connect(server, GET) as idle_connection:
            assert read_statuses(idle_connection) == [200]
        release_event.set()
        assert read_statuses(connection) == [200]


def test_at_the_limit_the_longest_idle_connection_is_replaced(server, release_event, monkeypatch):
    set_timeouts(monkeypatch, 60)
    monkeypatch.setattr(protocol, "compute_limits", lambda: Limits(1, 3, 1))
    with ExitStack() as stack:
        busy_connection = stack.enter_context(connect(server, GET.replace(b"/ ", b"/slow ")))
        wait_until(lambda: server.server_state.tasks)
        oldest_connection, newer_connection, last_connection = (
            stack.enter_context(connect(server, data)) for data in (b"", b"", GET)
        )
        assert read_statuses(oldest_connection) == []
        newer_connection.sendall(GET)
        release_event.set()
        for connection in (busy_connection, newer_connection, last_connection):
            assert connection.recv(12) == b"HTTP/1.1 200"


def test_a_repeated_warning_is_logged_once():
    repetition_filter = RepetitionFilter()
    records = [(logging.WARNING, "a"), (logging.WARNING, "a"), (logging.ERROR, "b")]
    records += [(logging.INFO, "c")] * 2
    assert [
        repetition_filter.filter(logging.makeLogRecord({"levelno": level, "msg": message}))
        for level, message in records
    ] == [True, False, True, True, True]
