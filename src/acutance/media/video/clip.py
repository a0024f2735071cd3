"""A clip's picture track: when its frames are shown, and decoding any run of them."""

import itertools
import math
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av import VideoFrame, VideoStream
from av.container import InputContainer
from av.stream import Discard, Disposition
from numpy.typing import NDArray

from acutance.errors import AcutanceError
from acutance.media.picture import Limits
from acutance.media.video.look import Look, look_of
from acutance.media.video.planes import progressive
from acutance.media.video.source import (
    DamagedVideo,
    check_complete,
    decoding,
    fraction,
    open_source,
)

_ASSUMED_RATE = Fraction(25)


@dataclass(frozen=True)
class Clip:
    """Times are in ticks, and are the file's own."""

    path: Path
    track: int
    tick: Fraction
    rate: Fraction
    origin: Fraction
    """The time in seconds that players show as zero."""
    delay: int
    """AVI stores only when frames are decoded, which is this much after they are due."""
    look: Look

    def times(self, start: float, stop: float) -> NDArray[np.int64]:
        """When each frame from `start` up to `stop` is shown, read without decoding."""
        with open_source(self.path) as container, decoding():
            packets = (p for p in container.demux(_alone(container, self.track)) if p.size)
            packets_in_time = itertools.takewhile(lambda p: (p.dts or 0) < stop, packets)
            in_order = container.format.name == "avi"
            stamps = (p.dts if in_order else p.pts for p in packets_in_time if not p.is_discard)
            times = np.unique(np.fromiter((t for t in stamps if t is not None), np.int64))
        return times[(times >= start) & (times < stop)]

    def frames(self, start: float, stop: float) -> Generator[VideoFrame, None, None]:
        """Progressive planar frames, from `start` up to `stop`."""
        with closing(self._decoded_from(start)) as decoded, decoding():
            for frame in progressive(decoded, self.look, self.tick):
                assert frame.pts is not None
                if frame.pts >= stop:
                    return
                if frame.pts >= start:
                    yield frame

    def _decoded_from(self, start: float) -> Generator[VideoFrame, None, None]:
        """Frames from some time before `start`. A seek can land too late, so it is checked."""
        lead = 1
        while True:
            from_the_top = (start - lead) * self.tick <= self.origin
            with open_source(self.path) as container:
                stream = _alone(container, self.track)
                if not from_the_top:
                    container.seek(int(start) - lead, stream=stream)
                frames = _decoded(container, stream, self.delay)
                first = next(frames, None)
                if from_the_top or (first and (first.pts or 0) < start):
                    for frame in itertools.chain(filter(None, [first]), frames):
                        if frame.is_corrupt and (frame.pts or 0) >= start:
                            raise DamagedVideo.because(f"at {frame.time:.1f} seconds")
                        yield frame
                    return
            lead = max(4 * lead, math.ceil(1 / self.tick))


def open_clip(path: Path, limits: Limits, notes: list[str]) -> Clip:
    check_complete(path)
    with open_source(path) as container, decoding():
        moving = [
            s for s in container.streams.video if Disposition.attached_pic not in s.disposition
        ]
        if not moving:
            raise AcutanceError("the file has no video track")
        stream = max(moving, key=lambda each: Disposition.default in each.disposition)
        if stream.codec_context is None:
            raise AcutanceError("its video codec cannot be decoded")
        limits.check(1, stream.codec_context.width * stream.codec_context.height)
        first = next(_decoded(container, _alone(container, stream.index), 0), None)
        if first is None or not stream.time_base:
            raise DamagedVideo.because("no frame decodes")
        return Clip(
            path=path.absolute(),
            track=stream.index,
            tick=fraction(stream.time_base),
            rate=fraction(stream.average_rate or stream.guessed_rate or _ASSUMED_RATE),
            origin=Fraction(max(container.start_time or 0, 0), av.time_base),
            delay=(first.pts or 0) - (stream.start_time or 0)
            if container.format.name == "avi"
            else 0,
            look=look_of(first, stream, notes),
        )


def _alone(container: InputContainer, track: int) -> VideoStream:
    for stream in container.streams:
        if stream.index != track:
            stream.discard = Discard.all
    return next(stream for stream in container.streams.video if stream.index == track)


def _decoded(container: InputContainer, stream: VideoStream, delay: int) -> Iterator[VideoFrame]:
    """Frames with rising times. One that has no time of its own follows the one before."""
    in_order = container.format.name == "avi"
    previous, length = None, 1
    for frame in container.decode(stream):
        time = frame.dts if in_order else frame.best_effort_timestamp
        time = None if time is None else time - delay
        if previous is not None:
            time = previous + length if time is None else max(time, previous + 1)
        frame.pts = previous = time or 0
        frame.time_base, length = stream.time_base, frame.duration or 1
        yield frame
