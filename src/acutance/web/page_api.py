"""The routes that only the page uses. They may change with it."""

import tempfile
import zipfile
from collections import Counter
from pathlib import PurePosixPath
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, UploadFile
from fastapi.responses import FileResponse, Response, StreamingResponse
from pydantic import BaseModel, Field

from acutance.web.api import Afterwards, Space, download
from acutance.web.previews import Overlay, Region
from acutance.web.settings import Choices, listed_model
from acutance.web.workspace import Held, Task

router = APIRouter(prefix="/api/page", include_in_schema=False)

Position = Annotated[int, Field(ge=0)]
Length = Annotated[int, Field(ge=1)]


class View(BaseModel):
    choices: Choices
    region: tuple[Position, Position, Length, Length]
    model: str | None
    overlay: Overlay | None = None


@router.post("/pictures")
def add_picture(file: UploadFile, workspace: Space) -> dict[str, Any]:
    upload = workspace.receive(file.file, file.filename)
    key, (height, width) = workspace.hold(upload), upload.sizes[0]
    return {
        "id": key,
        "name": upload.name,
        "width": width,
        "height": height,
        "frames": len(upload.sizes),
    }


@router.delete("/pictures/{key}")
def remove_picture(key: str, workspace: Space) -> None:
    workspace.drop(key)


@router.post("/pictures/{key}/overview")
def overview(key: str, workspace: Space) -> Response:
    with workspace.preview_turns:
        return Response(workspace.get(key).previews.overview(), media_type="image/png")


@router.post("/pictures/{key}/view")
def view(key: str, view: View, workspace: Space) -> Response:
    held = workspace.get(key)
    with workspace.preview_turns, held.upload.naming():
        old = held.previews.size
        new = view.choices.options().target.size(old)
        scale = new.height / old.height, new.width / old.width
        model = None if view.model is None else listed_model(view.model)
        png = held.previews.view(Region(*view.region), scale, model, view.overlay)
    return Response(png, media_type="image/png")


@router.post("/pictures/{key}/job")
def start_job(key: str, choices: Choices, workspace: Space) -> None:
    workspace.restart(workspace.get(key), choices.options())


@router.delete("/pictures/{key}/job")
def cancel_job(key: str, workspace: Space) -> None:
    workspace.cancel(workspace.get(key))


@router.get("/pictures/{key}/job")
def job_state(key: str, workspace: Space) -> dict[str, Any]:
    task = workspace.get(key).task
    if task is None:
        return {"state": "cancelled"}
    if not task.outcome.done():
        return {"state": "running", "progress": task.progress}
    outcome = task.outcome.result()
    if outcome.error:
        return {"state": "failed", "error": task.upload.in_plain_words(outcome.error)}
    return {
        "state": "done",
        "width": outcome.width,
        "height": outcome.height,
        "notes": outcome.notes,
    }


@router.get("/pictures/{key}/result")
def result(key: str, workspace: Space) -> FileResponse:
    task = _finished(workspace.get(key))
    return download(task, task.outcome.result())


@router.get("/zip")
def results(
    keys: Annotated[list[str], Query(alias="id")], workspace: Space, afterwards: Afterwards
) -> Response:
    tasks = [_finished(workspace.get(key)) for key in dict.fromkeys(keys)]
    file = afterwards.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    seen = Counter[str]()
    with zipfile.ZipFile(file, "w") as archive:
        for task in tasks:
            name = PurePosixPath(task.upload.result_name(task.job))
            seen[folded := name.name.casefold()] += 1
            numbered = name.with_stem(f"{name.stem} ({seen[folded]})") if seen[folded] > 1 else name
            archive.write(task.job.output, numbered.name)
    headers = {
        "content-disposition": 'attachment; filename="enlarged.zip"',
        "content-length": str(file.tell()),
    }
    file.seek(0)
    return StreamingResponse(iter(lambda: file.read(2**20), b""), 200, headers, "application/zip")


def _finished(held: Held) -> Task:
    task = held.task
    if task is None or not task.outcome.done() or task.outcome.result().error:
        raise HTTPException(409, f"{held.upload.name} has no result yet")
    return task
