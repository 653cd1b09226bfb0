"""The error message that a command prints when a library fails inside a flow."""

import sqlite3

import httpx
import pytest
from prefect.exceptions import PrefectHTTPStatusError
from sqlalchemy.exc import OperationalError

from cwsflow.cli.launching import redirect_output_to_log
from cwsflow.conf.workspace import Workspace
from cwsflow.model.errors import InputError

DISK_FULL_MESSAGE = "database or disk is full"


def make_prefect_error():
    request = httpx.Request("POST", "http://127.0.0.1/api/flow_runs/")
    with pytest.raises(httpx.HTTPStatusError) as raised:
        httpx.Response(507, json={"detail": DISK_FULL_MESSAGE}, request=request).raise_for_status()
    return PrefectHTTPStatusError.from_httpx_error(raised.value)


@pytest.mark.parametrize(
    "error",
    [
        make_prefect_error(),
        OperationalError("INSERT\n1", (), sqlite3.OperationalError(DISK_FULL_MESSAGE)),
    ],
)
def test_error_summary_is_one_line_without_links(tmp_path, error):
    with pytest.raises(InputError) as raised, redirect_output_to_log(Workspace(tmp_path), "flow"):
        raise error
    assert DISK_FULL_MESSAGE in str(raised.value)
    assert "https://" not in str(raised.value) and "\n" not in str(raised.value)
