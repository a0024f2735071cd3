"""Enlarging one tile: the network's luma detail, added to each channel of the bicubic picture."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from acutance.errors import AcutanceError
from acutance.imaging.alpha import has_alpha, neighbourhood_range, spread_visible_colour
from acutance.imaging.interpolate import interpolate
from acutance.imaging.pixels import LUMA_WEIGHTS, Pixels
from acutance.imaging.resize import BICUBIC_RADIUS

Engine = Callable[[Pixels], Pixels]
"""From luma with a margin of the model's radius to (scale², height, width) detail."""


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
        integer = out.dtype.kind == "u"
        if not integer and not np.isfinite(padded).all():
            raise AcutanceError("the picture holds NaN or infinite values: fill them in first")
        if not has_alpha(padded.shape[2]):
            self._store(self._enlarge(padded, integer), out)
            return
        alpha = padded[..., -1:].astype(np.float32)
        colour = spread_visible_colour(padded[..., :-1], alpha, self.radius)
        self._store(self._enlarge(colour, integer), out[..., :-1])
        self._store(self._enlarge_alpha(_trim(alpha, self.radius), integer), out[..., -1:])

    def _enlarge(self, padded: Pixels, integer: bool) -> Pixels:
        """Enlarged values; for integer output half a level high, so that truncating rounds."""
        if integer:
            return self._bicubic_plus_detail(np.add(padded, 0.5, dtype=np.float32))
        # Networks ignore an offset. Taking it out keeps flat floats exactly flat, and small
        # differences on a large value (heights, temperatures) clear of float32's rounding.
        wide = padded.astype(np.promote_types(padded.dtype, np.float32), copy=False)
        offset = np.median(wide[::16, ::16], axis=(0, 1))
        enlarged: Pixels = self._bicubic_plus_detail((wide - offset).astype(np.float32)) + offset
        return enlarged

    def _bicubic_plus_detail(self, values: Pixels) -> Pixels:
        scale, channels = self.scale, values.shape[2]
        grey = values[..., 0] if channels == 1 else values @ LUMA_WEIGHTS
        phases = self.engine(grey * np.float32(1 / self.white))
        _, height, width = phases.shape
        detail = np.empty((height, scale, width, scale), np.float32)
        for index, phase in enumerate(phases):
            np.multiply(phase, self.white, out=detail[:, index // scale, :, index % scale])
        enlarged = interpolate(_trim(values, self.radius - BICUBIC_RADIUS), scale)
        for channel in range(channels):  # broadcasting over three values is five times slower
            enlarged[..., channel] += detail.reshape(enlarged.shape[:2])
        return enlarged

    def _enlarge_alpha(self, alpha: Pixels, integer: bool) -> Pixels:
        """Held within each pixel's neighbours, so that opaque stays opaque and clear clear."""
        least, most = (
            bound.repeat(self.scale, 0).repeat(self.scale, 1)
            for bound in neighbourhood_range(_trim(alpha, self.radius - 1))
        )
        if alpha.min() == alpha.max():
            return least
        return np.clip(self._enlarge(alpha, integer), least, most)

    def _store(self, values: Pixels, out: Pixels) -> None:
        if out.dtype.kind == "u":
            np.clip(values, 0, self.white, out=values)
        out[:] = values[: out.shape[0], : out.shape[1]]
