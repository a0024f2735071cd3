"""What the server allows, and what a request may ask for."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from acutance.errors import AcutanceError
from acutance.jobs.job import Options
from acutance.runtime.catalog import DEFAULT_MODEL, model_folders
from acutance.runtime.model import Model, load_model


@dataclass(frozen=True)
class Rules:
    token: str | None
    max_upload_bytes: int
    max_output_pixels: int
    queue: int
    """How many requests may be uploading, waiting or running, and likewise the page's jobs."""
    device: str
    """Where jobs run. Previews are small, and stay on the CPU."""


def listed_model(name: str) -> Model:
    """Never by path: a request must not be able to point at the server's files."""
    folders = model_folders()
    if name not in folders:
        raise AcutanceError(f"unknown model {name!r}: choose from {', '.join(folders)}")
    return load_model(folders[name])


class Choices(BaseModel):
    """The options of `acutance upscale` that a request may set."""

    model_config = ConfigDict(extra="forbid")

    scale: Annotated[float | None, Field(description="Any number above 1. Default: 2.")] = None
    width: Annotated[int | None, Field(description="In place of a scale.")] = None
    height: Annotated[int | None, Field(description="In place of a scale.")] = None
    model: Annotated[str, Field(description="A name from /api/models.")] = DEFAULT_MODEL
    format: Annotated[str | None, Field(description="Default: the input's.")] = None
    quality: Annotated[int | None, Field(description="1 to 100, for lossy formats.")] = None
    dpi: float | None = None
    strip: Annotated[bool, Field(description="Drop EXIF, XMP and text.")] = False
    ensemble: bool = False

    def options(self) -> Options:
        fields = self.model_dump(include=set(Choices.model_fields))
        fields["model"] = listed_model(self.model)
        return Options(**fields)
