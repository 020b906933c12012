"""The HTTP interface of one replica."""

import asyncio
from collections.abc import Collection
from dataclasses import asdict
from functools import partial
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic_core import to_json
from starlette.exceptions import HTTPException

import arcsweep
from arcsweep.errors import InputError
from arcsweep.neighbours import find_neighbours
from dashboards import page
from platform.serve import formats, metrics
from platform.serve.guard import OPEN_FOLDER, Guard, Traffic, refusal
from platform.serve.schemas import (
    Health,
    ModelCard,
    ModelsReply,
    NeighboursReply,
    NeighboursRequest,
    ParseReply,
    ParseRequest,
    Refusal,
)
from platform.serve.service import MODEL_HEADER, Service, reply
from platform.serve.turns import paced_text
from platform.serve.udpipe import udpipe_routes

_ON_CARDS = {"family", "corpus", "language", "synthetic", "scores", "licences"}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    400: {"model": Refusal, "description": "Bad input"},
    413: {"model": Refusal, "description": "Over 4 MiB"},
    503: {"description": "The queue is full, or the server is stopping"},
}


def build_api(service: Service, traffic: Traffic, token: str, origins: Collection[str]) -> FastAPI:
    api = FastAPIOffline(
        title="Arcsweep",
        summary="Dependency trees for raw text or given words.",
        version=arcsweep.__version__,
        redoc_url=None,
        static_url=f"{OPEN_FOLDER}docs",
        swagger_ui_parameters={"validatorUrl": None},
    )
    api.add_middleware(Guard, traffic=traffic, token=token)
    if origins:  # Outside the guard: a preflight carries no token, and a page must be able to read a refusal.
        api.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=[MODEL_HEADER, "Retry-After"],
        )
    _add_parsing(api, service)
    _add_operations(api, service)
    api.include_router(udpipe_routes(service))
    api.mount(f"{OPEN_FOLDER}page", StaticFiles(directory=page.FOLDER))

    @api.get("/", include_in_schema=False)
    async def index() -> Response:
        return FileResponse(page.FOLDER / "index.html", headers={"Content-Security-Policy": page.POLICY})

    @api.exception_handler(InputError)
    async def bad_input(request: Request, error: InputError) -> Response:
        return refusal(request.scope["path"], 400, str(error))

    @api.exception_handler(HTTPException)
    async def bad_http(request: Request, error: HTTPException) -> Response:
        return refusal(request.scope["path"], error.status_code, error.detail, dict(error.headers or {}))

    if token:
        schema = api.openapi()  # FastAPI keeps this object.
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]
    return api


def _add_parsing(api: FastAPI, service: Service) -> None:
    post = partial(api.post, tags=["Parsing"], responses=_REFUSALS)

    @post("/v1/parse", response_model=ParseReply, openapi_extra=ParseRequest.openapi({"text": "Great tacos, thanks!"}))
    async def parse(request: Request) -> Response:
        """Tag and parse. The reply is as below for `json`; `conllu` is plain text, and `displacy` its manual input."""
        body = await request.body()
        asked, size = ParseRequest.read(body), len(body)
        served = service.catalogue.find(asked.domain)
        from_text = asked.tokens is None
        sentences = (
            served.model.tokeniser.segment(paced_text(asked.text or ""))
            if asked.tokens is None
            else formats.given_sentences(asked.tokens)
        )
        if asked.format == "conllu":
            written = await service.parse(served, sentences, size, formats.as_conllu, asked.mapper)
            return reply(served, formats.conllu_reply(served, written), "text/plain")
        write = partial(formats.as_json, from_text=from_text) if asked.format == "json" else formats.as_displacy
        written = await service.parse(served, sentences, size, write, asked.mapper)
        return reply(served, formats.json_reply(served, written))

    @post("/v1/neighbours", response_model=NeighboursReply, openapi_extra=NeighboursRequest.openapi({"word": "tacos"}))
    async def neighbours(request: Request) -> Response:
        """A word's nearest training words, in the initial and in the mapped space."""
        asked = NeighboursRequest.read(await request.body())
        served = service.catalogue.find(asked.domain)
        found = await asyncio.to_thread(find_neighbours, served.model, asked.word, asked.count)
        return reply(served, to_json({"model": served.version, "domain": served.domain, **asdict(found)}))

    @api.get("/v1/models", tags=["Parsing"])
    async def models() -> ModelsReply:
        """Each domain's model, with its scores and licences. The first is the default."""
        cards = [
            ModelCard(
                model=served.version,
                domain=domain,
                parts=served.model.parts,
                mapper=served.unmapped is not served.model,
                **served.model.manifest.model_dump(include=_ON_CARDS),
            )
            for domain, served in service.catalogue.served.items()
        ]
        return ModelsReply(models=cards, problems=service.catalogue.problems)


def _add_operations(api: FastAPI, service: Service) -> None:
    @api.get("/health", tags=["Operations"])
    @api.get("/ready", tags=["Operations"])
    async def health() -> Health:
        """Answers once a replica has loaded its models and parsed with them. `/ready` fails once it is stopping."""
        return Health(status="degraded" if service.catalogue.problems else "ok")

    @api.get("/metrics", tags=["Operations"], response_class=PlainTextResponse)
    async def prometheus_metrics() -> Response:
        """Of all replicas, for Prometheus."""
        return Response(await metrics.scrape(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
