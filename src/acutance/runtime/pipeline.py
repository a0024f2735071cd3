"""The one pipeline, behind the library, the command, video and the page."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from acutance.imaging.pixels import Pixels, white_level
from acutance.imaging.strips import Size, Strips, resized
from acutance.runtime.devices import CPU, find_device
from acutance.runtime.ensemble import ensembled
from acutance.runtime.model import Model
from acutance.runtime.sizing import cascade
from acutance.runtime.tile import TileEnlarger
from acutance.runtime.tiling import enlarged

_GPU_TILE = 256

OnProgress = Callable[[float], None]
"""Called with the fraction done. Raising from it cancels the work."""


@dataclass(frozen=True)
class Upscaler:
    model: Model
    ensemble: bool = False
    white: float | None = None
    """Full brightness, where that is not the sample type's own: 1023 in 10-bit video."""
    device: str = CPU

    def strips(self, source: Strips, size: Size, out: Pixels | None = None) -> Strips:
        """Enlarge by the model's factors until large enough, then shrink to `size` with bicubic.

        Nothing runs until the rows are read. With `out`, they are written into that array.
        """
        card, white = self.model.card, self.white or white_level(source.dtype)
        device = find_device(self.device)
        tile = card.tile if device == CPU else _GPU_TILE
        for factor in cascade(source.size, size, card.scales):
            engine = self.model.engine(factor, source.dtype == np.uint8, device)
            if self.ensemble:
                engine = ensembled(engine, factor, card.radius)
            enlarge = TileEnlarger(engine, factor, card.radius, white)
            if size == (source.size.height * factor, source.size.width * factor):
                return enlarged(source, enlarge, tile, out)
            source = enlarged(source, enlarge, tile)
        source = resized(source, size, white)
        return source if out is None else source.into(out)

    def fill(self, pixels: Pixels, out: Pixels) -> Pixels:
        """Enlarge a whole (height, width, channels) array into `out`, and return that."""
        for _ in self.strips(Strips.of(pixels), Size(*out.shape[:2]), out).rows:
            pass
        return out


def watched(strips: Strips, on_progress: OnProgress) -> Strips:
    """The same stream, reporting how much of it has been read."""

    def rows() -> Iterator[Pixels]:
        done = 0
        for strip in strips.rows:
            done += len(strip)
            on_progress(done / strips.size.height)
            yield strip

    return strips._replace(rows=rows())
