"""The FastAPI application of the review page, and its routes."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from ..model.catalog import GRAPH_MODEL
from ..model.errors import InputError, to_printable
from ..tasks.registry.decisions import reject_challenger
from ..tasks.registry.locate import find_version
from ..tasks.registry.version import Version
from ..tasks.runtime.basic_auth import require_basic_auth
from . import schemas
from .challengers import describe_challenger, promote_challenger
from .corrections import Correction
from .guard import guard_requests
from .queues import AnyQueue
from .state import ReviewState

_MAX_SEARCH_RESULTS = 50
_LOGIN_MESSAGE = (
    "Log in with the USER:PASSWORD in the workspace's file prefect/password.\n"
    "请使用工作区中 prefect/password 文件里的“用户名:密码”登录。\n"
)

QueueName = Literal["suggestions", "words"]
Json = dict[str, Any]


def create_app(state: ReviewState, credentials: str, host: str) -> ASGIApp:
    """Return the application. `credentials` is `user:password`, and `host` the bound address."""
    app = FastAPI(openapi_url=None)
    for create_routes in (_create_queue_routes, _create_correction_routes, _create_model_routes):
        app.include_router(create_routes(state), prefix="/api")

    @app.get("/health")
    def report_health() -> Json:
        return {}

    @app.exception_handler(InputError)
    @app.exception_handler(OSError)
    def report_error(_: Request, error: Exception) -> Response:
        return JSONResponse({"error": to_printable(error)}, 400)

    @app.exception_handler(RequestValidationError)
    def report_invalid_body(_: Request, error: RequestValidationError) -> Response:
        first_error = error.errors()[0]
        message = f"{'.'.join(map(str, first_error['loc']))}: {first_error['msg']}"
        return JSONResponse({"error": to_printable(message)}, 422)

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return guard_requests(require_basic_auth(app, credentials, _LOGIN_MESSAGE), host)


def _create_queue_routes(state: ReviewState) -> APIRouter:
    router = APIRouter()
    queues: dict[QueueName, AnyQueue] = {"suggestions": state.suggestions, "words": state.words}

    @router.post("/{name}/claim")
    def claim_items(name: QueueName, body: schemas.ClaimRequest) -> Json:
        # The phase is read first: "ready" with no items then means that the queue is empty.
        phase, queue = state.status.phase, queues[name]
        with state.lock_files():
            items, lost_keys = queue.claim_items(body.session, body.held_keys, body.item_count)
        records = [item._asdict() | {"key": queue.get_key(item)} for item in items]
        return {"items": records, "lost_keys": lost_keys, "phase": phase}

    @router.post("/{name}/accept")
    def accept_item(name: QueueName, body: schemas.AcceptRequest) -> Json:
        with state.lock_files():
            if queues[name] is state.suggestions:
                state.corrections.refresh_files()
                conflicts = _list_conflicts(state, body.words)
                if any(" ".join(item["words"]) not in body.seen_conflicts for item in conflicts):
                    return {"is_saved": False, "conflicts": conflicts}
            queues[name].accept_item(body.words)
        return {"is_saved": True}

    @router.post("/{name}/skip")
    def skip_item(name: QueueName, body: schemas.WordsRequest) -> Json:
        with state.lock_files():
            queues[name].skip_item("".join(body.words))
        return {"is_saved": True}

    @router.post("/{name}/undo")
    def undo_decision(name: QueueName, body: schemas.UndoRequest) -> Json:
        with state.lock_files():
            queues[name].undo_decision(body.session, body.words, body.was_accepted)
        return {}

    return router


def _create_correction_routes(state: ReviewState) -> APIRouter:
    router, corrections = APIRouter(prefix="/corrections"), state.corrections

    @router.post("/conflicts")
    def list_conflicts(body: schemas.WordsRequest) -> Json:
        with state.lock_files():
            corrections.refresh_files()
            return {"conflicts": _list_conflicts(state, body.words)}

    @router.post("/search")
    def search_corrections(body: schemas.SearchRequest) -> Json:
        with state.lock_files():
            corrections.refresh_files()
            matches = corrections.search_corrections(body.query)
            return {
                "corrections": [match._asdict() for match in matches[:_MAX_SEARCH_RESULTS]],
                "match_count": len(matches),
                "character_count": sum(len(word) for match in matches for word in match.words),
                "errors": list(corrections.errors.values()),
            }

    @router.post("/withdraw")
    def withdraw_correction(body: schemas.WithdrawRequest) -> Json:
        with state.lock_files():
            corrections.refresh_files()
            corrections.withdraw_correction(Correction(body.file, body.line, body.words))
        return {}

    return router


def _create_model_routes(state: ReviewState) -> APIRouter:
    router, models = APIRouter(), state.models

    def get_version(body: schemas.VersionRequest) -> Version:
        return find_version(body.version, models.workspace)

    @router.post("/status")
    def get_status() -> Json:
        state.request_update()
        return asdict(state.status) | {"graph_model": GRAPH_MODEL}

    @router.post("/segment")
    def segment_text(body: schemas.TextRequest) -> Json:
        segmenter = models.load_segmenter(get_version(body))
        if not segmenter.has_tagger:
            return {"words": segmenter.cut(body.text), "tags": None}
        tokens = segmenter.tag_words(body.text)
        return {"words": [token.word for token in tokens], "tags": [token.tag for token in tokens]}

    @router.post("/graph")
    def draw_graph(body: schemas.TextRequest) -> Json:
        segmenter = models.load_segmenter(get_version(body))
        from ..model.hgnseg.drawing import draw_text_graph  # this imports torch

        return {"svg": draw_text_graph(segmenter, body.text).decode()}

    @router.post("/challengers/describe")
    def describe_version(body: schemas.VersionRequest) -> Json:
        return describe_challenger(models, get_version(body), state.wait_for_raw_text())

    @router.post("/challengers/{action}")
    def decide_version(action: Literal["promote", "reject"], body: schemas.VersionRequest) -> Json:
        if action == "promote":
            promote_challenger(models, get_version(body))
        else:
            reject_challenger(models.registry, get_version(body))
        state.update_versions()
        state.request_update(is_urgent=True)
        return {}

    return router


def _list_conflicts(state: ReviewState, words: Sequence[str]) -> list[Json]:
    return [
        conflict._asdict() | {"correction": conflict.correction._asdict()}
        for conflict in state.corrections.find_conflicts(words)
    ]
