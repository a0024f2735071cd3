"""Pairs of low- and high-resolution luma, made from picture files."""

from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from acutance.imaging import degradations
from acutance.imaging.pixels import Pixels, luma, region, to_unit
from acutance.imaging.resize import resize
from acutance.media.reading import read_opaque
from acutance.training.lattices import with_lattice
from acutance.training.recipe import Data
from acutance.training.sources import Source

CACHE_BYTES = 2**30
_JPEG_QUALITIES = (25, 70)


class Example(NamedTuple):
    """Aligned pictures, `high` being a whole multiple of `low` in size."""

    low: Pixels
    high: Pixels

    def luma(self) -> "Example":
        return Example(luma(self.low), luma(self.high))

    def window(self, top: int, left: int, height: int, width: int) -> "Example":
        """A region given in low-resolution pixels. Parts outside the picture are mirrored."""
        scale = self.high.shape[0] // self.low.shape[0]
        return Example(
            region(self.low, top, left, height, width),
            region(self.high, top * scale, left * scale, height * scale, width * scale),
        )


class Examples:
    """Random examples from a set of files, of which only a bounded number stay decoded."""

    def __init__(self, sources: Sequence[Source], data: Data) -> None:
        self.sources = sources
        self.fit_in_memory = 3 * sum(source.pixels for source in sources) <= CACHE_BYTES
        self._data = data
        self._decoded: OrderedDict[Source, list[Pixels]] = OrderedDict()
        self._decoded_bytes = 0

    def _read(self, source: Source) -> list[Pixels]:
        if source not in self._decoded:
            paths = filter(None, (source.high, source.low))
            self._decoded[source] = _stretched([read_opaque(path, source.page) for path in paths])
            self._decoded_bytes += sum(pixels.nbytes for pixels in self._decoded[source])
        self._decoded.move_to_end(source)
        while self._decoded_bytes > CACHE_BYTES and len(self._decoded) > 1:
            _, oldest = self._decoded.popitem(last=False)
            self._decoded_bytes -= sum(pixels.nbytes for pixels in oldest)
        return self._decoded[source]

    def draw(self, source: Source, scale: int, side: int, rng: np.random.Generator) -> Example:
        """A random region of at most `side` low-resolution pixels a side."""
        high, *partner = self._read(source)
        if partner:
            return Example(partner[0], high).window(*_random_region(partner[0], side, rng))
        factor = rng.uniform(self._data.shrink_to, 1) if rng.random() < 0.75 else 1
        high = region(high, *_random_region(high, round(side * scale / factor), rng))
        if factor < 1:
            height, width = (max(1, round(length * factor)) for length in high.shape[:2])
            high = resize(high, height, width)
        height, width = (max(1, length // scale) * scale for length in high.shape[:2])
        high = region(high, 0, 0, height, width)
        if self._data.lattice_share and rng.random() < self._data.lattice_share:
            high = with_lattice(high, scale, rng)
        degradation = degradations.choose(self._data.degradation, rng)
        if self._data.clean_share and rng.random() < self._data.clean_share:
            degradation = degradations.Degradation()
        if self._data.jpeg_share and rng.random() < self._data.jpeg_share:
            quality = int(rng.integers(*_JPEG_QUALITIES))
            degradation = msgspec.structs.replace(degradation, codec="jpeg", quality=quality)
        if self._data.degradation == degradations.MIXED and high.dtype != np.uint8:
            degradation = msgspec.structs.replace(degradation, codec=None)  # these are 8-bit codecs
        return Example(degradation.apply(high, scale, rng), high)


def _stretched(pictures: list[Pixels]) -> list[Pixels]:
    """Deep pictures, with the first one's own range at 0 to 1.

    Noise levels and the loss assume ordinary contrast. The networks themselves do not care.
    """
    if all(pixels.dtype == np.uint8 for pixels in pictures):
        return pictures
    units = [to_unit(pixels) for pixels in pictures]
    least, most = np.percentile(units[0][::2, ::2], [0.01, 99.99]).astype(np.float32)
    return [(unit - least) / (most - least or 1) for unit in units]


def _random_region(
    pixels: Pixels, side: int, rng: np.random.Generator
) -> tuple[int, int, int, int]:
    height, width = min(side, pixels.shape[0]), min(side, pixels.shape[1])
    top, left = rng.integers([pixels.shape[0] - height + 1, pixels.shape[1] - width + 1])
    return int(top), int(left), height, width
