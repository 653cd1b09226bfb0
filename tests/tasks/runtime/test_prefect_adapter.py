"""Prefect's server, database and runner, through the private API that `prefect_adapter` uses."""

import asyncio
import os
import re
import sqlite3
import subprocess
import sys
import uuid
from contextlib import closing
from pathlib import Path

import pytest

from cwsflow.tasks.runtime.prefect_adapter import create_runner
from cwsflow.tasks.runtime.prefect_database import dump_database
from cwsflow.tasks.runtime.scratch import get_process_scratch_directory

PREPARE_DATABASE = """
import sys
from cwsflow.tasks.runtime.prefect_database import prepare_database
prepare_database()
print("alembic.command" in sys.modules)
"""
# Requests arrive in reverse order of definition, which is the worst case for the routes' order.
LIST_ROUTES = """
import asyncio, httpx, sys
if sys.argv[1] == "deferred":
    from cwsflow.tasks.runtime.prefect_adapter import create_server_app as create_app
else:
    from prefect.server.api.server import create_app
app = create_app()
from prefect.server.api.server import API_ROUTERS

def list_routes():
    routes = [route for router in API_ROUTERS for route in router.routes]
    return [(sorted(route.methods), route.path) for route in routes if hasattr(route, "methods")]

async def send_requests(paths):
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://server/api")
    for path in paths:
        await client.request("TRACE", path)

print(len(list_routes()))
asyncio.run(send_requests(reversed(sys.stdin.read().split())))
for methods, path in list_routes():
    print(*methods, path)
"""


def run_python(prefect_home, *arguments, input=""):
    environment = os.environ | {
        "PREFECT_HOME": str(prefect_home),
        "PREFECT_SERVER_UI_ENABLED": "false",
    }
    command = [sys.executable, "-P", *map(str, arguments)]
    return subprocess.check_output(command, env=environment, input=input, text=True).splitlines()


def test_deferred_routes_are_built_on_request_in_prefects_order(tmp_path):
    _, *expected_routes = run_python(tmp_path, "-c", LIST_ROUTES, "eager")
    paths = " ".join(route.split()[-1] for route in expected_routes)
    paths = re.sub(r"{[^}]+}", str(uuid.uuid4()), paths)
    initial_count, *routes = run_python(tmp_path, "-c", LIST_ROUTES, "deferred", input=paths)
    assert len(expected_routes) > 100
    assert initial_count == "1"  # one route is defined on a plain `APIRouter`
    assert routes == expected_routes


@pytest.fixture(scope="module")
def migrated_home(tmp_path_factory):
    """A PREFECT_HOME whose database Prefect's own migrations created, as in earlier releases."""
    home = tmp_path_factory.mktemp("prefect-home")
    run_python(home, "-m", "cwsflow.tasks.runtime.prefect_database", home)
    return home


def list_definitions(prefect_home):
    """Return each statement's lines, sorted because migrations order constraints at random."""
    statements = dump_database(prefect_home / "prefect.db").split(";\n")
    return sorted(sorted(line.rstrip(",") for line in sql.splitlines()) for sql in statements)


def test_a_new_database_equals_one_that_every_migration_created(migrated_home, tmp_path):
    run_python(tmp_path, "-c", PREPARE_DATABASE)
    assert list_definitions(tmp_path) == list_definitions(migrated_home)


def test_an_existing_database_keeps_its_rows_and_is_migrated_once(migrated_home, tmp_path):
    with closing(sqlite3.connect(tmp_path / "prefect.db")) as connection:
        connection.executescript(dump_database(migrated_home / "prefect.db"))
        connection.executescript("INSERT INTO flow (name) VALUES ('nightly')")
    assert run_python(tmp_path, "-c", PREPARE_DATABASE) == ["True"]
    assert run_python(tmp_path, "-c", PREPARE_DATABASE) == ["False"]
    assert "'nightly'" in dump_database(tmp_path / "prefect.db")


def test_a_runner_stores_its_files_in_a_private_directory(prefect):
    async def list_storage_directories():
        async with create_runner("test"):
            return list(Path(get_process_scratch_directory()).glob("runner_storage/*"))

    assert len(asyncio.run(list_storage_directories())) == 1
