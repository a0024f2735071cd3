"""GIF, through libvips."""

from pathlib import Path

from acutance.media import animated, vips
from acutance.media.formats import GIF
from acutance.media.picture import Limits, Picture


def read(path: Path, limits: Limits) -> Picture:
    return animated.read_stacked("gifload", path, GIF, limits)


def write(picture: Picture, path: Path, quality: int | None) -> None:
    picture.notes.append("GIF holds 256 colours a frame and no soft edges; PNG would keep them all")
    with animated.to_image(picture, path) as (image, _):
        # A new palette for each frame that needs one, and no dither to shimmer between frames.
        options = {"interpalette_maxerror": 0, "dither": 0, "keep_duplicate_frames": True}
        vips.save(image, "gifsave", path, **options)
