"""Through the command: start-up, large files, and a batch."""

import math
import statistics
import tempfile
from pathlib import Path

import numpy as np
from measure import SAMPLE, command, heading, photograph, row
from PIL import Image

from acutance.runtime.workers import core_count

OPTIONS = {"jpg": {"quality": 90}, "png": {"compress_level": 1}, "tif": {}}


def start_up(folder):
    heading("451×300 PNG", "seconds", "peak MB")
    for model in ("photo", "dln"):
        arguments = ("upscale", SAMPLE, "-o", folder / "small.png", "--overwrite", "--model", model)
        costs = [command(*arguments) for _ in range(5)]
        row(
            model,
            f"{statistics.median(c.seconds for c in costs):.2f}",
            f"{costs[0].peak_megabytes:.0f}",
        )


def large_files(folder):
    heading("×2 with photo", "seconds", "seconds a megapixel", "peak MB")
    for megapixels in (10, 100):
        side = round(1000 * math.sqrt(megapixels))
        image = Image.fromarray(photograph(side, side))
        for suffix, options in OPTIONS.items():
            image.save(path := folder / f"large.{suffix}", **options)
            seconds, _, peak = command("upscale", path, "--overwrite")
            row(
                f"{megapixels} MP {suffix}",
                f"{seconds:.1f}",
                f"{seconds / megapixels:.2f}",
                f"{peak:.0f}",
            )
            for each in folder.glob("large*"):
                each.unlink()


def batch(folder):
    whole, sizes = photograph(1200, 1200), np.random.default_rng(0).integers(100, 1200, (500, 2))
    (folder / "batch").mkdir()
    for index, (height, width) in enumerate(sizes):
        Image.fromarray(whole[:height, :width]).save(folder / f"batch/{index}.jpg", quality=90)
    seconds, cpu_seconds, peak = command("upscale", folder / "batch")
    heading("500 JPEGs", "seconds", "cores busy", "peak MB")
    busy = cpu_seconds / seconds / core_count()
    row(
        f"{sizes.prod(axis=1).sum() / 1e6:.0f} MP in all",
        f"{seconds:.1f}",
        f"{busy:.0%}",
        f"{peak:.0f}",
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for benchmark in (start_up, large_files, batch):
            benchmark(Path(scratch))
