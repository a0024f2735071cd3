"""acutance upscale"""

import dataclasses
import json
import shutil
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from acutance.cli.options import DEVICE_HELP
from acutance.cli.terminal import SetProgress, printable, progress_bar, say
from acutance.errors import AcutanceError
from acutance.jobs.job import Job, Options, Outcome

STREAM = "-"

_SIZE, _FILES, _VIDEO, _BATCH = "Size and model", "Pictures", "Video", "Many files and limits"


def _option(panel: str, description: str, *names: str, metavar: str | None = None) -> object:
    return Option(*names, description=description, rich_help_panel=panel, metavar=metavar)


def upscale(
    inputs: Annotated[
        list[str],
        Argument(
            metavar="INPUT...", description="Pictures, videos or folders; - reads standard input."
        ),
    ],
    output: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            metavar="OUT",
            description="A file, a folder, or - for standard output. Default: beside the input.",
        ),
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", description="Replace outputs that exist.")
    ] = False,
    scale: Annotated[
        float | None, _option(_SIZE, "Any number above 1. Default: 2.", "--scale", "-s")
    ] = None,
    width: Annotated[int | None, _option(_SIZE, "The result's width, in place of a scale.")] = None,
    height: Annotated[int | None, _option(_SIZE, "The result's height, likewise.")] = None,
    model: Annotated[
        str | None,
        _option(
            _SIZE,
            "See 'acutance models'. Default: photo, or photo-fast for video.",
            metavar="NAME_OR_PATH",
        ),
    ] = None,
    ensemble: Annotated[
        bool,
        _option(
            _SIZE,
            "Average eight flips and turns: a little better, eight times slower.",
            "--ensemble",
        ),
    ] = False,
    device: Annotated[str, _option(_SIZE, DEVICE_HELP)] = Options.device,
    format: Annotated[
        str | None,
        _option(_FILES, "jpeg, png, tiff, webp, avif, heic, gif or bmp. Default: the input's."),
    ] = None,
    quality: Annotated[
        int | None, _option(_FILES, "1 to 100, for JPEG, WebP, AVIF and HEIC.")
    ] = None,
    dpi: Annotated[
        float | None, _option(_FILES, "Default: the resolution that keeps the print size.")
    ] = None,
    strip: Annotated[
        bool, _option(_FILES, "Drop EXIF, XMP and text. Colour tags stay.", "--strip")
    ] = False,
    codec: Annotated[str | None, _option(_VIDEO, "h264, hevc, av1, vp9 or ffv1.")] = None,
    crf: Annotated[
        float | None, _option(_VIDEO, "Lower is better and larger. Default: visually lossless.")
    ] = None,
    start: Annotated[float, _option(_VIDEO, "Where to begin.", metavar="SECONDS")] = 0,
    duration: Annotated[
        float | None, _option(_VIDEO, "How much to enlarge.", metavar="SECONDS")
    ] = None,
    as_json: Annotated[
        bool, _option(_BATCH, "Print a line of JSON for each file.", "--json")
    ] = False,
    cluster: Annotated[
        str | None, _option(_BATCH, "A dask.distributed scheduler.", metavar="ADDRESS")
    ] = None,
    max_pixels: Annotated[
        int, _option(_BATCH, "Refuse inputs that declare more.")
    ] = Options.max_pixels,
    max_frames: Annotated[
        int, _option(_BATCH, "Refuse animations and documents with more.")
    ] = Options.max_frames,
) -> None:
    """Enlarge pictures, folders of pictures, and video."""
    from acutance.jobs.batch import execute
    from acutance.jobs.planning import plan

    given = locals()
    options = Options(**{field.name: given[field.name] for field in dataclasses.fields(Options)})
    to_stream = output == STREAM or (output is None and inputs == [STREAM])
    many = len(inputs) > 1 or Path(inputs[0]).is_dir()
    if many and (to_stream or STREAM in inputs):
        raise AcutanceError("standard input and output carry one file, not several")
    if to_stream and (as_json or sys.stdout.isatty()):
        raise AcutanceError(
            "standard output must be free for the picture: redirect it, without --json"
        )
    with ExitStack() as stack:
        scratch = None
        if to_stream or inputs == [STREAM]:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            inputs = [_saved_stdin(scratch) if inputs == [STREAM] else inputs[0]]
        planned = plan(inputs, f"{scratch}/out/" if to_stream else output, options, resume=many)
        if not planned.jobs and not any(outcome.error for outcome in planned.settled):
            raise AcutanceError(f"{', '.join(inputs)}: no pictures found (name videos one by one)")
        tally = _Tally(len(planned.jobs), stack.enter_context(progress_bar("Enlarging")))
        for outcome in stack.enter_context(closing(execute(planned, cluster, tally.advance))):
            if scratch and outcome.error:
                outcome.error = outcome.error.replace(str(scratch / "stdin"), "standard input")
            tally.add(outcome)
            if to_stream and outcome.output and not outcome.error:
                with outcome.output.open("rb") as result:
                    shutil.copyfileobj(result, sys.stdout.buffer)
            _report(outcome, as_json, quiet=to_stream or many)
    if many:
        say(tally.summary())
    for error in tally.errors:
        say(f"acutance: {error}")
    raise typer.Exit(1 if tally.errors else 0)


def _saved_stdin(folder: Path) -> str:
    path = folder / "stdin"
    with path.open("wb") as file:
        shutil.copyfileobj(sys.stdin.buffer, file)
    return str(path)


def _report(outcome: Outcome, as_json: bool, quiet: bool) -> None:
    if as_json:
        print(json.dumps(dataclasses.asdict(outcome), default=str), flush=True)
        return
    for note in outcome.notes:
        say(f"{outcome.input}: note: {note}")
    if outcome.status == "done" and not quiet:
        print(printable(f"{outcome.output} ({outcome.width}x{outcome.height})"))


class _Tally:
    """Counts outcomes, and moves the bar for the jobs under way."""

    def __init__(self, total: int, set_progress: SetProgress) -> None:
        self.errors: list[str] = []
        self._counts: Counter[str] = Counter()
        self._total, self._set_progress = total, set_progress
        self._partly: dict[Path, float] = {}
        self._finished = self._frames = 0
        self._started = time.monotonic()

    def advance(self, job: Job, done: float, frames: int | None) -> None:
        self._partly[job.source] = done
        self._frames += frames or 0
        self._show()

    def add(self, outcome: Outcome) -> None:
        self._counts[outcome.status] += 1
        self._partly.pop(outcome.input, None)
        self._finished += outcome.output is not None
        if outcome.error:
            self.errors.append(outcome.error)
        self._show()

    def _show(self) -> None:
        remark = f"{self._finished}/{self._total} files" if self._total > 1 else ""
        if self._frames:
            remark += f" {self._frames / (time.monotonic() - self._started):.1f} fps"
        done = self._finished + sum(self._partly.copy().values())
        self._set_progress(done / max(self._total, 1), remark)

    def summary(self) -> str:
        words = {
            "done": "enlarged",
            "skipped": "skipped (already done)",
            "ignored": "passed over (not pictures)",
            "failed": "failed",
        }
        counts = self._counts
        return ", ".join(f"{counts[key]} {word}" for key, word in words.items() if counts[key])
