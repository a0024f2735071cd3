"""One file's work: what was asked, and what came of it."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from acutance.errors import AcutanceError
from acutance.media.picture import Limits
from acutance.runtime.devices import CPU, check_device
from acutance.runtime.model import ModelChoice, load_model
from acutance.runtime.pipeline import Upscaler
from acutance.runtime.sizing import MAX_RESULT_PIXELS, Target


@dataclass(frozen=True, kw_only=True)
class Options:
    """The settings of `acutance upscale`, under the same names. See docs/usage.md."""

    scale: float | None = None
    width: int | None = None
    height: int | None = None
    model: ModelChoice | None = None
    ensemble: bool = False
    device: str = CPU
    format: str | None = None
    quality: int | None = None
    dpi: float | None = None
    strip: bool = False
    overwrite: bool = False
    max_pixels: int = Limits.max_pixels
    max_frames: int = Limits.max_frames
    codec: str | None = None
    crf: float | None = None
    start: float = 0
    duration: float | None = None

    def __post_init__(self) -> None:
        Target(self.scale, self.width, self.height)
        check_device(self.device)
        for name, least, most in (
            ("quality", 1, 100),
            ("dpi", 1, 65535),
            ("max_pixels", 1, math.inf),
            ("max_frames", 1, math.inf),
            ("crf", 0, 51),
            ("start", 0, 1e9),
            ("duration", 0.001, 1e9),
        ):
            value = getattr(self, name)
            if value is not None and not least <= value <= most:
                bounds = f"at least {least}" if most >= 1e9 else f"from {least} to {most}"
                raise AcutanceError(f"--{name.replace('_', '-')} must be {bounds}, not {value}")

    @property
    def target(self) -> Target:
        return Target(self.scale, self.width, self.height)

    @property
    def limits(self) -> Limits:
        return Limits(self.max_pixels, self.max_frames)

    @property
    def max_result_pixels(self) -> int:
        """It rises with the limit on input, so that one setting lifts both."""
        return max(MAX_RESULT_PIXELS, self.max_pixels * (MAX_RESULT_PIXELS // Limits.max_pixels))

    def upscaler(self, default_model: str, white: float | None = None) -> Upscaler:
        return Upscaler(load_model(self.model or default_model), self.ensemble, white, self.device)


@dataclass(frozen=True)
class Job:
    source: Path
    output: Path
    options: Options
    resume: bool = False
    """Whether a finished output is skipped. Otherwise it is an error."""


@dataclass
class Outcome:
    """What happened to one file. "ignored" is a file in a folder that is not a picture."""

    input: Path
    output: Path | None
    status: Literal["done", "skipped", "failed", "ignored"]
    width: int | None = None
    height: int | None = None
    frames: int | None = None
    seconds: float = 0
    notes: list[str] = field(default_factory=list)
    error: str | None = None


def already_there(job: Job) -> AcutanceError:
    return AcutanceError(f"{job.output} already exists: pass --overwrite to replace it")
