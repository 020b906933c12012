"""The server's own routes. Their docstrings are the descriptions that `/docs` shows."""

import asyncio
from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic_core import to_json

from arcsweep.annotation.sentence import Sentence
from arcsweep.family import capabilities
from arcsweep.model.inventory import Inventory, inventory_of
from arcsweep.model.neighbours import Neighbours, find_neighbours
from platform.serve import formats, metrics
from platform.serve.batching import RawText, RawTexts
from platform.serve.guard import is_authorised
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
from platform.serve.service import SentenceWriter, Service, reply
from platform.serve.settings import MAX_NAME_LENGTH

_HELD_BACK_NOTICE = "A model is held back until `models promote`. Send the token to see which, why, and the command."
_MANIFEST_KEYS_ON_CARDS = {"family", "corpus", "language", "synthetic", "scores", "licences"}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    400: {"model": Refusal, "description": "Bad input"},
    408: {"model": Refusal, "description": "The body came too slowly"},
    413: {"model": Refusal, "description": "Over 4 MiB"},
    503: {"description": "The queue is full, or the server is stopping"},
}


def add_parsing_routes(api: FastAPI, service: Service) -> None:
    """Add the routes that run a model: `/v1/parse` and `/v1/neighbours`."""
    post = partial(api.post, tags=["Parsing"], responses=_REFUSALS)

    @post(**ParseRequest.route_options("/v1/parse", text="Great tacos, thanks!"), response_model=ParseReply)
    async def parse(request: Request) -> Response:
        """Tag and parse. The reply is as below for `json`; `conllu` is plain text, and `displacy` its manual input."""
        body = await request.body()
        asked = ParseRequest.read(body)
        served = service.catalogue.find(asked.domain, asked.alias)
        sentences = _sentences(asked, served)
        write = _writer(asked, served)
        written = await service.parse(served, sentences, len(body), write, mapper=asked.mapper, keep=bool(asked.keep))
        if asked.format == "conllu":
            return reply(served, formats.conllu_reply(served, written), "text/plain")
        if isinstance(sentences, RawTexts):
            return reply(served, formats.documents_reply(served, written, sentences.counts))
        return reply(served, formats.json_reply(served, written))

    @post(**NeighboursRequest.route_options("/v1/neighbours", word="tacos"), response_model=NeighboursReply)
    async def neighbours(request: Request) -> Response:
        """A word's nearest training words, in the initial and in the mapped space."""
        asked = NeighboursRequest.read(await request.body())
        served = service.catalogue.find(asked.domain, asked.alias)
        model = served.model if asked.mapper else served.unmapped
        nearest = await asyncio.to_thread(find_neighbours, model, asked.word, asked.count)
        return _reply_with_fields(served, nearest)


def add_model_routes(api: FastAPI, service: Service) -> None:
    """Add the routes that describe the models: `/v1/labels` and `/v1/models`."""

    @api.get("/v1/labels", response_model=LabelsReply, tags=["Parsing"])
    async def labels(domain: str = "", alias: str = "") -> Response:
        """The labels, tags and features that a model chooses among."""
        served = service.catalogue.find(domain[:MAX_NAME_LENGTH], alias[:MAX_NAME_LENGTH])
        return _reply_with_fields(served, inventory_of(served.model))

    @api.get("/v1/models", tags=["Parsing"])
    async def models() -> ModelsReply:
        """Each domain's model under each alias, with its scores and licences. The first is the default."""
        cards = [_card(served, alias) for alias, served in service.catalogue.listed()]
        return ModelsReply(models=cards, problems=service.catalogue.problems)


def add_operation_routes(api: FastAPI, service: Service, token: str) -> None:
    """Add the routes for probes and for Prometheus: `/health`, `/ready` and `/metrics`."""

    @api.get("/health", tags=["Operations"], response_model_exclude_defaults=True)
    @api.get("/ready", tags=["Operations"], response_model_exclude_defaults=True)
    async def health(request: Request) -> Health:
        """Answers once a replica has loaded its models and parsed with them. `/ready` fails once it is stopping."""
        held_back = service.catalogue.held_back
        if held_back and not is_authorised(request.headers, token):
            held_back = [_HELD_BACK_NOTICE]
        return Health(status="degraded" if service.catalogue.problems else "ok", held_back=held_back)

    @api.get("/metrics", tags=["Operations"], response_class=PlainTextResponse)
    async def prometheus_metrics() -> Response:
        """The metrics of all replicas, for Prometheus."""
        return Response(await metrics.scrape(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _sentences(asked: ParseRequest, served: Served) -> Iterable[Sentence]:
    if asked.texts is not None:
        return RawTexts(served.model.tokeniser, asked.texts)
    if asked.tokens is None:
        return RawText(served.model.tokeniser, asked.text or "", presegmented=asked.lines)
    return formats.given_sentences(asked.tokens, asked.keep)


def _writer(asked: ParseRequest, served: Served) -> SentenceWriter:
    """Return the function that writes each parsed sentence, with any enhanced graph that was asked for."""
    write = _writer_of_format(asked, served)
    if asked.enhanced:
        return lambda sentence, tree: write(sentence, served.model.enhance(tree))
    return write


def _writer_of_format(asked: ParseRequest, served: Served) -> SentenceWriter:
    unseen = served.training_words.unseen if asked.unseen else None
    if asked.format == "conllu":
        return partial(formats.as_conllu, unseen=unseen, synthetic=served.is_synthetic)
    if asked.format == "displacy":
        return partial(formats.as_displacy, unseen=unseen)
    return partial(formats.as_json, from_text=asked.tokens is None, unseen=unseen, enhanced=asked.enhanced)


def _card(served: Served, alias: str) -> ModelCard:
    manifest = served.model.manifest
    return ModelCard(
        model=served.version,
        domain=served.domain,
        alias=alias,
        parts=served.model.parts,
        mapper=served.unmapped is not served.model,
        exact_unseen=served.model.records_words,
        keeps_arcs=capabilities(manifest.family).keeps_arcs,
        **manifest.model_dump(include=_MANIFEST_KEYS_ON_CARDS),
    )


def _reply_with_fields(served: Served, result: Neighbours | Inventory) -> Response:
    return reply(served, to_json(served.reply_fields | asdict(result)))
