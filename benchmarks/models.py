"""Every product model, scale and size beside the stand-ins, and the README's plot.

python models.py FOLDER_OF_IMAGE_SETS
"""

import sys
import tempfile
from collections import deque
from functools import cache, partial
from pathlib import Path
from statistics import fmean

import plot
import quality
import stand_ins
from measure import command, heading, in_turn, photograph, process, row
from PIL import Image

import acutance
from acutance.imaging.strips import Strips
from acutance.media.formats import JPEG
from acutance.media.picture import Frame, Picture
from acutance.media.reading import open_picture
from acutance.media.writing import save_picture

STAND_INS = {
    "photo-fast": "small",
    "clean-fast": "small",
    "photo": "medium",
    "clean": "medium",
    "clean-best": "large",
}
SCALES = (2, 3, 4)
SIZES = {"64×64": (64, 64), "1 MP": (850, 1177), "24 MP": (4000, 6000)}
BAND = 500
"""A stand-in takes a larger picture in bands of this many rows, with no overlap to pay for."""


def milliseconds(each):
    return f"{each:.{int(each < 100)}f}"


@cache
def eager_time(stand_in, *size):
    return in_turn(partial(stand_ins.eager(stand_in), photograph(*size)), rounds=2)[0]


def headline():
    pixels, times = photograph(540, 960), {}
    heading("960×540, ×2", "ms", "stand-in", "tuned ms", "ratio", "eager torch ms")
    for model, stand_in in STAND_INS.items():
        calls = (
            partial(acutance.upscale, pixels, 2, model),
            partial(stand_ins.tuned(stand_in), pixels),
        )
        ours, tuned = in_turn(*calls, rounds=11 if stand_in == "large" else 41)
        times[model] = ours, tuned, eager_time(stand_in, 540, 960)
        row(
            model,
            milliseconds(ours),
            stand_in,
            milliseconds(tuned),
            f"{tuned / ours:.2f}",
            milliseconds(times[model][2]),
        )
    return times


def library():
    heading("ms (ratio to the tuned stand-in)", *(f"×{s}" for s in SCALES), "eager ratio at ×2")
    for label, size in SIZES.items():
        pixels, huge = photograph(*size), size[0] > 2 * BAND
        bands = (
            [pixels[top : top + BAND] for top in range(0, len(pixels), BAND)] if huge else [pixels]
        )
        for model, stand_in in STAND_INS.items():
            times = []
            for scale in SCALES:
                tuned, ours = (
                    stand_ins.tuned(stand_in, scale),
                    partial(acutance.upscale, pixels, scale, model),
                )
                tuned(bands[0])
                rounds = 0 if huge else 25 if size[0] < 100 else 5
                times.append(in_turn(ours, partial(each_of, tuned, bands), rounds=rounds))
            eager = "" if huge else f"{eager_time(stand_in, *size) / times[0][0]:.0f}"
            row(f"{label}, {model}", *(f"{milliseconds(a)} ({b / a:.1f})" for a, b in times), eager)


def each_of(enlarge, bands):
    deque(map(enlarge, bands), maxlen=0)


def library_memory():
    heading("24 MP ×2 in memory, 360 MB of arrays", "peak MB")
    program = "import acutance, numpy; acutance.upscale(numpy.ones((4000, 6000, 3), 'u1'), 2, {!r})"
    for model in STAND_INS:
        row(model, round(process(sys.executable, "-c", program.format(model)).peak_megabytes))


def the_command(folder):
    heading("JPEG: seconds (peak MB)", *(f"×{scale}" for scale in SCALES))
    source, output = folder / "in.jpg", folder / "out.jpg"
    for label, size in SIZES.items():
        Image.fromarray(photograph(*size)).save(source, quality=90)
        for model in STAND_INS:
            options = ("-o", output, "--overwrite", "--model", model, "-s")
            costs = [command("upscale", source, *options, str(scale)) for scale in SCALES]
            row(f"{label}, {model}", *(f"{c.seconds:.2f} ({c.peak_megabytes:.0f})" for c in costs))
        (decoding,) = in_turn(lambda: open_picture(source).frames[0].strips.gather(), rounds=1)
        encoding = [encoding_time(source, scale, output) for scale in SCALES]
        row(f"{label}, decoding alone", *[f"{decoding / 1000:.3f}"] * len(SCALES))
        row(f"{label}, encoding alone", *(f"{each / 1000:.3f}" for each in encoding))


def encoding_time(source, scale, output):
    large = acutance.upscale(open_picture(source).frames[0].strips.gather(), scale, "photo-fast")
    picture = Picture(JPEG, [Frame(Strips.of(large).mapped(lambda rows: rows))])  # in strips
    return in_turn(partial(save_picture, picture, output, JPEG), rounds=0)[0]


if __name__ == "__main__":
    examples = quality.pairs(Path(sys.argv[1], "test/BSD100"), 2)
    times = headline()
    ours = {model: (times[model][0], fmean(quality.psnrs(model, examples))) for model in times}
    plot.quality_against_time(ours, {STAND_INS[model]: times[model][1:] for model in times})
    library()
    library_memory()
    with tempfile.TemporaryDirectory() as scratch:
        the_command(Path(scratch))
