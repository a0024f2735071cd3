"""What the server holds for the page: its pictures and jobs, in one temporary folder."""

import os
import secrets
import shutil
import tempfile
import threading
import time
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

from fastapi import HTTPException

from acutance.jobs.job import Job, Options, Outcome
from acutance.jobs.running import run_job
from acutance.web.guard import busy
from acutance.web.previews import Previews
from acutance.web.settings import Rules
from acutance.web.uploads import Upload

_AT_ONCE = 2
_IDLE_SECONDS = 3600
_MAX_STORED_BYTES = 8 * 10**9


class Task:
    """A job on the shared workers, which can be watched and cancelled."""

    def __init__(self, upload: Upload, job: Job, workers: ThreadPoolExecutor) -> None:
        self.upload, self.job = upload, job
        self.progress = 0.0
        self._cancelled = threading.Event()
        self.outcome: Future[Outcome] = workers.submit(run_job, job, self._report)

    def _report(self, job: Job, done: float, frames: int | None) -> None:
        if self._cancelled.is_set():
            raise CancelledError
        self.progress = done

    def discard(self) -> None:
        """Stop the job, and remove what it wrote once it has stopped."""
        self._cancelled.set()
        self.outcome.cancel()
        folder = self.job.output.parent
        self.outcome.add_done_callback(lambda _: shutil.rmtree(folder, ignore_errors=True))


@dataclass
class Held:
    """One of the page's pictures, with its latest job."""

    upload: Upload
    previews: Previews
    task: Task | None = None
    used: float = field(default_factory=time.monotonic)


class Workspace:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._root = Path(tempfile.mkdtemp(prefix="acutance-"))
        self._held: dict[str, Held] = {}
        self._lock = threading.RLock()
        self._workers = ThreadPoolExecutor(_AT_ONCE, "acutance-job")
        self.preview_turns = threading.Semaphore(_AT_ONCE)

    def receive(self, content: BinaryIO, name: str | None) -> Upload:
        return Upload(content, name, self._root, self._rules)

    def start(self, upload: Upload, options: Options) -> Task:
        return Task(upload, upload.job(replace(options, device=self._rules.device)), self._workers)

    def hold(self, upload: Upload) -> str:
        try:
            self._check_room()
            with upload.naming(), self.preview_turns:
                held = Held(upload, Previews(upload))
        except BaseException:
            upload.remove()
            raise
        self._held[key := secrets.token_urlsafe(16)] = held
        return key

    def get(self, key: str) -> Held:
        if not (held := self._held.get(key)):
            raise HTTPException(404, "this picture is no longer here: add it again")
        held.used = time.monotonic()
        return held

    def restart(self, held: Held, options: Options) -> None:
        with self._lock:
            tasks = [each.task for each in self._held.copy().values() if each is not held]
            if sum(not task.outcome.done() for task in tasks if task) >= self._rules.queue:
                raise busy()
            self._check_room()
            task = self.start(held.upload, options)
            self.cancel(held)
            held.task = task

    def cancel(self, held: Held) -> None:
        with self._lock:
            if held.task:
                held.task.discard()
            held.task = None

    def drop(self, key: str) -> None:
        if held := self._held.pop(key, None):
            task = held.task
            self.cancel(held)
            if task:
                task.outcome.add_done_callback(lambda _: held.upload.remove())
            else:
                held.upload.remove()

    def drop_idle(self) -> None:
        """For pages that closed without saying so."""
        for key, held in self._held.copy().items():
            if time.monotonic() > held.used + _IDLE_SECONDS:
                self.drop(key)

    def close(self) -> None:
        for key in list(self._held):
            self.drop(key)
        self._workers.shutdown(cancel_futures=True)
        shutil.rmtree(self._root, ignore_errors=True)

    def _check_room(self) -> None:
        stored = 0
        for folder, _, names in os.walk(self._root):
            with suppress(FileNotFoundError):  # other requests come and go
                stored += sum(Path(folder, name).stat().st_size for name in names)
        if stored > _MAX_STORED_BYTES:
            raise HTTPException(507, "the server holds too many pictures: remove some first")
