"""How a clip's samples are to be shown: layout, colour tags, pixel shape, rotation and HDR."""

import struct
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from av import VideoFrame, VideoStream

from acutance.imaging.strips import Size
from acutance.media.video.source import fraction

# H.273 code points, and FFmpeg's for range.
_UNSPECIFIED, _BT709, _BT601 = 2, 1, 6
LIMITED, FULL = 1, 2
_TALLEST_SD = 576
_CENTRED_CHROMA = ("mjpeg", "mpeg1video", "vp8")
_STATED_CHROMA = ("h264", "hevc", "mpeg2video", "mpeg4", *_CENTRED_CHROMA[:2])
_NOT_CARRIED = {
    "DOVI_METADATA": "Dolby Vision metadata",
    "DYNAMIC_HDR_PLUS": "HDR10+ metadata",
    "SPHERICAL": "the 360° projection tag",
    "STEREO3D": "the stereo 3D tag",
}


class Mastering(NamedTuple):
    """The mastering display: x and y of red, green, blue and white, and its range in cd/m²."""

    points: tuple[float, ...]
    darkest: float
    brightest: float


@dataclass(frozen=True)
class Look:
    size: Size
    subsampling: str
    """420, 422 or 444."""
    bits: int
    range: int
    matrix: int
    primaries: int
    transfer: int
    from_rgb: bool
    chroma_location: str
    """As the scale filter names it; auto takes what each frame states."""
    pixel_aspect: Fraction
    display_matrix: tuple[int, ...] | None
    mastering: Mastering | None
    light_levels: tuple[int, ...] | None

    @property
    def sideways(self) -> bool:
        matrix = self.display_matrix
        return matrix is not None and abs(matrix[1]) > abs(matrix[0])

    def pixel_format(self, subsampling: str | None = None) -> str:
        return f"yuv{subsampling or self.subsampling}p{'10le' * (self.bits > 8)}"


def look_of(frame: VideoFrame, stream: VideoStream, notes: list[str]) -> Look:
    layout, codec = frame.format, stream.codec_context.codec.canonical_name
    side = {data.type.name: bytes(data) for data in frame.side_data.values()}
    notes += [f"{what} is not carried over" for name, what in _NOT_CARRIED.items() if name in side]
    from_rgb, depth = layout.is_rgb or layout.has_palette, layout.components[0].bits
    if depth > 10:
        notes.append(f"its {depth} bits are reduced to 10")
    if any(component.is_alpha for component in layout.components) and not from_rgb:
        notes.append("its alpha channel is not carried over")
    halved = layout.chroma_width(4) == 2, layout.chroma_height(4) == 2
    even = frame.width % 2 == frame.height % 2 == 0
    assumed = "center" if codec in _CENTRED_CHROMA else "left"
    full = frame.color_range == FULL or layout.name.startswith("yuvj")
    return Look(
        size=Size(frame.height, frame.width),
        subsampling={(True, True): "420", (True, False): "422"}.get(halved, "444"),
        bits=10 if depth > 8 else 8,
        range=FULL if full and not from_rgb else LIMITED,
        matrix=_BT709 if from_rgb else _matrix(frame),
        primaries=frame.color_primaries,
        transfer=frame.color_trc,
        from_rgb=from_rgb,
        chroma_location="auto" if codec in _STATED_CHROMA and even else assumed,
        pixel_aspect=fraction(stream.sample_aspect_ratio or 1),
        display_matrix=_unpacked("9i", side.get("DISPLAYMATRIX")),
        mastering=_mastering(_unpacked("22i", side.get("MASTERING_DISPLAY_METADATA"))),
        light_levels=_unpacked("2I", side.get("CONTENT_LIGHT_LEVEL")),
    )


def _matrix(frame: VideoFrame) -> int:
    """Players guess an unstated matrix from the size, and would guess anew after enlarging."""
    standard_definition = frame.height <= _TALLEST_SD and frame.width < 1280
    return _BT601 if frame.colorspace == _UNSPECIFIED and standard_definition else frame.colorspace


def _unpacked(layout: str, data: bytes | None) -> tuple[int, ...] | None:
    return struct.unpack_from(layout, data) if data else None


def _mastering(fields: tuple[int, ...] | None) -> Mastering | None:
    """From FFmpeg's structure: ten fractions, then two flags that say they are set."""
    if not fields or not all(fields[20:]):
        return None
    *points, darkest, brightest = (fields[at] / (fields[at + 1] or 1) for at in range(0, 20, 2))
    return Mastering(tuple(points), darkest, brightest)
