"""Enlarging one picture file, with all its frames and tags."""

from dataclasses import replace

from acutance.errors import AcutanceError
from acutance.imaging.strips import Size
from acutance.jobs.job import Job, Outcome, already_there
from acutance.media.formats import require_format
from acutance.media.picture import Frame, Limits
from acutance.media.reading import open_picture
from acutance.media.writing import save_picture, strip_metadata
from acutance.runtime.catalog import DEFAULT_MODEL
from acutance.runtime.pipeline import OnProgress, watched
from acutance.runtime.sizing import check_result


def enlarge_still(job: Job, on_progress: OnProgress) -> Outcome:
    options = job.options
    picture = open_picture(job.source, options.limits)
    sizes = [options.target.size(frame.strips.size) for frame in picture.frames]
    check_result(sizes, options.max_result_pixels)
    outcome = Outcome(job.source, job.output, "done", sizes[0].width, sizes[0].height, len(sizes))
    if job.output.exists() and not options.overwrite:
        if not (job.resume and _has_size(job, sizes[0])):
            raise already_there(job)
        return replace(outcome, status="skipped")
    upscaler = options.upscaler(DEFAULT_MODEL)

    def enlarged(index: int, frame: Frame) -> Frame:
        old, new = frame.strips.size, sizes[index]
        dpi = frame.dpi and (
            frame.dpi[0] * new.width / old.width,
            frame.dpi[1] * new.height / old.height,
        )
        strips = watched(
            upscaler.strips(frame.strips, new),
            lambda done: on_progress((index + done) / len(sizes)),
        )
        return replace(frame, strips=strips, dpi=(options.dpi, options.dpi) if options.dpi else dpi)

    picture.frames = [enlarged(index, frame) for index, frame in enumerate(picture.frames)]
    if options.strip:
        strip_metadata(picture)
    format = require_format(options.format or job.output.suffix or picture.format.name)
    save_picture(picture, job.output, format, options.quality)
    return replace(outcome, notes=picture.notes)


def _has_size(job: Job, size: Size) -> bool:
    """An output of another size is not this job's work, so skipping it would mislead."""
    try:
        limits = Limits(job.options.max_result_pixels, job.options.max_frames)
        return open_picture(job.output, limits).frames[0].strips.size == size
    except AcutanceError:
        return False
