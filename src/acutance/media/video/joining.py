"""The finished file: the segments end to end, with the source's other tracks and its chapters."""

import heapq
import math
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
from av import VideoStream
from av.container import InputContainer, OutputContainer
from av.stream import Discard, Disposition

from acutance.errors import AcutanceError
from acutance.media.video.clip import Clip
from acutance.media.video.encoding import FIRST_TIME_TAG, Encoding, tag_stream
from acutance.media.video.source import DamagedVideo, decoding, fraction, open_source, url
from acutance.media.video.tracks import Carrier, carry, fresh_tags, label_like

_MUXERS = {"mp4": "mp4", "m4v": "mp4", "mov": "mov", "mkv": "matroska", "webm": "webm"}
# Shifting every track to avoid the sound's lead-in would change the frames' times.
_OPTIONS = {"avoid_negative_ts": "disabled"}
_LEAD_IN_SECONDS = 0.1
_SLACK_SECONDS = 30
"""How far out of order a file may store its tracks."""


class Window(NamedTuple):
    """The part of the clip that is kept, in seconds. It moves to start at zero."""

    start: Fraction | None
    stop: Fraction | float

    def moved(self, begin: int, length: int, tick: Fraction) -> tuple[int, int] | None:
        """A span's new place, cut to the window; None if it lies outside."""
        shift = round((self.start or 0) / tick)
        first = begin if self.start is None else max(begin, shift)
        last = begin + length if self.stop == math.inf else min(begin + length, self.stop // tick)
        inside = first < last or (length == 0 and first == last)
        return (first - shift, int(last) - first) if inside else None


def muxer_for(extension: str) -> str:
    if muxer := _MUXERS.get(extension.lower().lstrip(".")):
        return muxer
    raise AcutanceError(f"cannot write video as {extension!r}: choose from {', '.join(_MUXERS)}")


def join(
    clip: Clip,
    encoding: Encoding,
    segments: Sequence[Path],
    window: Window,
    path: Path,
    muxer: str,
    keep_tags: bool,
    notes: list[str],
) -> int:
    """Write the file, and return how many frames it holds."""
    segments = [segment for segment in segments if segment.stat().st_size]
    if not segments:
        raise DamagedVideo.because("no frame decodes")
    options = dict(_OPTIONS)
    if muxer in ("mp4", "mov"):
        options |= {
            "movflags": "+faststart",
            "movie_timescale": str(max(clip.tick.denominator, 1000)),
        }
    with (
        open_source(clip.path) as source,
        av.open(url(path), "w", format=muxer, container_options=options) as out,
    ):
        video = _add_video(out, segments[0], clip)
        tag_stream(video, clip.look, encoding)
        label_like(video, source.streams[clip.track])
        carriers = _add_others(source, out, clip, notes)
        out.set_chapters(list(_chapters(source, window)))
        out.metadata.update(fresh_tags(source.metadata) if keep_tags else {})
        if not keep_tags:
            for track in out.streams:
                track.metadata.pop("creation_time", None)
        frames = 0
        with closing(_video_packets(segments, video, clip, window)) as pictures:
            others = _other_packets(source, carriers, window)
            for packet in heapq.merge(pictures, others, key=_seconds):
                frames += packet.stream_index == video.index
                out.mux(packet)
    return frames


def _seconds(packet: Any) -> Fraction:
    return Fraction(((packet.pts if packet.dts is None else packet.dts) or 0) * packet.time_base)


def _add_video(out: OutputContainer, segment: Path, clip: Clip) -> VideoStream:
    with open_source(segment) as example:
        video = out.add_stream_from_template(example.streams.video[0], opaque=True)
    video.codec_context.framerate = clip.rate
    if matrix := clip.look.display_matrix:
        video.set_display_matrix([*matrix[:6], 0, 0, matrix[8]])  # the offsets are for the old size
    if video.codec_context.name == "hevc" and out.format.name != "matroska":
        video.codec_context.codec_tag = "hvc1"  # the only one that Apple's players take
    return video


def _add_others(
    source: InputContainer, out: OutputContainer, clip: Clip, notes: list[str]
) -> dict[int, Carrier]:
    carriers = {}
    for stream in source.streams:
        chapter_titles = stream.type == "data" and stream.name == "bin_data" and source.chapters()
        wanted = stream.index != clip.track and not chapter_titles
        if wanted and (carrier := carry(stream, out, notes)):
            carriers[stream.index] = carrier
        else:
            stream.discard = Discard.all
    return carriers


def _chapters(source: InputContainer, window: Window) -> Iterator[Any]:
    for chapter in source.chapters():
        tick = fraction(chapter["time_base"] or 1)
        if span := window.moved(chapter["start"], chapter["end"] - chapter["start"], tick):
            yield chapter | {"start": span[0], "end": sum(span)}


def _video_packets(
    segments: Sequence[Path], video: VideoStream, clip: Clip, window: Window
) -> Generator[Any, None, None]:
    for segment in segments:
        with open_source(segment) as part:
            begins = int(part.metadata[FIRST_TIME_TAG]) * clip.tick - (window.start or 0)
            for packet in part.demux():
                if packet.size:
                    packet.pts = packet.dts = (packet.pts or 0) + round(begins / packet.time_base)
                    packet.stream = video
                    yield packet


def _other_packets(
    source: InputContainer, carriers: dict[int, Carrier], window: Window
) -> Iterator[Any]:
    if not carriers:
        return
    with decoding():
        for packet in source.demux([source.streams[index] for index in carriers]):
            if not packet.size:
                continue
            if _seconds(packet) > window.stop + _SLACK_SECONDS:
                break
            if _move_into(window, packet):
                yield from carriers[packet.stream_index](packet)
        for carrier in carriers.values():
            yield from carrier(None)


def _move_into(window: Window, packet: Any) -> bool:
    """Shift a packet's times to the window's, and say whether it belongs there."""
    if Disposition.attached_pic in packet.stream.disposition:
        return True
    time = (packet.dts if packet.pts is None else packet.pts) or 0
    if packet.is_discard and time * packet.time_base < -_LEAD_IN_SECONDS:
        return False  # trimmed away by an edit list, which only MP4 and MOV have
    span = window.moved(time, packet.duration or 0, fraction(packet.time_base))
    if span is None or (
        packet.stream.type != "subtitle" and time * packet.time_base < (window.start or -math.inf)
    ):
        return False
    packet.dts = span[0] if packet.dts is None else packet.dts + span[0] - time
    packet.pts = span[0]
    if packet.stream.type == "subtitle":  # only a line of text can be cut short
        packet.duration = span[1]
    return True
