"""The animations that only Pillow reads: APNG and AVIF sequences."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from acutance.imaging.pillow import plain_mode
from acutance.imaging.pixels import Pixels
from acutance.imaging.strips import Size, Strips
from acutance.media.formats import Format
from acutance.media.picture import Frame, Limits


def read_animation(path: Path, format: Format, limits: Limits) -> list[Frame]:
    """Composited frames. Pillow learns delays only by decoding, so this decodes twice."""
    with Image.open(path, formats=[format.name]) as image:
        first = int(image.info.get("default_image", 0))  # for viewers that cannot animate
        indices = range(first, getattr(image, "n_frames", 1))
        limits.check(len(indices), len(indices) * image.width * image.height)
        mode, size, delays = plain_mode(image), Size(image.height, image.width), []
        for index in indices:
            image.seek(index)
            image.load()
            delays.append(image.info.get("duration", 0))

    def decoded() -> Iterator[Pixels]:
        with Image.open(path, formats=[format.name]) as image:
            for index in indices:
                image.seek(index)
                yield np.asarray(image.convert(mode))

    next_frame = partial(next, decoded())
    return [
        Frame(Strips.later(size, len(mode), np.uint8, next_frame), delay_ms=delay)
        for delay in delays
    ]
