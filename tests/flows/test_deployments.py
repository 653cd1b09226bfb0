"""What a restart of `cwsflow up` does to its deployments."""

import json
import time

import pytest
import tzlocal
from prefect import get_client

from cwsflow.conf.settings import NightlySettings
from cwsflow.conf.workspace import Workspace
from cwsflow.flows import deployments
from cwsflow.flows.deployments import (
    create_deployments,
    create_nightly_schedule,
    describe_nightly_schedule,
)


@pytest.fixture
def set_machine_timezone():
    with pytest.MonkeyPatch.context() as patch:

        def set_timezone(name):
            patch.setenv("TZ", name)
            time.tzset()
            patch.setattr(tzlocal.unix, "_cache_tz_name", None)

        yield set_timezone
    time.tzset()


@pytest.fixture
def api(prefect, monkeypatch):
    """A client of a server on which `create_deployments` deploys only `nightly`."""
    monkeypatch.setattr(deployments, "_EXCLUSIVE_FLOWS", [deployments.nightly])
    monkeypatch.setattr(deployments, "_CONCURRENT_FLOWS", [])
    with get_client(sync_client=True) as client:
        yield client
        client.request("DELETE", f"/deployments/{read_nightly(client)['id']}")


def read_nightly(api):
    return api.request("GET", "/deployments/name/nightly/nightly").json()


@pytest.mark.parametrize(
    ("machine_timezone", "setting", "expected"),
    [
        ("Asia/Shanghai", None, "Asia/Shanghai"),
        ("CST-8", None, "Etc/GMT-8"),
        ("Asia/Shanghai", "UTC", "UTC"),
    ],
)
def test_the_schedule_uses_the_machine_timezone_by_default(
    set_machine_timezone, machine_timezone, setting, expected
):
    set_machine_timezone(machine_timezone)
    assert create_nightly_schedule(NightlySettings(timezone=setting)).timezone == expected


def test_a_restart_keeps_every_field_that_was_edited(api, tmp_path):
    create_deployments(Workspace(tmp_path), "smoke", ["seed=1"], NightlySettings())
    edits = {
        "description": "Ask the search team before you change this.",
        "tags": ["search"],
        "version": "7",
        "paused": True,
        "concurrency_limit": 2,
        "concurrency_options": {"collision_strategy": "CANCEL_NEW", "grace_period_seconds": 90},
        "job_variables": {"env": {"HF_HUB_OFFLINE": "1"}},
        "enforce_parameter_schema": False,
        "parameters": {"preset": "quick", "models": ["fast"], "overrides": ["seed=2"]},
        "schedules": [{"slug": "hourly", "schedule": {"interval": 3600}, "active": False}],
    }
    api.request("PATCH", f"/deployments/{read_nightly(api)['id']}", json=edits)
    expected = read_nightly(api)
    assert expected["job_variables"] == edits["job_variables"]
    expected["parameters"]["overrides"] = ["seed=3"]
    create_deployments(Workspace(tmp_path), "smoke", ["seed=3"], NightlySettings())
    actual = read_nightly(api)
    assert actual | {"updated": None} == expected | {"updated": None}


def test_the_machine_timezone_changes_only_an_unedited_schedule(
    api, set_machine_timezone, tmp_path
):
    def restart(machine_timezone, **settings):
        set_machine_timezone(machine_timezone)
        create_deployments(Workspace(tmp_path), "smoke", [], NightlySettings(**settings))
        return describe_nightly_schedule()

    assert restart("UTC") == "0 2 * * * (UTC)"
    previous_release_state = {"preset": "smoke", "overrides": [], "schedule": "0 2 * * * (UTC)"}
    (tmp_path / "deployments.json").write_text(json.dumps(previous_release_state))
    assert restart("Asia/Shanghai") == "0 2 * * * (Asia/Shanghai)"
    nightly = read_nightly(api)
    schedule_url = f"/deployments/{nightly['id']}/schedules/{nightly['schedules'][0]['id']}"
    api.request("PATCH", schedule_url, json={"schedule": {"cron": "0 5 * * *", "timezone": "UTC"}})
    assert restart("Asia/Tokyo") == "0 5 * * * (UTC)"
    assert restart("Asia/Tokyo", timezone="Asia/Taipei") == "0 2 * * * (Asia/Taipei)"
