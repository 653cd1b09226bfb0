"""The progress artifact that each flow run shows in the Prefect UI."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context

import httpx
from prefect import get_client, runtime
from prefect.artifacts import create_progress_artifact
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import ArtifactUpdate
from prefect.client.schemas.filters import ArtifactFilter
from prefect.client.schemas.objects import Artifact

from ..tasks.release.tabulation import escape_markdown
from ..tasks.runtime.progress import subscribe_to_progress

_REFRESH_INTERVAL_SECONDS = 2
_CLOSE_TIMEOUT_SECONDS = 10
_KEY = "progress"
_FINISHED, _STOPPED = "Finished", "Stopped at "
_UNFINISHED_DESCRIPTION = re.compile(rf"^(\d+%: )(?!{_FINISHED}$|{_STOPPED})")
_current_card: ContextVar[_ProgressCard | None] = ContextVar("current_card", default=None)


@contextmanager
def show_progress_card() -> Iterator[None]:
    """Show the current stage. A thread sends the updates, so a server outage blocks no stage."""
    card = _ProgressCard()
    sender = threading.Thread(target=copy_context().run, args=[card.send_updates], daemon=True)
    sender.start()
    token = _current_card.set(card)
    try:
        with subscribe_to_progress(card.set_progress):
            yield
        card.set_progress(_FINISHED, 1)
    except BaseException:
        if card.progress:
            card.set_progress(_STOPPED + card.progress[0], card.progress[1] / 100)
        raise
    finally:
        _current_card.reset(token)
        card.close_event.set()
        sender.join(_CLOSE_TIMEOUT_SECONDS)


def show_stage(stage: str) -> None:
    """Name `stage` on the card as it starts, because not every stage reports its progress."""
    if card := _current_card.get():
        card.set_progress(stage, 0)


def stop_progress_card(client: SyncPrefectClient, flow_run_id: str) -> None:
    """Mark the card of a run as stopped, if its process was killed before it could do so."""
    for card in _read_cards(client, flow_run_id):
        text, count = _UNFINISHED_DESCRIPTION.subn(rf"\1{_STOPPED}", card.description or "")
        if count:
            client.update_artifact(card.id, ArtifactUpdate(description=text))


def _read_cards(client: SyncPrefectClient, flow_run_id: str) -> list[Artifact]:
    query = {"flow_run_id": {"any_": [flow_run_id]}, "key": {"any_": [_KEY]}}
    return client.read_artifacts(artifact_filter=ArtifactFilter.model_validate(query))


class _ProgressCard:
    def __init__(self) -> None:
        self.progress: tuple[str, int] | None = None  # the stage and its percentage
        self.close_event = threading.Event()
        self._sent_progress: tuple[str, int] | None = None

    def set_progress(self, stage: str, fraction: float) -> None:
        self.progress = stage, round(100 * fraction)

    def send_updates(self) -> None:
        is_closed = False
        while not is_closed:
            is_closed = self.close_event.wait(_REFRESH_INTERVAL_SECONDS)
            if (progress := self.progress) and progress != self._sent_progress:
                with suppress(httpx.HTTPError):
                    self._send(*progress)
                    self._sent_progress = progress

    def _send(self, stage: str, percent: int) -> None:
        # The card shows only its description, not its value.
        text = f"{percent}%: {escape_markdown(stage)}"
        with get_client(sync_client=True) as client:
            # A retry of a run keeps its id, and takes over the card of the earlier attempt.
            if cards := _read_cards(client, runtime.flow_run.id):
                client.update_artifact(cards[0].id, ArtifactUpdate(data=percent, description=text))
            else:
                create_progress_artifact(percent, _KEY, text)
