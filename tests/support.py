"""Pictures and measures that tests share."""

import sys
import time
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "samples" / "cat.png"
COMMAND = [sys.executable, "-m", "acutance"]
SHIPPED = sorted(path.name for path in (ROOT / "src/acutance/weights").iterdir())


@cache
def _sample():
    return np.asarray(Image.open(SAMPLE).convert("RGB"))


def photo(height, width, top=80, left=130):
    """Part of the sample photograph, mirrored to any size."""
    return np.pad(_sample()[top:, left:], ((0, height), (0, width), (0, 0)), "symmetric")[
        :height, :width
    ].copy()


def save(path, pixels, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return Path(path)


def load(path, mode=None):
    with Image.open(path) as image:
        return np.asarray(image.convert(mode) if mode else image)


def gap(first, second):
    """The largest difference between two pictures of one shape."""
    assert first.shape == second.shape
    return np.abs(first.astype(float) - second).max()


def mean_gap(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(float) - second).mean()


def files_in(folder="."):
    """Every file below a folder, hidden ones too."""
    paths = Path(folder).rglob("*")
    return sorted(path.relative_to(folder).as_posix() for path in paths if path.is_file())


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
