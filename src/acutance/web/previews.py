"""Views of part of a picture, as PNG, for any format that `upscale` reads."""

import math
import secrets
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from acutance.errors import AcutanceError
from acutance.imaging.alpha import flatten_on_white, has_alpha
from acutance.imaging.coherence import structure
from acutance.imaging.pixels import Pixels, from_unit, luma, to_unit, white_level
from acutance.imaging.strips import Size, Strips, resized
from acutance.media.formats import PNG
from acutance.media.picture import Frame, Picture
from acutance.media.writing import save_picture, strip_metadata
from acutance.runtime.model import Model
from acutance.runtime.pipeline import Upscaler
from acutance.web.uploads import Upload

Overlay = Literal["coherence", "detail"]

MAX_VIEW_PIXELS = 6_000_000
_OVERVIEW_SIDE = 1600
_CONTEXT = 24
_DIM = 0.25
_VISIBLE_STRENGTH = 0.02
_VISIBLE_DETAIL = 0.03


class Region(NamedTuple):
    top: int
    left: int
    height: int
    width: int


class Previews:
    """The first frame, decoded once to disk so that any region is quick to reach."""

    def __init__(self, upload: Upload) -> None:
        self._folder = upload.folder
        self._picture = picture = upload.open()
        strip_metadata(picture)
        picture.plays, picture.frames = None, picture.frames[:1]
        strips = picture.frames[0].strips
        colours = strips.channels - has_alpha(strips.channels)
        least, most = math.inf, -math.inf
        with (upload.folder / "pixels").open("wb") as file:
            for rows in strips.rows:
                file.write(rows.tobytes())
                least = min(least, float(to_unit(rows[..., :colours].min(keepdims=True)).item()))
                most = max(most, float(to_unit(rows[..., :colours].max(keepdims=True)).item()))
        if not math.isfinite(most - least):
            raise AcutanceError("the picture holds NaN or infinite values: fill them in first")
        self.size, self._colours = strips.size, colours
        self._layout = strips.dtype, (*strips.size, strips.channels)
        # Measurements seldom fill the range that a screen shows.
        unseen = least < -_DIM or most > 1 + _DIM or 0 < most - least < _DIM
        self._levels = (least, most - least or 1) if strips.dtype != np.uint8 and unseen else None

    def _pixels(self) -> Pixels:
        dtype, shape = self._layout
        return np.asarray(np.memmap(self._folder / "pixels", dtype, "r", shape=shape))

    def overview(self) -> bytes:
        factor = min(_OVERVIEW_SIDE / max(self.size), 1)
        size = Size(*(max(1, round(side * factor)) for side in self.size))
        pixels = self._pixels()
        return self._shown(resized(Strips.of(pixels), size, white_level(pixels.dtype)).gather())

    def view(
        self,
        region: Region,
        scale: tuple[float, float],
        model: Model | None,
        overlay: Overlay | None,
    ) -> bytes:
        """A region as the result will have it. Without a model, as bicubic would."""
        if (
            region.top + region.height > self.size.height
            or region.left + region.width > self.size.width
        ):
            raise AcutanceError("the region lies outside the picture")
        if overlay == "coherence":
            small, inner = self._with_context(region, (1, 1), 8)
            local = structure(luma(flatten_on_white(self._displayed(small))))
            return self._tinted(
                (local.coherence**2 * np.minimum(local.strength / _VISIBLE_STRENGTH, 1))[inner]
            )
        enlarged = self._enlarged(region, scale, model)
        if overlay == "detail":
            ours, plain = (
                luma(flatten_on_white(self._displayed(pixels)))
                for pixels in (enlarged, self._enlarged(region, scale, None))
            )
            return self._tinted(np.abs(ours - plain) / _VISIBLE_DETAIL)
        return self._shown(enlarged)

    def _with_context(
        self, region: Region, scale: tuple[float, float], margin: int
    ) -> tuple[Pixels, tuple[slice, slice]]:
        """The region with a margin, and where the region lies in that once it is enlarged."""
        outer, inner = [], []
        for start, length, factor in zip(region[:2], region[2:], scale, strict=True):
            # From an even pixel, as networks that work on 2×2 blocks see the whole picture.
            outer.append(slice(max(start - margin, 0) // 2 * 2, start + length + margin))
            first = round((start - outer[-1].start) * factor)
            inner.append(slice(first, first + max(1, round(length * factor))))
        return self._pixels()[outer[0], outer[1]], (inner[0], inner[1])

    def _enlarged(self, region: Region, scale: tuple[float, float], model: Model | None) -> Pixels:
        # The same margin for every model, so that both sides of the slider round alike.
        small, inner = self._with_context(region, scale, _CONTEXT)
        size = Size(
            *(round(side * factor) for side, factor in zip(small.shape, scale, strict=False))
        )
        if (
            max(region.height * region.width * scale[0] * scale[1], math.prod(size) / 8)
            > MAX_VIEW_PIXELS
        ):
            raise AcutanceError("this region is too large to preview: zoom in")
        if model is None:
            return resized(Strips.of(small), size, white_level(small.dtype)).gather()[inner]
        return Upscaler(model).strips(Strips.of(small), size).gather()[inner]

    def _displayed(self, pixels: Pixels) -> Pixels:
        if pixels.dtype == np.uint8:
            return pixels
        unit = to_unit(pixels)
        if self._levels:
            unit[..., : self._colours] -= self._levels[0]
            unit[..., : self._colours] /= self._levels[1]
        return from_unit(unit, np.uint8)

    def _shown(self, pixels: Pixels) -> bytes:
        frame = replace(self._picture.frames[0], strips=Strips.of(self._displayed(pixels)))
        return self._encoded(replace(self._picture, frames=[frame], bits=None, notes=[]))

    def _tinted(self, amount: Pixels) -> bytes:
        """Amber where the amount is high, over a veil that lets the picture show through."""
        level = np.clip(amount, 0, 1)[..., None]
        colour = np.dstack([level**0.5 * np.array([1, 0.72, 0.1]), 0.6 + 0.35 * level])
        return self._encoded(Picture(PNG, [Frame(Strips.of(from_unit(colour, np.uint8)))]))

    def _encoded(self, picture: Picture) -> bytes:
        path = self._folder / f"{secrets.token_hex(8)}.png"
        save_picture(picture, path, PNG)
        content = path.read_bytes()
        path.unlink()
        return content
