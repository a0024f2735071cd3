"""Choosing a codec, and encoding a run of frames as a segment that joins on to the next."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
from av import VideoFrame, VideoStream
from av.video.frame import PictureType

from acutance.errors import AcutanceError
from acutance.imaging.strips import Size
from acutance.media.video.clip import Clip
from acutance.media.video.look import Look
from acutance.media.video.source import url

FIRST_TIME_TAG = "comment"
"""A segment starts at zero, and this tag holds its first frame's time in the clip."""

_MAX_SIDE = 16384
_KEYFRAME_INTERVAL = 250

os.environ.setdefault("SVT_LOG", "0")  # or the AV1 encoder prints its settings


class _Codec(NamedTuple):
    encoder: str
    containers: tuple[str, ...]
    crf: int | None
    """Visually lossless, at a preset that keeps up with the network."""
    options: dict[str, str]


# No B-frames: with frames stored in the order shown, segments join without overlap in time.
_CODECS = {
    "h264": _Codec(
        "libx264",
        ("mp4", "mov", "matroska"),
        16,
        {"preset": "veryfast", "x264-params": "bframes=0:stitchable=1"},
    ),
    "hevc": _Codec(
        "libx265",
        ("mp4", "mov", "matroska"),
        16,
        {"preset": "superfast", "x265-params": "bframes=0:open-gop=0:info=0:log-level=none"},
    ),
    "av1": _Codec("libsvtav1", ("mp4", "matroska", "webm"), 18, {"preset": "10"}),
    "vp9": _Codec(
        "libvpx-vp9",
        ("mp4", "matroska", "webm"),
        16,
        {"b": "0", "deadline": "realtime", "cpu-used": "6", "row-mt": "1", "lag-in-frames": "0"},
    ),
    "ffv1": _Codec("ffv1", ("matroska",), None, {"level": "3", "g": "1"}),
}
_ALIASES = {"h265": "hevc", "avc": "h264"}


@dataclass(frozen=True)
class Encoding:
    codec: str
    crf: float | None
    pixel_format: str
    pixel_aspect: Fraction
    uncropped: Size
    size: Size


