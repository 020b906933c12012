"""Puts together the HTTP interface of one replica: its middleware, its routes and the page."""

from collections.abc import Collection
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

import arcsweep
from arcsweep.errors import InputError
from dashboards import page
from platform.serve.guard import OPEN_FOLDER, Guard, Traffic, refusal
from platform.serve.routes import add_model_routes, add_operation_routes, add_parsing_routes
from platform.serve.service import MODEL_HEADER, Service
from platform.serve.udpipe import udpipe_routes


def build_api(
    service: Service, traffic: Traffic, token: str, origins: Collection[str], loopback_only: bool = False
) -> FastAPI:
    """Build the ASGI application of one replica.

    Args:
        service: The replica's models, and the means to parse with them.
        traffic: Where the guard counts the requests under way, and learns that the server is stopping.
        token: The bearer token that requests must send. If it is empty, they need none.
        origins: The sites whose pages may call the server.
        loopback_only: Whether to refuse requests that reach the server at any address but loopback.
    """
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
    if origins:
        # This wraps the guard, because a preflight carries no token, and a page must be able to read a refusal.
        api.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=[MODEL_HEADER, "Retry-After"],
        )
    add_parsing_routes(api, service)
    add_model_routes(api, service)
    add_operation_routes(api, service, token)
    api.include_router(udpipe_routes(service))
    _add_page(api)
    _add_error_handlers(api)
    if token:
        _document_token(api)
    return api


class _PageFiles(StaticFiles):
    """Static files that a browser must revalidate, so that it never mixes the modules of two releases."""

    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers["Cache-Control"] = "no-cache"
        return response


def _add_page(api: FastAPI) -> None:
    api.mount(f"{OPEN_FOLDER}page", _PageFiles(directory=page.FOLDER))

    @api.get("/", include_in_schema=False)
    async def index() -> Response:
        headers = {"Content-Security-Policy": page.POLICY, "Cache-Control": "no-cache"}
        return FileResponse(page.FOLDER / "index.html", headers=headers)


def _add_error_handlers(api: FastAPI) -> None:
    @api.exception_handler(InputError)
    async def bad_input(request: Request, error: InputError) -> Response:
        return refusal(request.scope["path"], 400, str(error))

    @api.exception_handler(HTTPException)
    async def bad_http(request: Request, error: HTTPException) -> Response:
        return refusal(request.scope["path"], error.status_code, error.detail, dict(error.headers or {}))


def _document_token(api: FastAPI) -> None:
    """Say in the OpenAPI schema that requests need the token. Call this after the last route has been added."""
    schema = api.openapi()  # FastAPI keeps this object and serves it, so changes to it last.
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{"token": []}]
