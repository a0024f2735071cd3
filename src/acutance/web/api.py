"""The routes for programs."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import ExitStack, suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import BaseModel

from acutance.errors import AcutanceError
from acutance.jobs.job import Outcome
from acutance.media.formats import require_format
from acutance.runtime.card import read_card
from acutance.runtime.catalog import DEFAULT_MODEL, model_folders, shipped_models
from acutance.web.settings import Choices
from acutance.web.workspace import Task, Workspace

router = APIRouter()


async def _workspace(request: Request) -> Workspace:
    workspace: Workspace = request.state.workspace
    return workspace


async def _afterwards() -> AsyncIterator[ExitStack]:
    """Runs its callbacks when the answer has been sent, or has failed."""
    with ExitStack() as stack:
        yield stack


Space = Annotated[Workspace, Depends(_workspace)]
Afterwards = Annotated[ExitStack, Depends(_afterwards)]


class ModelEntry(BaseModel):
    name: str
    description: str
    scales: tuple[int, ...]
    default: bool
    shipped: bool


class Submission(Choices):
    file: UploadFile


@router.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/api/models")
def models() -> list[ModelEntry]:
    """The shipped models, and the user's own."""
    entries, shipped = [], shipped_models()
    for name, folder in model_folders().items():
        with suppress(AcutanceError):  # one damaged folder must not hide the rest
            card = read_card(folder)
            flags = {"default": name == DEFAULT_MODEL, "shipped": name in shipped}
            entries.append(
                ModelEntry(name=name, description=card.description, scales=card.scales, **flags)
            )
    return sorted(entries, key=lambda entry: not entry.default)


@router.post(
    "/api/upscale",
    response_class=FileResponse,
    responses={
        200: {"description": "The file that `acutance upscale` writes", "content": {"image/*": {}}},
        400: {"description": "The picture or a setting cannot be used; `detail` says why"},
        413: {"description": "The upload or the result is above a limit"},
        503: {"description": "The queue is full"},
    },
)
async def upscale(
    form: Annotated[Submission, Form(media_type="multipart/form-data")],
    request: Request,
    workspace: Space,
    afterwards: Afterwards,
) -> FileResponse:
    """Enlarge one picture. Settings may also come as query parameters."""
    given = form.model_dump(include=set(Choices.model_fields), exclude_defaults=True)
    choices = Choices.model_validate(dict(request.query_params) | given)

    def start() -> Task:
        options = choices.options()
        upload = workspace.receive(form.file.file, form.file.filename)
        afterwards.callback(upload.remove)
        return workspace.start(upload, options)

    task = await run_in_threadpool(start)
    afterwards.callback(task.discard)
    return download(task, await asyncio.wrap_future(task.outcome))


def download(task: Task, outcome: Outcome) -> FileResponse:
    if outcome.error:
        raise AcutanceError(task.upload.in_plain_words(outcome.error))
    format = require_format(task.job.output.suffix)
    return FileResponse(
        task.job.output,
        filename=task.upload.result_name(task.job),
        media_type=f"image/{format.name.lower()}",
        headers={"acutance-notes": json.dumps(outcome.notes)} if outcome.notes else None,
    )
