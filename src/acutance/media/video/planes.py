"""Frames as planes of samples, and the FFmpeg filters that work on them."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

import av
import numpy as np
from av import VideoFrame
from av.filter import Graph

from acutance.imaging.pixels import Pixels
from acutance.imaging.strips import Size
from acutance.media.video.look import FULL, Look

_SMALLEST_DEINTERLACED = 8


def plane(frame: VideoFrame, index: int = 0) -> Pixels:
    """A view of one plane, as (height, width, 1)."""
    data = frame.planes[index]
    dtype = np.dtype("<u2" if frame.format.components[0].bits > 8 else np.uint8)
    rows = np.frombuffer(memoryview(data), dtype).reshape(-1, data.line_size // dtype.itemsize)
    return rows[: data.height, : data.width, None]


class _Filters:
    """A chain of filters, for frames like `example`."""

    def __init__(self, example: VideoFrame, *steps: str) -> None:
        self._graph = graph = Graph()
        graph.threads = 1  # the cores are busy with tiles
        source = graph.add(
            "buffer",
            video_size=f"{example.width}x{example.height}",
            pix_fmt=example.format.name,
            time_base=str(example.time_base),
            colorspace=str(example.colorspace),
            range=str(example.color_range),
        )
        nodes = [graph.add(*step.split("=", 1)) for step in steps]
        graph.link_nodes(source, *nodes, graph.add("buffersink")).configure()

    def __call__(self, frame: VideoFrame | None) -> Iterator[VideoFrame]:
        self._graph.vpush(frame)
        while True:
            try:
                yield self._graph.vpull()
            except (av.BlockingIOError, av.EOFError):
                return


def _range_name(look: Look) -> str:
    return "pc" if look.range == FULL else "tv"


def progressive(frames: Iterable[VideoFrame], look: Look, tick: Fraction) -> Iterator[VideoFrame]:
    """Decoded frames as planar YUV of one size, those flagged as interlaced without their combing.

    Ordinary frames pass through untouched.
    """
    levels = f"out_range={_range_name(look)}"
    colour = "out_color_matrix=bt709" if look.from_rgb else f"in_range={_range_name(look)}"
    steps = [
        f"scale={look.size.width}:{look.size.height}:{colour}:{levels}:interl=-1",
        f"format={look.pixel_format()}",
    ]
    if min(look.size) >= _SMALLEST_DEINTERLACED:
        steps += ["bwdif=mode=send_frame:deint=interlaced", f"settb={tick}"]
    filters = None
    for frame in frames:
        filters = filters or _Filters(frame, *steps)
        yield from filters(frame)
    if filters:
        yield from filters(None)


class ColourScaler:
    """Makes the large frame, by bicubic. The caller then replaces its luma.

    Chroma comes out sited on the left, which is what players assume.
    """

    def __init__(self, look: Look, size: Size, encoded: Size, pixel_format: str) -> None:
        self._padded = Size(*(side + side % 2 for side in look.size))
        height, width = (
            2 * -(-new * padded // (2 * old))
            for new, padded, old in zip(size, self._padded, look.size, strict=True)
        )
        siting = f"in_chroma_loc={look.chroma_location}:out_chroma_loc=left"
        self._steps = (
            f"scale={width}:{height}:flags=bicubic+accurate_rnd:param0=0:param1=0.5:{siting}",
            f"format={pixel_format}",
            f"crop={encoded.width}:{encoded.height}:0:0:exact=1",
        )
        self._filters: _Filters | None = None

    def __call__(self, frame: VideoFrame) -> VideoFrame:
        if (frame.height, frame.width) != self._padded:
            frame = self._with_even_sides(frame)
        self._filters = self._filters or _Filters(frame, *self._steps)
        (large,) = self._filters(frame)
        large.make_writable()
        return large

    def _with_even_sides(self, frame: VideoFrame) -> VideoFrame:
        """At an odd size the chroma planes reach past the luma, and scaling would squeeze them."""
        even = VideoFrame(self._padded.width, self._padded.height, frame.format.name)
        for name in ("pts", "duration", "time_base", "colorspace", "color_range"):
            setattr(even, name, getattr(frame, name))
        for index in range(3):
            old, new = plane(frame, index), plane(even, index)
            growth = [
                (0, after - before) for before, after in zip(old.shape, new.shape, strict=True)
            ]
            new[:] = np.pad(old, growth, "edge")
        return even
