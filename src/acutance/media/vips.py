"""Between libvips images and streams of NumPy rows."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyvips
import tifffile

from acutance.atomic import scratch_beside
from acutance.imaging.alpha import has_alpha
from acutance.imaging.pixels import Pixels
from acutance.imaging.strips import Size, Strips

VipsImage = Any

STRIP_ROWS = 128
_IN_MEMORY_BYTES = 128 * 2**20

# The operation cache would keep recent pictures, and the arrays behind them, alive.
pyvips.cache_set_max(0)
logging.getLogger("pyvips").addHandler(logging.NullHandler())


def load(loader: str, path: Path, **options: object) -> VipsImage:
    """Open a file for reading from top to bottom. A source, unlike a name, has no [options]."""
    source = pyvips.Source.new_from_file(os.fsencode(path))
    return getattr(pyvips.Image, f"{loader}_source")(
        source, access="sequential", fail_on="error", **options
    )


def save(image: VipsImage, saver: str, path: Path, **options: object) -> None:
    getattr(image, f"{saver}_target")(pyvips.Target.new_to_file(os.fsencode(path)), **options)


def field(image: VipsImage, name: str) -> Any:
    return image.get(name) if image.get_typeof(name) else None


def page_strips(image: VipsImage) -> list[Strips]:
    """Each page of an 8- or 16-bit image."""
    dtype = np.dtype(np.uint16 if image.format == "ushort" else np.uint8)
    height, width, bands = image.get_page_height(), image.width, image.bands

    def rows(first: int) -> Iterator[Pixels]:
        region = pyvips.Region.new(image)
        for top in range(first, first + height, STRIP_ROWS):
            data = region.fetch(0, top, width, min(STRIP_ROWS, first + height - top))
            yield np.frombuffer(data, dtype).reshape(-1, width, bands)

    firsts = range(0, image.height, height)
    return [Strips(Size(height, width), bands, dtype, rows(first)) for first in firsts]


def _interpretation(channels: int, dtype: np.dtype[Any]) -> str:
    return (("b-w", "grey16"), ("srgb", "rgb16"))[channels > 2][dtype == np.uint16]


def from_pixels(pixels: Pixels, interpretation: str | None = None) -> VipsImage:
    """A view of the array, without a copy if it is contiguous."""
    height, width, channels = pixels.shape
    kind = {"uint8": "uchar", "uint16": "ushort", "float32": "float"}[pixels.dtype.name]
    data = np.ascontiguousarray(pixels).reshape(-1).view(np.uint8).data
    image = pyvips.Image.new_from_memory(data, width, height, channels, kind)
    return image.copy(interpretation=interpretation or _interpretation(channels, pixels.dtype))


@contextmanager
def stacked(pages: list[Strips], beside: Path, icc: bytes | None) -> Iterator[VipsImage]:
    """Equal pages as one tall image. A large one waits on disk."""
    (height, width), channels, dtype, _ = pages[0]
    rows = (strip for page in pages for strip in page.rows)
    tall = Strips(Size(height * len(pages), width), channels, dtype, rows)

    def tagged(image: VipsImage) -> VipsImage:
        image = image.copy()
        image.set_type(pyvips.GValue.gint_type, "page-height", height)
        if icc:
            image.set_type(pyvips.GValue.blob_type, "icc-profile-data", icc)
        return image

    if tall.size.height * width * channels * dtype.itemsize <= _IN_MEMORY_BYTES:
        yield tagged(from_pixels(tall.gather()))
        return
    with scratch_beside(beside) as raw:
        # As TIFF: libvips would map a raw file whole, which counts as the process's memory.
        tifffile.imwrite(
            raw,
            (strip.tobytes() for strip in rows),
            shape=(*tall.size, channels) if channels > 1 else tall.size,
            dtype=dtype,
            photometric="rgb" if channels > 2 else "minisblack",
            extrasamples=["unassalpha"] * has_alpha(channels),
            rowsperstrip=16,
            bigtiff=True,
            metadata=None,
        )
        yield tagged(load("tiffload", raw))
