"""Making small clips, and reading them back."""

from fractions import Fraction

import av
import numpy as np
from support import photo

from acutance.media.video.planes import plane

MILLISECOND = Fraction(1, 1000)


def pan(count, height=48, width=64):
    wide = photo(height, width + 2 * count)
    return [np.ascontiguousarray(wide[:, 2 * index :][:, :width]) for index in range(count)]


def write_clip(
    path, pictures, codec="libx264", layout="yuv420p", times=None, extras=(), **settings
):
    """`extras` are functions that add a track, and return a function that gives its packets."""
    with av.open(f"file:{path}", "w") as out:
        video = out.add_stream(codec, 25, settings.pop("options", {}))
        video.codec_context.height, video.codec_context.width = pictures[0].shape[:2]
        video.codec_context.pix_fmt = layout
        if times:
            video.codec_context.time_base = MILLISECOND
        for name, value in settings.items():
            setattr(video.codec_context, name, value)
        tracks = [extra(out) for extra in extras]
        for index, pixels in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame = frame.reformat(format=layout, dst_color_range=settings.get("color_range"))
            frame.pts, frame.time_base = (
                (times[index], MILLISECOND) if times else (index, Fraction(1, 25))
            )
            out.mux(video.encode(frame))
        out.mux(video.encode(None))
        for packets in filter(None, tracks):
            out.mux(list(packets()))
    return path


def sound(codec, language="eng", seconds=1, rate=48000):
    def add(out):
        track = out.add_stream(codec, rate, layout="mono")
        track.metadata["language"] = language
        tone = np.sin(np.arange(rate * seconds) * 2 * np.pi * 440 / rate, dtype=np.float32) / 2
        frame = av.AudioFrame.from_ndarray(tone[None], "fltp", "mono")
        frame.sample_rate, frame.pts, frame.time_base = rate, 0, Fraction(1, rate)
        return lambda: [*track.encode(frame), *track.encode(None)]

    return add


def subtitles(out):
    track = out.add_mux_stream("subrip", time_base=MILLISECOND)
    packet = av.Packet("Grüße".encode())
    packet.stream, packet.time_base = track, MILLISECOND
    packet.pts, packet.dts, packet.duration = 200, 200, 500
    return lambda: [packet]


def chapters(out):
    spans = [(0, 400, "One"), (400, 1000, "Two")]
    out.set_chapters(
        [
            {
                "id": start + 1,
                "start": start,
                "end": end,
                "time_base": MILLISECOND,
                "metadata": {"title": title},
            }
            for start, end, title in spans
        ]
    )


def frames_of(path):
    with av.open(f"file:{path}") as container:
        return list(container.decode(video=0))


def times_of(path):
    return [round(frame.time, 3) for frame in frames_of(path)]


def lumas_of(path):
    return [plane(frame)[..., 0] for frame in frames_of(path)]
