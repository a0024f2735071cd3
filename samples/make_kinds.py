"""Draws the tutorial's two kinds of picture: python make_kinds.py FOLDER"""

import sys
import textwrap
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from acutance.imaging.resize import gaussian_blur, resize

SIDE = 512
COUNTS = {"train": 24, "unseen": 8}
WORDS = " ".join(topics.values()).split()  # Python's own manual, as running text


def page_of_text(rng):
    size, start = int(rng.integers(13, 27)), int(rng.integers(len(WORDS) - 900))
    text = textwrap.fill(" ".join(WORDS[start : start + 900]), 2 * SIDE // size)
    page = Image.new("L", (SIDE, SIDE), int(rng.integers(225, 256)))
    ink, font = int(rng.integers(60)), ImageFont.load_default(size)
    ImageDraw.Draw(page).multiline_text((8, 4), text, ink, font)
    return np.asarray(page)


def fluorescent_filaments(rng):
    """A simulated 16-bit micrograph: photons from curved fibres and beads, over a dark level."""
    canvas = Image.new("F", (4 * SIDE, 4 * SIDE))
    draw = ImageDraw.Draw(canvas)
    for _ in range(70):
        heading = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.06, 120))
        steps = 10 * np.column_stack([np.cos(heading), np.sin(heading)])
        path = rng.uniform(0, 4 * SIDE, 2) + np.cumsum(steps, axis=0)
        draw.line(path.ravel().tolist(), rng.uniform(600, 2400), width=4)
    for centre in rng.uniform(0, 4 * SIDE, (150, 2)):
        draw.circle(centre.tolist(), rng.uniform(3, 9), rng.uniform(800, 2400))
    return (gaussian_blur(resize(np.asarray(canvas), SIDE, SIDE, "box"), 0.8) + 200).astype(
        np.uint16
    )


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    for kind, make, suffix in (
        ("text", page_of_text, "png"),
        ("fibres", fluorescent_filaments, "tif"),
    ):
        for part, count in COUNTS.items():
            folder = Path(sys.argv[1], kind, part)
            folder.mkdir(parents=True, exist_ok=True)
            for index in range(count):
                Image.fromarray(make(generator)).save(folder / f"{index:02}.{suffix}")
