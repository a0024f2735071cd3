"""One uploaded file, and enlarging it exactly as the command would."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from fastapi import HTTPException

from acutance.errors import AcutanceError
from acutance.imaging.strips import Size
from acutance.jobs.job import Job, Options
from acutance.jobs.planning import plan
from acutance.media.formats import require_format
from acutance.media.picture import Picture
from acutance.media.reading import open_picture
from acutance.runtime.sizing import check_result
from acutance.web.settings import Rules

_LONGEST_STEM = 200


class Upload:
    """The user's file name is only ever text. On disk, the file has a name of ours."""

    def __init__(self, content: BinaryIO, name: str | None, root: Path, rules: Rules) -> None:
        name = "".join(filter(str.isprintable, re.split(r"[\\/]", name or "")[-1])).strip(". ")
        given = PureWindowsPath("_" + (name or "picture"))
        self.stem = given.stem[1:][:_LONGEST_STEM].replace(":", "_")
        suffix = given.suffix if re.fullmatch(r"\.\w{1,5}", given.suffix, re.ASCII) else ""
        self.name = self.stem + suffix
        self.folder = Path(tempfile.mkdtemp(dir=root))
        self.path = self.folder / f"upload{suffix}"
        self._rules = rules
        try:
            with self.path.open("wb") as file:
                shutil.copyfileobj(content, file)
            with self.naming():
                picture = open_picture(self.path)
                self.sizes = [frame.strips.size for frame in picture.frames]
                self.check_output(self.sizes)  # whatever the scale, it cannot shrink
        except BaseException:
            self.remove()
            raise

    def open(self) -> Picture:
        return open_picture(self.path)

    def job(self, options: Options) -> Job:
        with self.naming():
            if options.format:
                require_format(options.format)
            self.check_output([options.target.size(size) for size in self.sizes])
            (job,) = plan([self.path], f"{tempfile.mkdtemp(dir=self.folder)}/", options, False).jobs
        return job

    def result_name(self, job: Job) -> str:
        return f"{self.stem}_{job.options.target.label}{job.output.suffix}"

    def check_output(self, sizes: list[Size]) -> None:
        try:
            check_result(sizes, self._rules.max_output_pixels)
        except AcutanceError as error:
            raise HTTPException(413, f"{self.name}: {error}") from error

    def in_plain_words(self, message: str) -> str:
        """An error with the user's name for the file, and none of the server's paths."""
        message = message.removeprefix(f"{self.path}: ")
        cause = re.sub(re.escape(str(self.folder)) + r"[^\s:]*", "the file", message)
        return f"{self.name}: {cause}"

    @contextmanager
    def naming(self) -> Iterator[None]:
        try:
            yield
        except AcutanceError as error:
            raise AcutanceError(self.in_plain_words(str(error))) from error

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
