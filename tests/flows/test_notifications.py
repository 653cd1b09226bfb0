"""Which ends of a nightly run are notified. `test_nightly.py` covers a run that trains."""

import pytest
from prefect import get_client
from prefect.states import Running
from webhook_server import SECRET, run_webhook_server

from cwsflow.cli import training
from cwsflow.flows import nightly as nightly_module
from cwsflow.flows.nightly import nightly
from cwsflow.flows.orphaned_runs import close_orphaned_runs
from cwsflow.flows.retrain import retrain
from cwsflow.model.errors import InputError


@pytest.fixture
def server(workspace):
    with run_webhook_server() as webhook_server:
        settings = f"nightly: {{settle_seconds: 0, notify: ['{webhook_server.url}']}}\n"
        (workspace.root / "config.yaml").write_text(settings)
        yield webhook_server


def pop_notification(server):
    (notification,) = server.notifications
    server.notifications.clear()
    return notification["type"], notification["title"], notification["message"]


def test_only_a_run_that_needs_attention_is_notified(workspace, server, caplog):
    assert nightly(return_state=True).name == "NothingNew" and not server.notifications

    (workspace.root / "inbox" / "stray.txt").write_text("他")
    server.status_code = 500
    assert nightly(return_state=True).name == "FilesSetAside"
    level, title, message = pop_notification(server)
    assert (level, title) == ("warning", "cwsflow: files in the inbox need attention")
    assert "stray.txt" in message and f"Workspace: {workspace.root} on " in message
    assert "The notification was not sent: entry 1" in caplog.text and SECRET not in caplog.text


def test_each_failure_is_notified_once(workspace, server, monkeypatch):
    assert nightly(preset="huge", return_state=True).is_failed()
    assert "Validation of flow parameters failed" in pop_notification(server)[2]

    def interrupt(*_):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(nightly_module, "open_flow_run", interrupt)
        nightly()
    assert pop_notification(server)[:2] == ("failure", "cwsflow: the nightly run crashed")

    with (workspace.root / "config.yaml").open("a") as file:
        file.write("sede: 1\n")
    assert nightly(return_state=True).is_failed()
    assert "unknown setting sede" in pop_notification(server)[2]
    with pytest.raises(InputError):
        training.nightly()
    level, title, message = pop_notification(server)
    assert (level, title) == ("failure", "cwsflow: the nightly run failed") and "sede" in message


def test_a_killed_nightly_run_is_notified_when_it_is_closed(workspace, server):
    (lock_directory := workspace.root / "locks" / "runs").mkdir()
    with get_client(sync_client=True) as client:
        for flow in (retrain, nightly):
            (lock_directory / f"{client.create_flow_run(flow, state=Running()).id}.lock").touch()
    close_orphaned_runs(workspace)
    close_orphaned_runs(workspace)
    assert "The run's process was killed" in pop_notification(server)[2]


def test_the_command_refuses_an_invalid_url_before_it_starts(workspace, server):
    settings = f"nightly: {{notify: ['{server.url}', 'dingding://{SECRET}']}}"
    (workspace.root / "config.yaml").write_text(settings)
    with pytest.raises(InputError, match=r"entry 2 of nightly\.notify"):
        training.nightly()
    assert SECRET not in pop_notification(server)[2]
    assert not list((workspace.root / "logs").iterdir())
