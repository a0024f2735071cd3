"""Reading TIFF with tifffile, a strip or a row of tiles at a time."""

import itertools
import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from acutance.errors import AcutanceError
from acutance.imaging.pixels import Pixels, from_unit, to_unit, white_level, widened
from acutance.imaging.strips import Size, Strips
from acutance.media import exif, tiff_exif
from acutance.media.colour import lab_to_srgb, to_srgb
from acutance.media.formats import TIFF
from acutance.media.picture import Dpi, Frame, Limits, Picture

logging.getLogger("tifffile").addHandler(logging.NullHandler())

_COLOUR_SAMPLES = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.CIELAB: 3,
    PHOTOMETRIC.ICCLAB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
_UNITS_PER_INCH = {tifffile.RESUNIT.INCH: 1, tifffile.RESUNIT.CENTIMETER: 2.54}
_READ_AHEAD_BYTES = 2**24


def read(path: Path, limits: Limits) -> Picture:
    with tifffile.TiffFile(path, is_ome=False, is_scanimage=False) as file:
        limits.check(len(file.pages))
        pages: list[Any] = [page.aspage() for page in file.pages]
        _check_complete(file, pages)
        pages = [page for page in pages if not (page.is_reduced or page.is_mask)] or pages[:1]
        frames = [_frame(page) for page in pages]
        xmp = pages[0].tags.valueof("XMP")
    picture = Picture(TIFF, frames, exif=tiff_exif.read(path))
    picture.xmp = xmp.encode() if isinstance(xmp, str) else xmp and bytes(xmp)
    if pages[0].is_geotiff:
        picture.notes.append("GeoTIFF georeferencing is not carried over")
    return picture


def _check_complete(file: Any, pages: list[Any]) -> None:
    """tifffile only logs a cut-off file, and would give fewer pages or blank rows."""
    handle = file.filehandle
    ends = (
        sum(part)
        for page in pages
        for part in zip(page.dataoffsets, page.databytecounts, strict=True)
    )
    if pages and max(ends) <= handle.size:
        handle.seek(file.pages.next_page_offset)
        if not any(handle.read(file.tiff.offsetsize)):
            return
    raise AcutanceError("the TIFF file is truncated or damaged")


def _frame(page: Any) -> Frame:
    # The tag is required, but scientific writers leave it out.
    kind = page.photometric if "PhotometricInterpretation" in page.tags else PHOTOMETRIC.MINISBLACK
    _check_supported(page, kind)
    size = Size(page.imagelength, page.imagewidth)
    strips = Strips(size, page.samplesperpixel, page.dtype, _rows(page))
    strips = (
        _with_palette(strips, page) if kind == PHOTOMETRIC.PALETTE else _normalised(strips, page)
    )
    if kind == PHOTOMETRIC.MINISWHITE:
        strips = strips.mapped(_inverted)
    if EXTRASAMPLE.ASSOCALPHA in page.extrasamples:
        strips = strips.mapped(_unpremultiplied)
    frame = Frame(strips, page.iccprofile, _dpi(page))
    if (orientation := page.tags.valueof("Orientation")) in range(1, 9):
        frame.orientation = int(orientation)
    if kind == PHOTOMETRIC.SEPARATED:
        return to_srgb(frame, cmyk=True)
    if kind in (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB):
        return lab_to_srgb(frame, signed=kind == PHOTOMETRIC.CIELAB)
    return frame


def _check_supported(page: Any, kind: PHOTOMETRIC) -> None:
    decoded_as_rgb = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
    if kind not in _COLOUR_SAMPLES or (kind == PHOTOMETRIC.YCBCR and not decoded_as_rgb):
        raise AcutanceError(
            f"TIFF in the colour space {getattr(kind, 'name', kind)} is not supported"
        )
    if page.dtype is None or page.dtype.kind == "c" or page.imagedepth > 1:
        raise AcutanceError("TIFF with complex, mixed or volume samples is not supported")
    extra = page.samplesperpixel - _COLOUR_SAMPLES[kind]
    if extra not in (0, 1) or EXTRASAMPLE.UNSPECIFIED in page.extrasamples:
        raise AcutanceError(
            f"its {page.samplesperpixel} channels are not just colour and alpha: "
            "save the others as separate pages or files"
        )


def _rows(page: Any) -> Iterator[Pixels]:
    planes, _, height, width, samples = page.shaped
    handle = page.parent.filehandle
    handle.open()  # only while this page is read, so that a batch holds few files open
    try:
        if planes > 1:
            yield np.moveaxis(page.asarray(maxworkers=1).reshape(planes, height, width), 0, -1)
            return
        segments = page.segments(maxworkers=1, buffersize=_READ_AHEAD_BYTES)
        for top, row in itertools.groupby(segments, key=lambda segment: segment[1][2]):
            parts = [
                np.zeros(shape, page.dtype) if data is None else data for data, _, shape in row
            ]
            strip = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)
            yield strip[0, : height - top, :width].reshape(-1, width, samples)
    finally:
        handle.close()


def _normalised(strips: Strips, page: Any) -> Strips:
    """Unsigned samples fill 8 or 16 bits. Signed and wider ones become floats of equal value."""
    dtype, bits = strips.dtype, page.bitspersample
    if dtype.kind == "b":
        return strips.mapped(lambda rows: rows * np.uint8(255), dtype=np.uint8)
    if dtype.kind == "u" and bits <= 16:
        partly_used = bits < 8 * dtype.itemsize
        return strips.mapped(partial(widened, white=2**bits - 1)) if partly_used else strips
    floats = np.promote_types(dtype, np.float16 if dtype.kind == "f" else np.float32)
    return strips.mapped(lambda rows: rows.astype(floats, copy=False), dtype=floats)


def _with_palette(strips: Strips, page: Any) -> Strips:
    colours = np.ascontiguousarray(page.colormap.T)
    colours = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)

    def look_up(rows: Pixels) -> Pixels:
        return np.dstack([colours[rows[..., 0].astype(np.intp)], rows[..., 1:].astype(np.uint8)])

    return strips.mapped(look_up, strips.channels + 2, np.uint8)


def _inverted(rows: Pixels) -> Pixels:
    white = rows.dtype.type(white_level(rows.dtype))
    return np.dstack([white - rows[..., :1], rows[..., 1:]])


def _unpremultiplied(rows: Pixels) -> Pixels:
    unit = to_unit(rows)
    colour, alpha = unit[..., :-1], unit[..., -1:]
    np.divide(colour, alpha, out=colour, where=alpha > 0)
    return from_unit(unit, rows.dtype)


def _dpi(page: Any) -> Dpi | None:
    if "XResolution" not in page.tags or page.resolutionunit not in _UNITS_PER_INCH:
        return None
    across, down = (value * _UNITS_PER_INCH[page.resolutionunit] for value in page.resolution)
    return exif.valid_dpi(across, down)
