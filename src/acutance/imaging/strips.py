"""Pictures as streams of horizontal strips, so that no stage has to hold a whole one."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from acutance.imaging.pixels import Pixels, cast_samples
from acutance.imaging.resize import bands, resample_columns, resample_rows

_MAPPED_ROWS = 256


class Size(NamedTuple):
    height: int
    width: int


class Strips(NamedTuple):
    """A picture whose rows arrive from top to bottom, once, as (rows, width, channels) arrays."""

    size: Size
    channels: int
    dtype: np.dtype[Any]
    rows: Iterator[Pixels]

    @classmethod
    def of(cls, pixels: Pixels) -> "Strips":
        return cls(Size(*pixels.shape[:2]), pixels.shape[2], pixels.dtype, iter([pixels]))

    @classmethod
    def later(
        cls, size: Size, channels: int, dtype: DTypeLike, decode: Callable[[], Pixels]
    ) -> "Strips":
        """A picture that is decoded whole, when its first rows are wanted."""

        def rows() -> Iterator[Pixels]:
            yield decode().reshape(*size, channels)

        return cls(size, channels, np.dtype(dtype), rows())

    def mapped(
        self,
        convert: Callable[[Pixels], Pixels],
        channels: int | None = None,
        dtype: DTypeLike | None = None,
    ) -> "Strips":
        """A pixel-by-pixel conversion, on few rows at a time to keep its temporaries small."""
        rows = (
            convert(strip[top : top + _MAPPED_ROWS])
            for strip in self.rows
            for top in range(0, len(strip), _MAPPED_ROWS)
        )
        return Strips(self.size, channels or self.channels, np.dtype(dtype or self.dtype), rows)

    def into(self, whole: Pixels) -> "Strips":
        """The same stream, copied into `whole` as it is read."""

        def rows() -> Iterator[Pixels]:
            top = 0
            for strip in self.rows:
                whole[top : top + len(strip)] = strip
                top += len(strip)
                yield strip

        return self._replace(rows=rows())

    def gather(self) -> Pixels:
        whole = np.empty((*self.size, self.channels), self.dtype)
        for _ in self.into(whole).rows:
            pass
        return whole


class RowWindow:
    """Overlapping runs of rows from a stream. Each run starts no higher than the last."""

    def __init__(self, strips: Strips) -> None:
        self._rows, self._height = strips.rows, strips.size.height
        self._held: list[Pixels] = []
        self._top = self._bottom = 0

    def take(self, start: int, stop: int) -> Pixels:
        while self._bottom < stop:
            self._held.append(next(self._rows))
            self._bottom += len(self._held[-1])
            if self._bottom == self._height:
                next(self._rows, None)  # lets the source finish and close its file
        while self._top + len(self._held[0]) <= start:
            self._top += len(self._held.pop(0))
        parts, top = [], self._top
        for strip in self._held:
            if top < stop:
                parts.append(strip[max(start - top, 0) : stop - top])
            top += len(strip)
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


def resized(strips: Strips, size: Size, white: float) -> Strips:
    """Bicubic resizing of a stream, rounded once at the end."""

    def rows() -> Iterator[Pixels]:
        window, columns = RowWindow(strips), bands(strips.size.width, size.width)
        for band in bands(strips.size.height, size.height):
            tall = resample_rows(window.take(band.start, band.stop), band)
            yield cast_samples(resample_columns(tall, columns), strips.dtype, white)

    return strips if size == strips.size else strips._replace(size=size, rows=rows())
