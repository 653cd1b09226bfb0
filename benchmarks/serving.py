"""Requests per second of `cwsflow serve`, compared with the same server running rjieba.

    python benchmarks/serving.py --model fast --text RAW...

Requires the extra `peers`. Each server has one worker, and this process generates the load over
loopback. A request contains either 100 posts of 35 characters or one such post.
"""

import argparse
import json
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import psutil
import rjieba
from common import measure_best_times, read_text
from pydantic_core import to_json

from cwsflow.serving.app import create_app
from cwsflow.serving.schemas import SegmentRequest
from cwsflow.serving.server import run_uvicorn
from cwsflow.serving.settings import MAX_BYTES

POST_LENGTH = 35
REQUEST_COUNT = 400
CONNECTION_COUNT = 4
ROUND_COUNT = 5
CASES = {
    "100 posts": (100, {}),
    "100 posts, offsets": (100, {"offsets": True}),
    "100 posts, search": (100, {"search": True}),
    "1 post": (1, {}),
}


class Server(NamedTuple):
    port: int
    process: psutil.Process

    def get_cpu_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])


def encode_rjieba_fields(_: object, request: SegmentRequest) -> bytes:
    """Return rjieba's words as JSON fields, encoded by pydantic-core's writer in Rust."""
    if not request.offsets:
        segment = rjieba.cut_for_search if request.search else rjieba.cut
        return b'"words":' + to_json([segment(text) for text in request.texts])
    mode = "search" if request.search else "default"
    tokens = [rjieba.tokenize(text, mode) for text in request.texts]
    words = [[token[0] for token in text_tokens] for text_tokens in tokens]
    offsets = [[token[1:] for token in text_tokens] for text_tokens in tokens]
    return b'"words":%b,"offsets":%b' % (to_json(words), to_json(offsets))


def create_rjieba_app() -> Any:
    segmenter = SimpleNamespace(version="rjieba", model=SimpleNamespace(uses_all_cores=False))
    champion: Any = SimpleNamespace(segmenter=segmenter, is_stale=False)
    return create_app(champion, MAX_BYTES, "", Path(), encode_rjieba_fields)


@contextmanager
def run_server(*command: str) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([sys.executable, *command, "--port", str(port)]) as process:
        try:
            while process.poll() is None:
                with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield Server(port, psutil.Process(process.pid))
        finally:
            process.terminate()


def post_requests(port: int, bodies: list[bytes]) -> None:
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        for body in bodies:
            connection.request("POST", "/segment", body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            response_body = response.read()
            assert response.status == 200, response_body


def generate_load(port: int, bodies: list[bytes]) -> None:
    with ThreadPoolExecutor(CONNECTION_COUNT) as pool:
        bodies_by_connection = [
            bodies[first::CONNECTION_COUNT] for first in range(CONNECTION_COUNT)
        ]
        list(pool.map(partial(post_requests, port), bodies_by_connection))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="fast")
    parser.add_argument("--text", nargs="+", type=Path, default=[])
    parser.add_argument("--port", type=int, help="run the rjieba server on this port")
    arguments = parser.parse_args()
    if arguments.port:
        run_uvicorn("__main__:create_rjieba_app", "127.0.0.1", arguments.port, 1)
        return
    text = "".join(read_text(arguments.text).split())
    if not text:
        parser.error("--text is required and must not be empty")
    text *= -(-REQUEST_COUNT * 100 * POST_LENGTH // len(text))
    posts = [text[start : start + POST_LENGTH] for start in range(0, len(text), POST_LENGTH)]
    with (
        run_server("-m", "cwsflow", "serve", "--model", arguments.model) as cwsflow_server,
        run_server(__file__) as rjieba_server,
    ):
        for name, (post_count, options) in CASES.items():
            batches = [
                posts[index * post_count : (index + 1) * post_count]
                for index in range(REQUEST_COUNT)
            ]
            bodies = [
                json.dumps({"texts": batch, **options}, ensure_ascii=False).encode()
                for batch in batches
            ]
            servers = cwsflow_server, rjieba_server
            initial_cpu_seconds = [server.get_cpu_seconds() for server in servers]
            jobs = (partial(generate_load, server.port, bodies) for server in servers)
            times = measure_best_times(ROUND_COUNT, *jobs)
            cpu_seconds = [
                server.get_cpu_seconds() - initial_seconds
                for server, initial_seconds in zip(servers, initial_cpu_seconds, strict=True)
            ]
            rates = " against ".join(f"{REQUEST_COUNT / seconds:6,.0f}" for seconds in times)
            costs = " against ".join(
                f"{1000 * seconds / REQUEST_COUNT / ROUND_COUNT:.2f}" for seconds in cpu_seconds
            )
            print(f"{name:<20}{rates} requests/s: {times[1] / times[0]:5.2f}x", end="; ")
            print(
                f"{costs} ms of the server's CPU: {cpu_seconds[1] / cpu_seconds[0]:.2f}x",
                flush=True,
            )


if __name__ == "__main__":
    main()
