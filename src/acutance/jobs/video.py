"""Enlarging one video, in segments that outlive a kill and can go to a cluster."""

import hashlib
import itertools
import math
import shutil
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import av

from acutance.atomic import hidden_prefix, replacing, writing
from acutance.errors import AcutanceError
from acutance.imaging.strips import Size
from acutance.jobs.frames import enlarged_frames
from acutance.jobs.job import Job, Outcome, already_there
from acutance.media.picture import Limits
from acutance.media.video.clip import Clip, open_clip
from acutance.media.video.encoding import Encoding, choose_encoding, write_segment
from acutance.media.video.joining import Window, join, muxer_for
from acutance.media.video.source import DamagedVideo
from acutance.runtime.catalog import DEFAULT_VIDEO_MODEL
from acutance.runtime.devices import find_device
from acutance.runtime.pipeline import Upscaler

# What a kill can lose: some ten seconds of work with the default model on two cores.
_SEGMENT_PIXELS = 500_000_000
_SEGMENT_FRAMES = (12, 250)
_REFERENCE_PARAMETERS = 30_000

OnFrames = Callable[[float, int | None], None]


@dataclass(frozen=True)
class Segments:
    """All that a worker needs to make any one segment. Segment i ends where i + 1 starts."""

    job: Job
    clip: Clip
    encoding: Encoding
    bounds: tuple[float, ...]
    folder: Path

    def path(self, index: int) -> Path:
        return self.folder / f"{index:06}.mp4"

    def encode(self, indices: range, on_frame: Callable[[], None]) -> None:
        """Make consecutive segments, in one pass of the decoder."""
        upscaler = _upscaler(self.job, self.clip)
        with (
            closing(
                self.clip.frames(self.bounds[indices.start], self.bounds[indices.stop])
            ) as small,
            closing(enlarged_frames(small, self.clip.look, upscaler, self.encoding)) as large,
        ):

            def segment_of(frame: av.VideoFrame) -> int:
                on_frame()
                return bisect_right(self.bounds, frame.pts or 0) - 1

            for index, frames in itertools.groupby(large, segment_of):
                path = self.path(index)
                with writing(self.job.output, av.FFmpegError), replacing(path) as partial:
                    write_segment(frames, partial, self.clip, self.encoding)
        for index in indices:
            self.path(index).touch()  # a segment may have had no frame that shows

    def encode_one(self, index: int) -> int:
        self.encode(range(index, index + 1), lambda: None)
        return index


SegmentRunner = Callable[[Segments, Sequence[int]], Iterator[int]]
"""Makes segments elsewhere, and yields the index of each as it is done."""


def enlarge_video(job: Job, report: OnFrames, run_segments: SegmentRunner | None) -> Outcome:
    options, notes = job.options, list[str]()
    muxer = muxer_for(options.format or job.output.suffix)
    clip = open_clip(job.source, options.limits, notes)
    turn = -1 if clip.look.sideways else 1  # a width means the width on the screen
    size = Size(*options.target.size(Size(*clip.look.size[::turn]))[::turn])
    encoding = choose_encoding(clip.look, size, muxer, options.codec, options.crf, notes)
    height, width = encoding.size[::turn]
    outcome = Outcome(job.source, job.output, "done", width, height, notes=notes)
    if job.output.exists() and not options.overwrite:
        if not (job.resume and _has_size(job.output, encoding.size)):
            raise already_there(job)
        return replace(outcome, status="skipped", notes=[])
    start = clip.origin + Fraction(str(options.start))
    stop = start + Fraction(str(options.duration)) if options.duration else math.inf
    window = Window(start if options.start else None, stop)
    bounds, total = _bounds(clip, window, _frames_per_segment(_upscaler(job, clip), size))
    segments = Segments(job, clip, encoding, bounds, _work_folder(job, clip, encoding, bounds))
    try:
        _make_missing(segments, total, report, run_segments)
        paths = [segments.path(index) for index in range(len(bounds) - 1)]
        with writing(job.output, av.FFmpegError), replacing(job.output) as partial:
            outcome.frames = join(
                clip, encoding, paths, window, partial, muxer, not options.strip, notes
            )
    except BaseException as error:
        if isinstance(error, DamagedVideo) or not any(segments.folder.glob("*.mp4")):
            shutil.rmtree(segments.folder)
        raise
    shutil.rmtree(segments.folder)
    return outcome


def _upscaler(job: Job, clip: Clip) -> Upscaler:
    return job.options.upscaler(DEFAULT_VIDEO_MODEL, white=2**clip.look.bits - 1)


def _has_size(path: Path, size: Size) -> bool:
    try:
        return open_clip(path, Limits(), []).look.size == size
    except AcutanceError:
        return False


def _frames_per_segment(upscaler: Upscaler, size: Size) -> int:
    card = upscaler.model.card
    cost = max(card.parameters / len(card.scales) / _REFERENCE_PARAMETERS, 1) * 8**upscaler.ensemble
    least, most = _SEGMENT_FRAMES
    return min(max(int(_SEGMENT_PIXELS / cost / math.prod(size)), least), most)


def _bounds(clip: Clip, window: Window, frames: int) -> tuple[tuple[float, ...], int]:
    """The segments' bounds in ticks, and how many frames lie between them."""
    start = -math.inf if window.start is None else math.ceil(window.start / clip.tick)
    stop = math.inf if window.stop == math.inf else math.ceil(window.stop / clip.tick)
    times = clip.times(start, stop)
    if not len(times):
        raise AcutanceError("it has no frames in the time that --start and --duration give")
    return (start, *times[frames::frames].tolist(), stop), len(times)


def _work_folder(job: Job, clip: Clip, encoding: Encoding, bounds: Sequence[float]) -> Path:
    """Named for all that shapes the segments, so that only the same job resumes from them."""
    upscaler, source = _upscaler(job, clip), job.source.stat()
    made_of = (source.st_size, source.st_mtime_ns, clip, encoding, bounds, job.options.target)
    device = find_device(upscaler.device)
    made_by = (upscaler.model.card.sha256, upscaler.ensemble, device, av.library_versions)
    mark = hashlib.sha256(ascii((made_of, made_by)).encode()).hexdigest()[:12]
    prefix = hidden_prefix(job.output)
    folder = job.output.absolute().with_name(f"{prefix}-{mark}.segments")
    with writing(job.output):
        for stale in set(folder.parent.glob(f"{prefix}-*.segments")) - {folder}:
            shutil.rmtree(stale)
        folder.mkdir(exist_ok=True)
    return folder


def _make_missing(
    segments: Segments, total: int, report: OnFrames, run_segments: SegmentRunner | None
) -> None:
    count = len(segments.bounds) - 1
    missing = [index for index in range(count) if not segments.path(index).exists()]
    done = total * (1 - len(missing) / count)

    def advance(frames: int = 1) -> None:
        nonlocal done
        done += frames
        report(min(done / total, 1), frames)

    if run_segments:
        for _ in run_segments(segments, missing):
            advance(round(total / count))
        return
    for _, run in itertools.groupby(enumerate(missing), lambda pair: pair[1] - pair[0]):
        indices = [index for _, index in run]
        segments.encode(range(indices[0], indices[-1] + 1), advance)
