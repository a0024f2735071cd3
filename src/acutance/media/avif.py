"""AVIF. No one library keeps everything: depth, profiles, colour tags and animation."""

import re
import struct
from functools import partial
from pathlib import Path

import numpy as np

from acutance.errors import AcutanceError
from acutance.imaging.pillow import to_image
from acutance.imaging.pixels import cast_samples, to_unit, widened
from acutance.media import animated, sequences, vips
from acutance.media.formats import AVIF
from acutance.media.picture import Limits, Picture

DEFAULT_QUALITY = 90
_HEADER_BYTES = 2**16
_IDENTITY_MATRIX = 0


def cicp_unless_srgb(primaries: int, transfer: int) -> tuple[int, int] | None:
    """2 means unspecified, which viewers take for sRGB."""
    return None if primaries in (1, 2) and transfer in (2, 13) else (primaries, transfer)


def read(path: Path, limits: Limits) -> Picture:
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    image = vips.load("heifload", path)
    picture = animated.from_image(image, AVIF)
    (frame,) = picture.frames
    frame.orientation = 1  # the container's own rotation is applied, and overrides EXIF
    picture.lossless = False
    if tags := re.search(rb"colrnclx(.{6})", header, re.S):
        primaries, transfer, matrix = struct.unpack(">HHH", tags[1])
        picture.cicp = cicp_unless_srgb(primaries, transfer)
        picture.lossless = matrix == _IDENTITY_MATRIX  # which only lossless encoders choose
    if image.format == "ushort":
        picture.bits = bits = image.get("bits-per-sample")
        frame.strips = frame.strips.mapped(partial(widened, white=(2**bits - 1) << (16 - bits)))
    if header[8:12] == b"avis":
        if picture.bits:
            raise AcutanceError("animated AVIF of more than 8 bits cannot be read at full depth")
        picture.frames, picture.plays = sequences.read_animation(path, AVIF, limits), 0
        for each in picture.frames:
            each.icc = frame.icc
    return picture


def write(picture: Picture, path: Path, quality: int | None) -> None:
    lossless = picture.lossless and quality is None
    quality = 100 if lossless else quality or DEFAULT_QUALITY
    bits = 8 if picture.frames[0].strips.dtype == np.uint8 else picture.bits or AVIF.bits
    if picture.plays is not None:
        _write_animation(picture, path, quality)
    elif picture.cicp and not picture.frames[0].icc:
        _write_tagged(picture, picture.cicp, path, quality, bits)
    else:
        with animated.to_image(picture, path) as (image, keep):
            options = {"Q": quality, "lossless": lossless, "bitdepth": bits, "keep": keep}
            vips.save(
                image,
                "heifsave",
                path,
                compression="av1",
                subsample_mode="off",
                effort=1,
                **options,
            )


def _write_animation(picture: Picture, path: Path, quality: int) -> None:
    if picture.plays:
        picture.notes.append("the AVIF animation loops for ever")
    first, *rest = (to_image(frame.strips.gather()) for frame in picture.frames)
    first.save(
        path,
        "AVIF",
        save_all=True,
        append_images=rest,
        duration=[max(1, round(frame.delay_ms)) for frame in picture.frames],
        quality=quality,
        subsampling="4:4:4",
        speed=8,
        icc_profile=picture.frames[0].icc,
        exif=picture.exif,
        xmp=picture.xmp,
    )


def _write_tagged(
    picture: Picture, cicp: tuple[int, int], path: Path, quality: int, bits: int
) -> None:
    import imagecodecs

    if picture.exif or picture.xmp:
        picture.notes.append("AVIF with colour tags is written without EXIF and XMP")
    strips = picture.frames[0].strips
    if bits > 8:
        strips = strips.mapped(lambda rows: cast_samples(to_unit(rows) * (2**bits - 1), np.uint16))
    encoded = imagecodecs.avif_encode(
        strips.gather(),
        quality,
        speed=8,
        bitspersample=bits,
        pixelformat="yuv444",
        primaries=cicp[0],
        transfer=cicp[1],
    )
    path.write_bytes(encoded)
