"""WebP, through libvips."""

import struct
from pathlib import Path

from acutance.media import animated, vips
from acutance.media.formats import WEBP
from acutance.media.picture import Limits, Picture

DEFAULT_QUALITY = 95


def read(path: Path, limits: Limits) -> Picture:
    picture = animated.read_stacked("webpload", path, WEBP, limits)
    picture.lossless = _has_lossless_frame(path)
    return picture


def _has_lossless_frame(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(12)
        while len(header := file.read(8)) == 8:
            kind, length = struct.unpack("<4sI", header)
            if kind == b"VP8L":
                return True
            file.seek(16 if kind == b"ANMF" else length + length % 2, 1)  # a frame holds chunks
    return False


def write(picture: Picture, path: Path, quality: int | None) -> None:
    if picture.lossless and quality is None:
        options = {"lossless": True, "effort": 1, "Q": 20}  # here Q is effort too
    else:
        options = {"Q": quality or DEFAULT_QUALITY, "smart_subsample": True, "effort": 2}
    with animated.to_image(picture, path) as (image, keep):
        vips.save(image, "webpsave", path, keep=keep, **options)
