"""BMP. Pillow reads every kind; imagecodecs writes the kind that keeps alpha."""

from pathlib import Path

import numpy as np
from PIL.BmpImagePlugin import BmpImageFile

from acutance.imaging.pillow import plain_mode
from acutance.imaging.pixels import Pixels
from acutance.imaging.strips import Size, Strips
from acutance.media import exif
from acutance.media.formats import BMP
from acutance.media.picture import Frame, Limits, Picture


def read(path: Path, limits: Limits) -> Picture:
    # Not Image.open, whose own pixel limit would override the user's.
    with BmpImageFile(path) as header:
        mode, size = plain_mode(header), Size(header.height, header.width)
        dpi = exif.valid_dpi(*header.info.get("dpi", (0, 0)))

    def decode() -> Pixels:
        with BmpImageFile(path) as image:
            return np.asarray(image.convert(mode))

    return Picture(BMP, [Frame(Strips.later(size, len(mode), np.uint8, decode), dpi=dpi)])


def write(picture: Picture, path: Path, quality: int | None) -> None:
    import imagecodecs

    (frame,) = picture.frames
    pixels = frame.strips.gather()
    if pixels.shape[2] < 3:  # BMP has grey, but not grey with alpha
        pixels = pixels[..., 0] if pixels.shape[2] == 1 else pixels[..., [0, 0, 0, 1]]
    per_metre = round(frame.dpi[0] / 0.0254) if frame.dpi else None
    path.write_bytes(imagecodecs.bmp_encode(np.ascontiguousarray(pixels), ppm=per_metre))
