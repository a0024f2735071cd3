"""Saving a picture in any format: fit it to what the format holds, then encode it atomically."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyvips

from acutance.atomic import replacing, writing
from acutance.errors import AcutanceError
from acutance.imaging.alpha import flatten_on_white, has_alpha
from acutance.imaging.pixels import from_unit, to_unit
from acutance.media import exif, formats
from acutance.media.colour import to_srgb
from acutance.media.formats import Format
from acutance.media.picture import Frame, Picture
from acutance.media.png import TEXT_CHUNKS
from acutance.media.reading import codec

_ALWAYS_RGB = (formats.WEBP, formats.AVIF)
_HOLD_CICP = (formats.PNG, formats.AVIF, formats.HEIC)
_SRGB_GAMMA = (b"gAMA", (45455).to_bytes(4))


def save_picture(picture: Picture, path: Path, format: Format, quality: int | None = None) -> None:
    """Write `picture`, adding to its notes whatever the format cannot hold.

    What would cut the picture short is refused before any of its rows are read.
    """
    _check_fits(picture, format)
    fitted = replace(picture, frames=[_fitted(frame, picture, format) for frame in picture.frames])
    fitted.exif = picture.exif and exif.rewritten(picture.exif, fitted.frames[0])
    fitted.xmp = picture.xmp and exif.rewritten_xmp(picture.xmp)
    if len(picture.frames) == 1:
        fitted.plays = None
    _note_lost_tags(picture, fitted, format)
    with writing(path, pyvips.Error), replacing(path) as partial:
        codec(format).write(fitted, partial, quality)
    picture.notes[:] = dict.fromkeys(picture.notes)


def strip_metadata(picture: Picture) -> None:
    """Drop what describes the picture or its maker. Colour tags stay: they decide its look."""
    picture.exif = picture.xmp = None
    picture.png_chunks = [chunk for chunk in picture.png_chunks if chunk[0] not in TEXT_CHUNKS]


def _check_fits(picture: Picture, format: Format) -> None:
    count = len(picture.frames)
    if count > 1 and picture.plays is None and not format.pages:
        raise AcutanceError(f"{format.name} cannot hold its {count} pages: choose TIFF")
    if count > 1 and picture.plays is not None and not format.animation:
        raise AcutanceError(
            f"{format.name} cannot hold its {count} animation frames: choose PNG, WebP, GIF or AVIF"
        )
    for frame in picture.frames:
        size = frame.strips.size
        if max(size) > format.max_side:
            limit = f"{format.max_side:,} pixels a side"
        elif math.prod(size) > format.max_pixels:
            limit = f"{format.max_pixels:,} pixels"
        else:
            continue
        raise AcutanceError(
            f"the result would be {size.width}×{size.height}, and {format.name} stops at {limit}: "
            "choose a smaller size, or PNG or TIFF"
        )


def _fitted(frame: Frame, picture: Picture, format: Format) -> Frame:
    strips, notes = frame.strips, picture.notes
    if has_alpha(strips.channels) and not format.alpha:
        notes.append(f"{format.name} has no transparency: flattened on white")
        strips = strips.mapped(flatten_on_white, strips.channels - 1)
    if strips.dtype.kind == "f" and format is not formats.TIFF:
        notes.append(f"{format.name} has no floats: values from 0 to 1 became {format.bits} bits")
    elif (picture.bits or 8 * strips.dtype.itemsize) > format.bits:
        notes.append(f"{format.name} holds fewer levels: reduced to {format.bits} bits")
    if 8 * strips.dtype.itemsize > format.bits:
        dtype = np.uint8 if format.bits == 8 else np.uint16
        strips = strips.mapped(lambda rows: from_unit(to_unit(rows), dtype), dtype=dtype)
    frame = replace(frame, strips=strips)
    grey_profile_on_rgb = strips.channels < 3 and format in _ALWAYS_RGB
    return to_srgb(frame) if frame.icc and (grey_profile_on_rgb or not format.profile) else frame


def _note_lost_tags(picture: Picture, fitted: Picture, format: Format) -> None:
    gamma = any(chunk[0] == b"gAMA" and chunk != _SRGB_GAMMA for chunk in picture.png_chunks)
    lost = (picture.cicp and format not in _HOLD_CICP) or (gamma and format is not formats.PNG)
    if lost and not picture.frames[0].icc:
        picture.notes.append(f"{format.name} cannot hold its colour tags; PNG would")
    if picture.exif and not fitted.exif:
        picture.notes.append("its EXIF block is damaged and was left out")
