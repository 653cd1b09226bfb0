"""The FastAPI application and its routes."""

import asyncio
import codecs
import hmac
import json
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import ValidationError
from starlette.requests import ClientDisconnect
from starlette.routing import Route

from ..model.files.nesting import parse_json
from ..model.segmenter.resources import MissingTaggerError
from ..model.segmenter.segmenter import Segmenter
from ..model.writers.formatting import format_json_fields
from . import metrics
from .champion import ChampionWatcher
from .limits import compute_limits
from .schemas import Health, Refusal, SegmentRequest, SegmentResponse
from .settings import TOKEN_VARIABLE

# `fast` segments this many characters in about a millisecond. A smaller request runs on the event
# loop, because passing it to a thread would cost more time than it saves.
_MAX_INLINE_CHARACTERS = 20_000
_MAX_REPORTED_ERRORS = 3


Render = Callable[[Segmenter, SegmentRequest], bytes]


def render_fields(segmenter: Segmenter, payload: SegmentRequest) -> bytes:
    """Segment the texts, and return the response's JSON fields without the enclosing braces."""
    return format_json_fields(
        segmenter, payload.texts, payload.search, payload.offsets, payload.pos
    )


def create_app(
    champion: ChampionWatcher,
    max_bytes: int,
    token: str,
    metrics_directory: Path,
    render: Render = render_fields,
) -> FastAPI:
    app = FastAPIOffline(title="cwsflow", version=version("cwsflow"), redoc_url=None)
    security: dict[str, Any] = {"security": [{"token": []}]} if token else {}
    error_descriptions = {
        400: "The body is not JSON",
        401: "The token is missing or invalid",
        413: f"The body is larger than {max_bytes:,} bytes",
        422: "A field is missing, unknown or of the wrong type, or `pos` cannot be used",
        503: "Too many requests are waiting for the model",
    }
    pending_slots = asyncio.Semaphore(compute_limits().pending_request_count)
    schema = {"application/json": {"schema": SegmentRequest.model_json_schema()}}

    # The route reads the body itself, because FastAPI would buffer all of it before the token and
    # the size are checked.
    @app.post(
        "/segment",
        response_model=SegmentResponse,
        responses={
            code: {"model": Refusal, "description": description}
            for code, description in error_descriptions.items()
        },
        openapi_extra={"requestBody": {"required": True, "content": schema}, **security},
    )
    async def segment(request: Request) -> Response:
        """Split each text into words."""
        start_time, status = time.perf_counter(), 500
        try:
            _check_token(request, token)
            payload = _parse_request(await _read_body(request, max_bytes))
            response_body = await _build_response(
                champion.segmenter, payload, render, pending_slots
            )
            status = 200
            return Response(response_body, media_type="application/json")
        except HTTPException as error:
            status = error.status_code
            raise
        finally:
            metrics.get_counter(metrics.REQUESTS, status).inc()
            metrics.LATENCY.observe(time.perf_counter() - start_time)

    # This plain route matches first, which saves FastAPI's resolution of dependencies in every
    # request. The route above remains for the OpenAPI pages.
    app.router.routes.insert(0, Route("/segment", segment, methods=["POST"]))

    @app.get("/health")
    async def health() -> Health:
        """Report the loaded model. This succeeds even while the registry is unavailable."""
        return Health(model=champion.segmenter.version, stale=champion.is_stale)

    @app.get("/metrics", response_class=Response, openapi_extra=security)
    async def prometheus_metrics(request: Request) -> Response:
        """Return the metrics, summed over all workers, in Prometheus's text format."""
        _check_token(request, token)
        return Response(
            metrics.render_metrics(metrics_directory), media_type=CONTENT_TYPE_PLAIN_0_0_4
        )

    if token:
        bearer = {"type": "http", "scheme": "bearer"}
        app.openapi()["components"]["securitySchemes"] = {"token": bearer}
    return app


def _check_token(request: Request, token: str) -> None:
    if not token:
        return
    scheme, _, credentials = (
        request.headers.get("authorization", "").encode("latin-1").partition(b" ")
    )
    if scheme.lower() != b"bearer" or not hmac.compare_digest(credentials.strip(), token.encode()):
        message = f"send `Authorization: Bearer TOKEN`, with the server's {TOKEN_VARIABLE}"
        raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


async def _read_body(request: Request, max_bytes: int) -> bytearray:
    body = bytearray()
    if int(request.headers.get("content-length", 0)) <= max_bytes:
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > max_bytes:
                    break
            else:
                return body
        except ClientDisconnect:
            raise HTTPException(
                400, "the client disconnected before the body was complete"
            ) from None
    raise HTTPException(413, f"the body is larger than {max_bytes:,} bytes: send smaller requests")


def _parse_request(body: bytearray) -> SegmentRequest:
    try:
        return _validate_json(body.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        errors = error.errors(include_input=False)[:_MAX_REPORTED_ERRORS]
    messages = [
        f"{'.'.join(map(str, detail['loc'])) or 'body':.60}: {detail['msg']}" for detail in errors
    ]
    status = 400 if errors[0]["type"] == "json_invalid" else 422
    raise HTTPException(status, "; ".join(messages) + '. Send {"texts": ["..."]} in UTF-8')


def _validate_json(body: bytearray) -> SegmentRequest:
    try:
        return SegmentRequest.model_validate_json(body)
    except ValidationError as error:
        if error.errors(include_input=False)[0]["type"] != "json_invalid":
            raise
        syntax_error = error
    # JSON allows a lone surrogate, which a truncated emoji leaves, but pydantic's parser does not.
    try:
        value = parse_json(bytes(body))
    except ValueError:
        raise syntax_error from None
    return SegmentRequest.model_validate(value)


async def _build_response(
    segmenter: Segmenter, payload: SegmentRequest, render: Render, pending_slots: asyncio.Semaphore
) -> bytes:
    if payload.pos and payload.search:
        raise HTTPException(422, "pos: it cannot be combined with search, whose words overlap")
    if payload.pos and not segmenter.has_tagger:
        raise HTTPException(422, f"pos: {MissingTaggerError(segmenter.version)}")
    character_count = sum(map(len, payload.texts))
    if (
        segmenter.model.uses_all_cores
        or character_count + len(payload.texts) > _MAX_INLINE_CHARACTERS
    ):
        if pending_slots.locked():
            raise HTTPException(503, "too many requests are waiting", {"Retry-After": "1"})
        async with pending_slots:
            fields = await run_in_threadpool(render, segmenter, payload)
    else:
        fields = render(segmenter, payload)
    version_label = segmenter.version or ""
    metrics.get_counter(metrics.TEXTS, version_label).inc(len(payload.texts))
    metrics.get_counter(metrics.CHARACTERS, version_label).inc(character_count)
    return b'{"model":%b,%b}' % (json.dumps(segmenter.version).encode(), fields)
