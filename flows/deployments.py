"""The deployments that `cwsflow up` serves, merged with the changes that were made in the UI.

The most recent change takes precedence: `cwsflow up` overwrites only the values that differ from
those of its previous start.
"""

import json
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import tzlocal
from prefect import Flow, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate, DeploymentUpdate
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.types.entrypoint import EntrypointType

from ..conf.names import Preset
from ..conf.settings import NightlySettings
from ..conf.workspace import Workspace
from ..model.errors import InputError
from ..model.files.access import path_exists
from ..model.files.atomic_writes import write_file_atomically
from ..model.files.nesting import read_json_file
from ..tasks.runtime.prefect_adapter import create_runner
from .experiment import experiment
from .nightly import nightly
from .parse_corpus import parse_corpus
from .retrain import retrain
from .segment_corpus import segment_corpus
from .train_parser import train_parser

# Each group has its own runner, so runs that wait for the run lock cannot block the other group.
_EXCLUSIVE_FLOWS: list[Any] = [retrain, nightly, train_parser, experiment]
_CONCURRENT_FLOWS: list[Any] = [segment_corpus, parse_corpus]


class _SavedDeployment(RunnerDeployment):
    """A deployment that a runner serves as it is. Applying one would overwrite all its fields."""

    saved_id: UUID

    async def aapply(self, *_: Any, **__: Any) -> UUID:
        return self.saved_id


def create_nightly_schedule(settings: NightlySettings) -> CronSchedule:
    try:
        timezone = settings.timezone or _get_machine_timezone()
        ZoneInfo(timezone)
        return CronSchedule(cron=settings.cron, timezone=timezone)
    except (ValueError, KeyError) as error:
        raise InputError(f"nightly.cron or nightly.timezone is invalid: {error}") from error


def _get_machine_timezone() -> str:
    """Return the IANA name of the time zone that this machine's clock shows."""
    name, now = tzlocal.get_localzone_name() or "UTC", datetime.now(UTC).astimezone()
    if now.astimezone(ZoneInfo(name)).utcoffset() == (offset := now.utcoffset() or timedelta()):
        return name
    # TZ=CST-8, or an /etc/localtime that is mounted into a container, has an offset but no name.
    return f"Etc/GMT{-offset / timedelta(hours=1):+g}"


def create_deployments(
    workspace: Workspace, preset: Preset, overrides: list[str], settings: NightlySettings
) -> list[Runner]:
    """Create or update every deployment, and return the runners that serve them."""
    state_path, schedule = workspace.root / "deployments.json", create_nightly_schedule(settings)
    previous_state = read_json_file(state_path) if path_exists(state_path) else {}
    state: dict[str, Any] = {
        "preset": preset,
        "overrides": overrides,
        # The first of these is independent of the machine's time zone.
        "schedule": f"{settings.cron} ({settings.timezone or 'UTC'})",
        "applied_schedule": _describe_schedule(schedule),
        "descriptions": {
            flow.name: flow.description for flow in _EXCLUSIVE_FLOWS + _CONCURRENT_FLOWS
        },
    }
    runners = []
    with get_client(sync_client=True) as client:
        for flows in (_EXCLUSIVE_FLOWS, _CONCURRENT_FLOWS):
            # Pausing at shutdown would leave the nightly schedule disabled after every restart.
            runner = create_runner("cwsflow", query_seconds=2, pause_on_shutdown=False)
            for flow in flows:
                # A study file specifies its own preset.
                parameters = {"overrides": overrides} | ({} if flow is experiment else state)
                deployment = flow.to_deployment(
                    flow.name,
                    parameters=_select_form_fields(flow, parameters),
                    schedules=[schedule] if flow is nightly else [],
                    entrypoint_type=EntrypointType.MODULE_PATH,
                )
                try:
                    saved = client.read_deployment_by_name(f"{flow.name}/{flow.name}")
                except ObjectNotFound:
                    runner.add_deployment(deployment)
                    continue
                _update_deployment(client, flow, deployment, saved, previous_state)
                if flow is nightly:
                    _update_schedule(client, saved, schedule, previous_state, state["schedule"])
                runner.add_deployment(_SavedDeployment(name=flow.name, saved_id=saved.id))
            runners.append(runner)
    with write_file_atomically(state_path) as file:
        file.write(json.dumps(state).encode())
    return runners


def _select_form_fields(flow: Flow[..., Any], values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in flow.parameters.properties}


def _update_deployment(
    client: SyncPrefectClient,
    flow: Flow[..., Any],
    deployment: RunnerDeployment,
    saved: DeploymentResponse,
    previous_state: dict[str, Any],
) -> None:
    """Write the fields that depend on the code or on the command line, and no other field."""
    changed_parameters = {
        name: value
        for name, value in deployment.parameters.items()
        if previous_state.get(name) != value
    }
    parameters = deployment.parameters | saved.parameters | changed_parameters
    is_default_description = saved.description == previous_state.get("descriptions", {}).get(
        flow.name
    )
    update = DeploymentUpdate(
        entrypoint=deployment.entrypoint,
        parameter_openapi_schema=flow.parameters.model_dump(exclude_unset=True),
        parameters=_select_form_fields(flow, parameters),
        description=flow.description if is_default_description else saved.description,
    )
    client.update_deployment(saved.id, update)


def _update_schedule(
    client: SyncPrefectClient,
    saved: DeploymentResponse,
    schedule: CronSchedule,
    previous_state: dict[str, Any],
    configured_schedule: str,
) -> None:
    """Apply changed settings. The machine's time zone changes only a schedule that is unedited."""
    if previous_state.get("schedule") == configured_schedule:
        applied_schedule = previous_state.get("applied_schedule", configured_schedule)
        entries = [
            entry
            for entry in saved.schedules
            if _describe_schedule(schedule)
            != _describe_schedule(entry.schedule)
            == applied_schedule
        ]
    elif saved.schedules:
        # The settings specify one schedule, which is active if any of the saved ones was.
        entries = [max(saved.schedules, key=lambda entry: entry.active)]
        for entry in saved.schedules:
            if entry is not entries[0]:
                client.delete_deployment_schedule(saved.id, entry.id)
    else:
        client.create_deployment_schedules(saved.id, [DeploymentScheduleCreate(schedule=schedule)])
        return
    for entry in entries:
        client.update_deployment_schedule(saved.id, entry.id, entry.active, schedule)


def describe_nightly_schedule() -> str:
    """Describe the nightly deployment's active schedules, as stored on the server."""
    with get_client(sync_client=True) as client:
        deployment = client.read_deployment_by_name(f"{nightly.name}/{nightly.name}")
    active_schedules = [
        _describe_schedule(entry.schedule) for entry in deployment.schedules if entry.active
    ]
    if deployment.paused:
        return "OFF (the deployment is paused in the UI)"
    return " and ".join(active_schedules) or "OFF (no schedule is active in the UI)"


def _describe_schedule(schedule: Any) -> str:
    attribute = next(name for name in ("cron", "interval", "rrule") if hasattr(schedule, name))
    prefix = "every " if attribute == "interval" else ""
    return f"{prefix}{getattr(schedule, attribute)} ({schedule.timezone or 'UTC'})"
