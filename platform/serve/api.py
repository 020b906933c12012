"""The HTTP interface of one replica."""

import asyncio
from collections.abc import Callable, Collection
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
from arcsweep.family import capabilities
from arcsweep.model.inventory import Inventory, inventory_of
from arcsweep.model.neighbours import Neighbours, find_neighbours
from dashboards import page
from platform.serve import formats, metrics
from platform.serve.batching import RawText
from platform.serve.guard import OPEN_FOLDER, Guard, Traffic, is_authorised, refusal
from platform.serve.schemas import (
    Health,
    LabelsReply,
    ModelCard,
    ModelsReply,
    NeighboursReply,
    NeighboursRequest,
    ParseReply,
    ParseRequest,
    Refusal,
)
from platform.serve.served import Served
from platform.serve.service import MODEL_HEADER, Service, reply
from platform.serve.udpipe import udpipe_routes

_HELD_BACK_UNNAMED = "A model is held back until `models promote`. Send the token to see which, why, and the command."
_ON_CARDS = {"family", "corpus", "language", "synthetic", "scores", "licences"}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    400: {"model": Refusal, "description": "Bad input"},
    408: {"model": Refusal, "description": "The body came too slowly"},
    413: {"model": Refusal, "description": "Over 4 MiB"},
    503: {"description": "The queue is full, or the server is stopping"},
}


class _PageFiles(StaticFiles):
    """A browser asks whether its copies are current, so that it never mixes the modules of two releases."""

    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers["Cache-Control"] = "no-cache"
        return response


def build_api(
    service: Service, traffic: Traffic, token: str, origins: Collection[str], loopback_only: bool = False
) -> FastAPI:
    api = FastAPIOffline(
        title="Arcsweep",
        summary="Dependency trees for raw text or given words.",
        description="[Back to the page](./), where you can read, compare and correct trees.",
        version=arcsweep.__version__,
        redoc_url=None,
        static_url=f"{OPEN_FOLDER}docs",
        swagger_ui_parameters={"validatorUrl": None},
    )
    api.add_middleware(Guard, traffic=traffic, token=token, loopback_only=loopback_only)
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
    _add_operations(api, service, token)
    api.include_router(udpipe_routes(service))
    api.mount(f"{OPEN_FOLDER}page", _PageFiles(directory=page.FOLDER))

    @api.get("/", include_in_schema=False)
    async def index() -> Response:
        headers = {"Content-Security-Policy": page.POLICY, "Cache-Control": "no-cache"}
        return FileResponse(page.FOLDER / "index.html", headers=headers)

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

    @post(**ParseRequest.route("/v1/parse", text="Great tacos, thanks!"), response_model=ParseReply)
    async def parse(request: Request) -> Response:
        """Tag and parse. The reply is as below for `json`; `conllu` is plain text, and `displacy` its manual input."""
        body = await request.body()
        asked, size = ParseRequest.read(body), len(body)
        served = service.catalogue.find(asked.domain, asked.alias)
        sentences = (
            RawText(served.model.tokeniser, asked.text or "")
            if asked.tokens is None
            else formats.given_sentences(asked.tokens, asked.keep)
        )
        writers: dict[str, Callable[..., bytes]] = {
            "json": partial(formats.as_json, from_text=asked.tokens is None),
            "conllu": partial(formats.as_conllu, synthetic=served.is_synthetic),
            "displacy": formats.as_displacy,
        }
        write = partial(writers[asked.format], unseen=served.training_words.unseen if asked.unseen else None)
        written = await service.parse(served, sentences, size, write, asked.mapper, bool(asked.keep))
        if asked.format == "conllu":
            return reply(served, formats.conllu_reply(served, written), "text/plain")
        return reply(served, formats.json_reply(served, written))

    @post(**NeighboursRequest.route("/v1/neighbours", word="tacos"), response_model=NeighboursReply)
    async def neighbours(request: Request) -> Response:
        """A word's nearest training words, in the initial and in the mapped space."""
        asked = NeighboursRequest.read(await request.body())
        served = service.catalogue.find(asked.domain, asked.alias)
        model = served.model if asked.mapper else served.unmapped
        return _described(served, await asyncio.to_thread(find_neighbours, model, asked.word, asked.count))

    @api.get("/v1/labels", response_model=LabelsReply, tags=["Parsing"])
    async def labels(domain: str = "", alias: str = "") -> Response:
        """The labels, tags and features that a model chooses among."""
        served = service.catalogue.find(domain[:255], alias[:255])
        return _described(served, inventory_of(served.model))

    @api.get("/v1/models", tags=["Parsing"])
    async def models() -> ModelsReply:
        """Each domain's model under each alias, with its scores and licences. The first is the default."""
        cards = [
            ModelCard(
                model=served.version,
                domain=served.domain,
                alias=alias,
                parts=served.model.parts,
                mapper=served.unmapped is not served.model,
                keeps_arcs=capabilities(served.model.manifest.family).keeps_arcs,
                **served.model.manifest.model_dump(include=_ON_CARDS),
            )
            for alias, served in service.catalogue.listed()
        ]
        return ModelsReply(models=cards, problems=service.catalogue.problems)


def _described(served: Served, found: Neighbours | Inventory) -> Response:
    return reply(served, to_json({"model": served.version, "domain": served.domain, **served.warning, **asdict(found)}))


def _add_operations(api: FastAPI, service: Service, token: str) -> None:
    @api.get("/health", tags=["Operations"], response_model_exclude_defaults=True)
    @api.get("/ready", tags=["Operations"], response_model_exclude_defaults=True)
    async def health(request: Request) -> Health:
        """Answers once a replica has loaded its models and parsed with them. `/ready` fails once it is stopping."""
        held_back = service.catalogue.held_back
        if held_back and not is_authorised(request.headers, token):
            held_back = [_HELD_BACK_UNNAMED]
        return Health(status="degraded" if service.catalogue.problems else "ok", held_back=held_back)

    @api.get("/metrics", tags=["Operations"], response_class=PlainTextResponse)
    async def prometheus_metrics() -> Response:
        """Of all replicas, for Prometheus."""
        return Response(await metrics.scrape(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
