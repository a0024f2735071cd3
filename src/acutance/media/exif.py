"""EXIF and XMP: reading orientation and resolution, and rewriting what enlarging outdates."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from PIL import Image
from PIL.ExifTags import IFD, Base

from acutance.media.picture import Dpi, Frame

HEADER = b"Exif\0\0"
_INCHES_PER_UNIT = {2: 1, 3: 1 / 2.54}

warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")


@contextmanager
def _best_effort() -> Iterator[None]:
    """Cameras and editors write broken EXIF. That must not stop a good picture."""
    with suppress(Exception):
        yield


def parse(data: bytes | None) -> Image.Exif:
    exif = Image.Exif()
    with _best_effort():
        exif.load(data or b"")
    return exif


def orientation(data: bytes | None) -> int:
    value = parse(data).get(Base.Orientation, 1)
    return int(value) if value in range(1, 9) else 1


def resolution(data: bytes | None) -> Dpi | None:
    exif = parse(data)
    with _best_effort():
        inches = _INCHES_PER_UNIT[exif.get(Base.ResolutionUnit, 2)]
        across, down = (float(exif[tag]) / inches for tag in (Base.XResolution, Base.YResolution))
        return valid_dpi(across, down)
    return None


def valid_dpi(across: float, down: float) -> Dpi | None:
    return (across, down) if 0 < across < 1e9 and 0 < down < 1e9 else None


def rewritten(data: bytes, frame: Frame) -> bytes | None:
    """The same fields, less the thumbnail, describing the upright enlarged `frame`."""
    exif, (height, width) = parse(data), frame.strips.size
    with _best_effort():
        for tag, value in {
            Base.Orientation: 1,
            Base.ImageWidth: width,
            Base.ImageLength: height,
        }.items():
            if tag in exif:
                exif[tag] = value
        if frame.dpi:
            exif[Base.XResolution], exif[Base.YResolution] = frame.dpi
            exif[Base.ResolutionUnit] = 2
        if IFD.Exif in exif:
            details = exif.get_ifd(IFD.Exif)
            details[Base.ExifImageWidth], details[Base.ExifImageHeight] = width, height
        return exif.tobytes()
    return None


_OUTDATED_XMP = (
    rb"(?:tiff:(?:Orientation|ImageWidth|ImageLength|[XY]Resolution)|exif:Pixel[XY]Dimension"
    rb"|hdrgm:\w+|Container:Directory|GCamera:(?:Micro|Motion)\w+|xmpNote:HasExtendedXMP)"
)


def rewritten_xmp(xmp: bytes) -> bytes:
    """Without the old geometry, or pointers to gain maps and clips that are not carried over."""
    xmp = re.sub(rb"\s" + _OUTDATED_XMP + rb"""=("[^"]*"|'[^']*')""", b"", xmp)
    return re.sub(rb"<(" + _OUTDATED_XMP + rb")>.*?</\1>", b"", xmp, flags=re.S)
