"""The application: its routes, the page's files, and errors as one plain line."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError

from acutance.errors import AcutanceError, first_line
from acutance.web import api, page_api
from acutance.web.guard import Guard
from acutance.web.settings import Rules
from acutance.web.workspace import Workspace

_SWEEP_SECONDS = 60


def create_app(rules: Rules) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        workspace = Workspace(rules)
        sweeper = asyncio.create_task(_sweep(workspace))
        try:
            yield {"workspace": workspace}
        finally:
            sweeper.cancel()
            workspace.close()

    app = FastAPI(
        title="Acutance",
        version=version("acutance"),
        lifespan=lifespan,
        docs_url=None,  # these pages load their scripts from the internet
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.add_middleware(Guard, rules)
    app.include_router(api.router)
    app.include_router(page_api.router)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    for kind in (AcutanceError, OSError, RequestValidationError, ValidationError):
        app.add_exception_handler(kind, _one_line)
    return app


async def _sweep(workspace: Workspace) -> None:
    while True:
        await asyncio.sleep(_SWEEP_SECONDS)
        workspace.drop_idle()


def _one_line(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError | ValidationError):
        first = error.errors()[0]
        return JSONResponse({"detail": f"{first['loc'][-1]}: {first['msg']}"}, 422)
    return JSONResponse({"detail": first_line(error)}, 507 if isinstance(error, OSError) else 400)
