"""Writing TIFF: deflated strips, which every reader takes, as they come from the pipeline."""

import math
from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile

from acutance.imaging.alpha import has_alpha
from acutance.imaging.strips import RowWindow, Strips
from acutance.media import tiff_exif
from acutance.media.picture import Picture
from acutance.media.tiff_reading import read

__all__ = ["read", "write"]

_STRIP_ROWS = 64
_CLASSIC_BYTES = 2**32 - 2**26  # with room for tags, and for data that does not compress
_XMP_TAG = 700


def write(picture: Picture, path: Path, quality: int | None) -> None:
    pages = [frame.strips for frame in picture.frames]
    raw = sum(math.prod(page.size) * page.channels * page.dtype.itemsize for page in pages)
    tags = tiff_exif.first_page_tags(picture.exif)
    if picture.xmp:
        tags.append((_XMP_TAG, "B", len(picture.xmp), picture.xmp, True))
    with tifffile.TiffWriter(path, bigtiff=raw > _CLASSIC_BYTES, byteorder="<") as file:
        for frame in picture.frames:
            size, channels, dtype, _ = frame.strips
            file.write(
                _encoded(frame.strips),
                shape=(*size, channels) if channels > 1 else size,
                dtype=dtype,
                photometric="rgb" if channels > 2 else "minisblack",
                planarconfig="contig" if channels > 1 else None,
                extrasamples=["unassalpha"] if has_alpha(channels) else None,
                rowsperstrip=_STRIP_ROWS,
                compression="adobe_deflate",
                predictor=dtype.kind == "u",
                resolution=frame.dpi,
                resolutionunit="inch" if frame.dpi else "none",
                iccprofile=frame.icc,
                metadata=None,
                software="Acutance",
                extratags=tags if frame is picture.frames[0] else None,
            )
    if picture.exif:
        tiff_exif.append_directories(path, picture.exif)


def _encoded(strips: Strips) -> Iterator[bytes]:
    window, height = RowWindow(strips), strips.size.height
    for top in range(0, height, _STRIP_ROWS):
        rows = window.take(top, min(top + _STRIP_ROWS, height))
        stored = np.array(rows, rows.dtype.newbyteorder("<"), order="C")
        if rows.dtype.kind == "u":
            np.subtract(rows[:, 1:], rows[:, :-1], out=stored[:, 1:])  # TIFF's predictor
        yield bytes(imagecodecs.deflate_encode(stored.tobytes(), level=1))
