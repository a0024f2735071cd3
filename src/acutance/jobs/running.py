"""Running jobs on this machine."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from typing import TYPE_CHECKING

from acutance.errors import AcutanceError, first_line, require_extra
from acutance.jobs.job import Job, Outcome
from acutance.jobs.stills import enlarge_still
from acutance.media.formats import is_video
from acutance.runtime.workers import core_count

if TYPE_CHECKING:
    from acutance.jobs.video import SegmentRunner

OnJobProgress = Callable[[Job, float, int | None], None]
"""Called with a job, the fraction of it that is done and, for video, the frames just made."""


def run_job(
    job: Job, on_progress: OnJobProgress | None = None, run_segments: "SegmentRunner | None" = None
) -> Outcome:
    """Do one job. A fault in the file or the disk becomes a failed outcome."""

    def report(done: float, frames: int | None = None) -> None:
        if on_progress:
            on_progress(job, done, frames)

    started = time.perf_counter()
    try:
        if holds_video(job):
            require_extra("video", "av")
            from acutance.jobs.video import enlarge_video

            outcome = enlarge_video(job, report, run_segments)
        else:
            outcome = enlarge_still(job, report)
    except (AcutanceError, MemoryError) as error:
        cause = "not enough memory" if isinstance(error, MemoryError) else first_line(error)
        outcome = Outcome(job.source, job.output, "failed", error=f"{job.source}: {cause}")
    outcome.seconds = round(time.perf_counter() - started, 3)
    return outcome


def holds_video(job: Job) -> bool:
    try:
        return is_video(job.source)
    except OSError:
        return False


def run_here(jobs: Sequence[Job], on_progress: OnJobProgress | None) -> Iterator[Outcome]:
    """Outcomes as they finish. Stopping early, as Ctrl-C does, cancels the jobs under way."""
    stopping = threading.Event()

    def report(job: Job, done: float, frames: int | None) -> None:
        if stopping.is_set():
            raise CancelledError
        if on_progress:
            on_progress(job, done, frames)

    # While some files decode or encode, the tiles of others keep the cores busy.
    # A video does that by itself, so videos take turns.
    pools = {False: ThreadPoolExecutor(core_count() + 1), True: ThreadPoolExecutor(1)}
    try:
        futures = [pools[holds_video(job)].submit(run_job, job, report) for job in jobs]
        yield from (future.result() for future in as_completed(futures))
    finally:
        stopping.set()
        for pool in pools.values():
            pool.shutdown(cancel_futures=True)
