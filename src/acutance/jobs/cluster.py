"""Running jobs on dask.distributed workers that see the same files under the same paths."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from distributed import Client, KilledWorker, as_completed

from acutance.errors import AcutanceError, first_line
from acutance.jobs.job import Job, Outcome
from acutance.jobs.running import OnJobProgress, holds_video, run_job
from acutance.runtime.catalog import portable_name
from acutance.runtime.model import load_model

if TYPE_CHECKING:
    from acutance.jobs.video import Segments

_CONNECT_SECONDS = 10


def run_on_cluster(
    jobs: Sequence[Job], address: str, on_progress: OnJobProgress | None
) -> Iterator[Outcome]:
    """A task for each picture and each video segment. Dask repeats a dead worker's tasks."""
    with _connect(address) as client:

        def run_segments(segments: "Segments", indices: Sequence[int]) -> Iterator[int]:
            portable = replace(segments, job=_portable(segments.job))
            tasks = client.map(portable.encode_one, indices, pure=False)
            return (task.result() for task in as_completed(tasks, client.loop))

        stills = [job for job in jobs if not holds_video(job)]
        tasks = {client.submit(run_job, _portable(job), pure=False): job for job in stills}
        for task in as_completed(tasks, client.loop):
            yield _outcome(task, tasks[task])
        for job in filter(holds_video, jobs):
            yield run_job(job, on_progress, run_segments)


def _connect(address: str) -> Any:
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise AcutanceError(f"{address}: cannot reach the cluster: {first_line(error)}") from error
    try:
        client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
    except TimeoutError as error:
        client.close()
        raise AcutanceError(f"{address}: the cluster has no workers") from error
    return client


def _portable(job: Job) -> Job:
    """Workers have their own working folder and their own copy of the shipped models."""
    model = job.options.model
    if model is not None:
        folder = load_model(model).folder
        model = portable_name(folder) or folder
    options = replace(job.options, model=model)
    return Job(job.source.absolute(), job.output.absolute(), options, resume=True)


def _outcome(task: Any, job: Job) -> Outcome:
    try:
        outcome: Outcome = task.result()
        return replace(outcome, input=job.source, output=job.output)
    except KilledWorker:
        error = f"{job.source}: every worker that tried it died"
        return Outcome(job.source, job.output, "failed", error=error)
