"""The library's calls for files."""

import os
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from acutance.atomic import remove_leftovers
from acutance.errors import AcutanceError, require_extra
from acutance.jobs.job import Options, Outcome
from acutance.jobs.planning import Plan, StrPath, plan
from acutance.jobs.running import OnJobProgress, run_here
from acutance.runtime.devices import find_device
from acutance.runtime.model import ModelChoice, load_model


def upscale_file(
    source: StrPath,
    output: StrPath | None = None,
    scale: float | None = None,
    model: ModelChoice | None = None,
    **options: Any,
) -> Outcome:
    """Enlarge one picture or video file, by default to `photo_x2.jpg` beside `photo.jpg`.

    `options` are those of `acutance upscale`: width, height, ensemble, device, format,
    quality, dpi, strip, overwrite, max_pixels, max_frames, codec, crf, start and duration.

    Raises:
        AcutanceError: The file could not be enlarged. Nothing was written.
    """
    if Path(source).is_dir():
        raise AcutanceError(f"{source}: this is a folder: use upscale_files")
    (outcome,) = execute(
        plan([source], output, Options(scale=scale, model=model, **options), False)
    )
    if outcome.error:
        raise AcutanceError(outcome.error)
    return outcome


def upscale_files(
    inputs: StrPath | Sequence[StrPath],
    output: StrPath | None = None,
    scale: float | None = None,
    model: ModelChoice | None = None,
    *,
    cluster: str | None = None,
    on_outcome: Callable[[Outcome], None] | None = None,
    **options: Any,
) -> list[Outcome]:
    """Enlarge files and folders into the folder `output`, skipping results that are there.

    A bad file does not raise: its outcome has the status "failed". `on_outcome` is called as
    each file finishes, and `cluster` is the address of a dask.distributed scheduler.
    """
    inputs = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    planned = plan(inputs, output, Options(scale=scale, model=model, **options), True)
    outcomes = []
    with closing(execute(planned, cluster)) as finishing:
        for outcome in finishing:
            outcomes.append(outcome)
            if on_outcome:
                on_outcome(outcome)
    return sorted(outcomes, key=lambda outcome: outcome.input)


def execute(
    planned: Plan, cluster: str | None = None, on_progress: OnJobProgress | None = None
) -> Generator[Outcome, None, None]:
    """Outcomes as they finish. Closing the generator cancels the work under way."""
    jobs = planned.jobs
    if jobs and jobs[0].options.model is not None:
        load_model(jobs[0].options.model)  # one message for a bad model, not one for each file
    if jobs and not cluster:
        find_device(jobs[0].options.device)
    yield from planned.settled
    outputs = [job.output for job in jobs]
    remove_leftovers(outputs)
    if cluster:
        require_extra("cluster", "distributed")
        from acutance.jobs.cluster import run_on_cluster

        yield from run_on_cluster(jobs, cluster, on_progress)
        remove_leftovers(outputs)  # of workers that died
    else:
        yield from run_here(jobs, on_progress)
