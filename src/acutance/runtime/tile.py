"""Enlarging one tile of any sample type, with or without alpha."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from acutance.errors import AcutanceError
from acutance.imaging.alpha import has_alpha, neighbourhood_range, spread_visible_colour
from acutance.imaging.pixels import Pixels, cast_samples

Engine = Callable[[Pixels, Pixels], None]
"""Adds a network's luma detail to each channel of the bicubic picture.

It takes (height, width, 1 or 3) pixels with a margin of the model's radius, and an array to fill
with the top left of the result. Either is float32 or, in an engine for 8-bit pictures, uint8.
White is 255 in those engines, and 1 in the others.
"""


def _trim(pixels: Pixels, margin: int) -> Pixels:
    return pixels[margin:-margin, margin:-margin] if margin else pixels


@dataclass(frozen=True)
class TileEnlarger:
    engine: Engine
    scale: int
    radius: int
    white: float
    """The sample value of full brightness. Integer output saturates there."""

    def margin(self, channels: int) -> int:
        """The input pixels that a tile needs on each side."""
        return self.radius * (2 if has_alpha(channels) else 1)

    def __call__(self, padded: Pixels, out: Pixels) -> None:
        """Fill `out` with the top left of the enlargement of `padded` less its margin."""
        if out.dtype.kind == "f" and not np.isfinite(padded).all():
            raise AcutanceError("the picture holds NaN or infinite values: fill them in first")
        if not has_alpha(padded.shape[2]):
            self._enlarge(padded, out)
            return
        alpha = padded[..., -1:].astype(np.float32)
        self._enlarge(spread_visible_colour(padded[..., :-1], alpha, self.radius), out[..., :-1])
        self._enlarge_alpha(_trim(padded[..., -1:], self.radius), out[..., -1:])

    def _enlarge(self, padded: Pixels, out: Pixels) -> None:
        if out.dtype == np.uint8:
            self.engine(np.ascontiguousarray(padded), out)
            return
        # Networks ignore an offset. Taking it out keeps flat floats exactly flat, and small
        # differences on a large value (heights, temperatures) clear of float32's rounding.
        wide = padded.astype(np.promote_types(padded.dtype, np.float32), copy=False)
        offset = np.median(wide[::16, ::16], axis=(0, 1))
        unit = np.empty(out.shape, np.float32)
        self.engine(((wide - offset) / self.white).astype(np.float32, "C"), unit)
        # A whole row of offsets: broadcasting over three values is five times slower.
        values = unit * self.white + np.tile(offset, (out.shape[1], 1))
        out[:] = cast_samples(values, out.dtype, self.white)

    def _enlarge_alpha(self, alpha: Pixels, out: Pixels) -> None:
        """Held within each pixel's neighbours, so that opaque stays opaque and clear clear."""
        if alpha.min() == alpha.max():
            out[:] = alpha[0, 0]
            return
        least, most = (
            bound.repeat(self.scale, 0).repeat(self.scale, 1)[: out.shape[0], : out.shape[1]]
            for bound in neighbourhood_range(_trim(alpha, self.radius - 1))
        )
        self._enlarge(alpha, out)
        np.clip(out, least, most, out=out)