def choose_encoding(
    look: Look, size: Size, muxer: str, codec: str | None, crf: float | None, notes: list[str]
) -> Encoding:
    """By default, what browsers play. A named codec keeps the clip's own chroma resolution."""
    subsampling = look.subsampling if codec else "420"
    if codec is None and look.bits > 8:
        codec = "hevc" if muxer == "mov" else "av1"
    codec = (codec or ("vp9" if muxer == "webm" else "h264")).lower()
    codec = _ALIASES.get(codec.removeprefix("lib"), codec)
    codec = next((name for name, each in _CODECS.items() if each.encoder == codec), codec)
    if codec not in _CODECS:
        raise AcutanceError(f"unknown codec {codec!r}: choose from {', '.join(_CODECS)}")
    if muxer not in _CODECS[codec].containers:
        raise AcutanceError(f"{muxer.upper()} cannot hold {codec}: choose MKV, or another codec")
    if max(size) > _MAX_SIDE:
        raise AcutanceError(
            f"the result would be {size.width}×{size.height}: video stops at 16,384"
        )
    subsampling = "420" if codec == "av1" else subsampling
    if subsampling != look.subsampling:
        notes.append("colour is stored as 4:2:0, for players; --codec hevc keeps the clip's layout")
    aspect = look.pixel_aspect
    if aspect != 1 and muxer in ("matroska", "webm") and codec not in ("h264", "hevc"):
        # These codecs leave the pixels' shape to the container, where PyAV cannot set it.
        stretch = float(aspect)
        size = Size(round(size.height / min(stretch, 1)), round(size.width * max(stretch, 1)))
        notes.append(f"stretched to square pixels, as their shape cannot be stored with {codec}")
        aspect = Fraction(1)
    stored = size if subsampling == "444" else Size(*(side // 2 * 2 for side in size))
    if stored != size:
        notes.append(f"cropped to {stored.width}×{stored.height}: its colour needs even sides")
    crf = _CODECS[codec].crf if crf is None or codec == "ffv1" else crf
    return Encoding(codec, crf, look.pixel_format(subsampling), aspect, size, stored)


def write_segment(frames: Iterable[VideoFrame], path: Path, clip: Clip, encoding: Encoding) -> None:
    """An MP4 file, whose time scale is the clip's own. With no frames, the file stays empty."""
    tick, unit = Fraction(1, clip.tick.denominator), clip.tick.numerator
    scales = {
        "video_track_timescale": str(tick.denominator),
        "movie_timescale": str(tick.denominator),
    }
    with av.open(url(path), "w", format="mp4", container_options=scales) as container:
        stream = container.add_stream(
            _CODECS[encoding.codec].encoder, clip.rate, _options(encoding, clip.look)
        )
        assert isinstance(stream, VideoStream)
        _describe(stream, clip.look, encoding, tick)
        first, durations = None, dict[int, int]()

        def encode(frame: VideoFrame | None) -> None:
            for packet in stream.encode(frame):
                packet.duration = durations.pop(packet.pts or 0)
                container.mux(packet)

        for frame in frames:
            assert frame.pts is not None
            if first is None:
                container.metadata[FIRST_TIME_TAG] = str(first := frame.pts)
            frame.pts, frame.time_base = (frame.pts - first) * unit, tick
            frame.duration = frame.duration * unit or max(1, round(1 / clip.rate / tick))
            frame.pict_type = PictureType.NONE  # or the source's keyframes would be forced
            durations[frame.pts] = frame.duration
            encode(frame)
        if first is not None:
            encode(None)


def _describe(stream: VideoStream, look: Look, encoding: Encoding, tick: Fraction) -> None:
    context = stream.codec_context
    context.height, context.width = encoding.size
    context.pix_fmt, context.time_base = encoding.pixel_format, tick
    context.gop_size, context.thread_type = _KEYFRAME_INTERVAL, "AUTO"
    tag_stream(stream, look, encoding)


def tag_stream(stream: VideoStream, look: Look, encoding: Encoding) -> None:
    context = stream.codec_context
    context.color_range, context.colorspace = look.range, look.matrix
    context.color_primaries, context.color_trc = look.primaries, look.transfer
    context.sample_aspect_ratio = encoding.pixel_aspect


def _options(encoding: Encoding, look: Look) -> dict[str, str]:
    options = _CODECS[encoding.codec].options | {"chroma_sample_location": "left"}
    if encoding.crf is not None:
        options["crf"] = f"{encoding.crf:g}"
    if encoding.codec in _HDR_SETTINGS:
        key = _HDR_SETTINGS[encoding.codec][0]
        options[key] = ":".join(filter(None, [options.get(key), *_hdr(encoding.codec, look)]))
    return options


# Each encoder's option, and its names for the mastering display and the light levels.
_HDR_SETTINGS = {
    "h264": ("x264-params", "mastering-display", "cll"),
    "hevc": ("x265-params", "master-display", "max-cll"),
    "av1": ("svtav1-params", "mastering-display", "content-light"),
}


def _hdr(codec: str, look: Look) -> Iterable[str]:
    _, display, light = _HDR_SETTINGS[codec]
    if mastering := look.mastering:
        digits, point_unit, light_unit = (5, 1, 1) if codec == "av1" else (0, 50000, 10000)
        points = [f"{value * point_unit:.{digits}f}" for value in mastering.points]
        levels = [f"{value * light_unit:.{digits}f}" for value in mastering[:0:-1]]
        layout = "G({2},{3})B({4},{5})R({0},{1})WP({6},{7})L({8},{9})"
        yield f"{display}={layout.format(*points, *levels)}"
    if look.light_levels:
        yield "{}={},{}".format(light, *look.light_levels)
