"""Video: frames a second at each stage, and quality on an H.264-compressed slow pan."""

import itertools
import math
import tempfile
from collections import deque
from functools import partial
from pathlib import Path

import av
import numpy as np
import stand_ins
from measure import SAMPLE, command, heading, in_turn, photograph, row
from PIL import Image

import acutance
from acutance.imaging.metrics import psnr
from acutance.imaging.resize import resize
from acutance.imaging.strips import Size
from acutance.jobs.frames import enlarged_frames
from acutance.media.picture import Limits
from acutance.media.video.clip import open_clip
from acutance.media.video.encoding import choose_encoding, write_segment
from acutance.media.video.planes import plane
from acutance.runtime.pipeline import Upscaler


def write_clip(path, frames, crf=23):
    with av.open(path, "w") as out:
        stream = out.add_stream("libx264", 30, {"crf": str(crf), "preset": "veryfast"})
        first = next(frames)
        stream.codec_context.width, stream.codec_context.height = first.width, first.height
        for frame in itertools.chain([first], frames):
            out.mux(stream.encode(frame))
        out.mux(stream.encode(None))
    return path


def panning(height, width, count):
    wide = photograph(height, width + count)
    return (av.VideoFrame.from_ndarray(wide[:, at:][:, :width].copy()) for at in range(count))


def speed(folder, height, width, count):
    path = write_clip(folder / "pan.mp4", panning(height, width, count))
    clip, upscaler = open_clip(path, Limits(), []), Upscaler(acutance.load_model("photo-fast"))
    encoding = choose_encoding(clip.look, Size(2 * height, 2 * width), "mp4", None, None, [])

    def frames():
        return enlarged_frames(clip.frames(-math.inf, math.inf), clip.look, upscaler, encoding)

    def encode():
        for index, frame in enumerate(ready):
            frame.pts = round(index / clip.rate / clip.tick)
        write_segment(ready, folder / "alone.mp4", clip, encoding)

    ready, peer, still = list(frames()), stand_ins.tuned("small"), photograph(height, width)
    times = in_turn(
        lambda: deque(frames(), maxlen=0),
        lambda: [peer(still).size for _ in range(count)],
        encode,
        partial(acutance.upscale_file, path, overwrite=True),
        rounds=2,
    )
    ours, theirs, encoder, whole = (1000 * count / each for each in times)
    shares = whole / min(ours, encoder), whole * (1 / ours + 1 / encoder)
    figures = (
        f"{ours:.0f}",
        f"{theirs:.0f}",
        f"{ours / theirs:.2f}",
        f"{encoder:.0f}",
        f"{whole:.0f}",
    )
    row(f"{height}p to {2 * height}p", *figures, *(f"{share:.0%}" for share in shares))


def quality(folder):
    """The truth moves one pixel a frame, which is half a pixel in the input."""
    wide = np.asarray(Image.open(SAMPLE).convert("L")) * (219 / 255) + 16
    truth = np.stack([wide[:288, at : at + 384].round().astype(np.uint8) for at in range(60)])
    grey = np.full((72, 192), 128, np.uint8)
    heading("Slow pan, dB: PSNR / temporal", "photo-fast", "Lanczos", "bicubic")
    for crf in (18, 23, 28):
        planes = (np.vstack([resize(luma, 144, 192), grey]) for luma in truth)
        path = write_clip(
            folder / "slow.mp4", (av.VideoFrame.from_ndarray(p, "yuv420p") for p in planes), crf
        )
        output = acutance.upscale_file(
            path, folder / "slow.mkv", codec="ffv1", overwrite=True
        ).output
        results = [lumas(output)]
        results += [
            np.stack([resize(luma, 288, 384, k) for luma in lumas(path)])
            for k in ("lanczos", "bicubic")
        ]
        row(
            f"H.264 at CRF {crf}",
            *(f"{psnr(truth, r, 255):.2f} / {steadiness(r):.2f}" for r in results),
        )


def lumas(path):
    with av.open(path) as container:
        return np.stack([plane(frame)[..., 0] for frame in container.decode(video=0)])


def steadiness(frames):
    """PSNR between each frame and the next, moved back by the pan. Flicker lowers it."""
    return psnr(frames[:-1, :, 9:-8], frames[1:, :, 8:-9], 255)


def memory(folder):
    heading("270p to 540p", "peak MB")
    for count in (300, 3000):
        frames = itertools.chain.from_iterable(panning(270, 480, 300) for _ in range(count // 300))
        cost = command("upscale", write_clip(folder / "long.mp4", frames), "--overwrite")
        row(f"{count} frames", f"{cost.peak_megabytes:.0f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        stages = "decode and enlarge", "small stand-in", "ratio", "encode alone", "whole job"
        heading("Frames a second", *stages, "of the slower stage", "of both in turn")
        speed(Path(scratch), 540, 960, 150)
        speed(Path(scratch), 1080, 1920, 50)
        quality(Path(scratch))
        memory(Path(scratch))
