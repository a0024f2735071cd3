"""HEIC, through pillow-heif: an extra, because its wheel is under the GPL."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from acutance.errors import require_extra
from acutance.imaging.pixels import Pixels, widened
from acutance.imaging.strips import Size, Strips
from acutance.media import exif
from acutance.media.avif import cicp_unless_srgb
from acutance.media.formats import HEIC
from acutance.media.picture import Frame, Limits, Picture

require_extra("heic", "pillow_heif")

import pillow_heif  # noqa: E402

DEFAULT_QUALITY = 80
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}


def read(path: Path, limits: Limits) -> Picture:
    file = pillow_heif.open_heif(path, convert_hdr_to_8bit=False)
    limits.check(len(file))
    info, tags = file.info, file.info.get("nclx_profile")
    primary_first = sorted(file, key=lambda image: not image.info["primary"])
    return Picture(
        HEIC,
        [_frame(image) for image in primary_first],
        lossless=bool(tags) and tags["matrix_coefficients"] == 0,
        bits=info["bit_depth"] if info["bit_depth"] > 8 else None,
        exif=info.get("exif"),
        xmp=info.get("xmp"),
        cicp=tags and cicp_unless_srgb(tags["color_primaries"], tags["transfer_characteristics"]),
    )


def _frame(image: Any) -> Frame:
    """The decoder has already turned the pixels, whatever the EXIF orientation still says."""
    bits, channels = image.info["bit_depth"], len(image.mode.partition(";")[0])
    dtype = np.uint16 if bits > 8 else np.uint8

    def decode() -> Pixels:
        return np.asarray(image)

    strips = Strips.later(Size(*image.size[::-1]), channels, dtype, decode)
    if bits > 8:
        strips = strips.mapped(partial(widened, white=(2**bits - 1) << (16 - bits)))
    return Frame(strips, image.info.get("icc_profile"), exif.resolution(image.info.get("exif")))


def write(picture: Picture, path: Path, quality: int | None) -> None:
    file = pillow_heif.HeifFile()
    for frame in picture.frames:
        pixels = frame.strips.gather()
        mode = _MODES[pixels.shape[2]] + (";16" if pixels.dtype == np.uint16 else "")
        image = file.add_frombytes(mode, frame.strips.size[::-1], pixels.tobytes())
        if frame.icc:
            image.info["icc_profile"] = frame.icc
    options: dict[str, Any] = {"quality": quality or DEFAULT_QUALITY}
    if picture.lossless and quality is None:
        options = {"quality": -1, "chroma": 444, "matrix_coefficients": 0}
    if picture.cicp:
        options["color_primaries"], options["transfer_characteristic"] = picture.cicp
    if picture.frames[0].strips.dtype == np.uint16:
        options["bit_depth"] = picture.bits or HEIC.bits
    file.save(path, exif=picture.exif, xmp=picture.xmp, enc_params={"preset": "fast"}, **options)
