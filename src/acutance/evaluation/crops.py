"""Side-by-side crops, for judging by eye."""

import numpy as np
from PIL import Image, ImageDraw

from acutance.imaging.pillow import to_image
from acutance.imaging.pixels import Pixels, from_unit, luma, to_unit

_SIDE = 128
_ZOOM = 2
_CAPTION = 22
_GAP = 4


def side_by_side(pictures: dict[str, Pixels]) -> Image.Image:
    """The same captioned crop of each picture, where the first and the last differ most."""
    first, *_, last = pictures.values()
    height, width = (min(_SIDE, side) for side in first.shape[:2])
    error = np.square(luma(first) - luma(last))
    top, left = max(
        (
            (top, left)
            for top in range(0, first.shape[0] - height + 1, _SIDE // 2)
            for left in range(0, first.shape[1] - width + 1, _SIDE // 2)
        ),
        key=lambda at: error[at[0] : at[0] + height, at[1] : at[1] + width].sum(),
    )
    step = width * _ZOOM + _GAP
    sheet = Image.new("RGB", (step * len(pictures) - _GAP, height * _ZOOM + _CAPTION), "white")
    for index, (caption, pixels) in enumerate(pictures.items()):
        crop = from_unit(to_unit(pixels[top : top + height, left : left + width]), np.uint8)
        sheet.paste(to_image(crop.repeat(_ZOOM, 0).repeat(_ZOOM, 1)), (index * step, _CAPTION))
        ImageDraw.Draw(sheet).text((index * step + 2, 3), caption, "black", font_size=14)
    return sheet
