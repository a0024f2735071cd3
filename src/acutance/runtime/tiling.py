"""The one tiler: a stream of rows in, enlarged strips out, tiles spread over the cores."""

import math
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from functools import lru_cache
from itertools import product

import numpy as np

from acutance.imaging.pixels import Pixels, region
from acutance.imaging.strips import RowWindow, Size, Strips
from acutance.runtime.tile import TileEnlarger
from acutance.runtime.workers import core_count, tile_workers

# The engine compiles and keeps each shape, so a picture's tiles are equal, and shapes are few.
_HEIGHTS, _WIDTHS = (1, 7 / 8, 3 / 4, 0.4), (2, 1.6, 0.8, 0.4)
TILE_SHAPES = len(_HEIGHTS) * len(_WIDTHS)
_HEIGHT_GRAIN, _WIDTH_GRAIN = 4, 16
_TILES_AHEAD_PER_CORE = 4


@lru_cache
def _tile_size(picture: Size, tile: int, margin: int, cores: int) -> Size:
    """The shape with which the cores finish soonest."""

    def time(shape: Size) -> int:
        count = math.prod(-(-length // side) for length, side in zip(picture, shape, strict=True))
        return -(-count // cores) * math.prod(side + 2 * margin for side in shape)

    def sides(shares: tuple[float, ...], grain: int) -> list[int]:
        return [max(int(tile * share / grain), 1) * grain for share in shares]

    shapes = product(sides(_HEIGHTS, _HEIGHT_GRAIN), sides(_WIDTHS, _WIDTH_GRAIN))
    return min(map(Size._make, shapes), key=time)


def enlarged(source: Strips, enlarge: TileEnlarger, tile: int, out: Pixels | None = None) -> Strips:
    """`source` enlarged in overlapping tiles of at most `tile` rows and twice as many columns.

    With `out`, the strips are written into that array and are views of it.
    """
    (height, width), scale = source.size, enlarge.scale
    margin = enlarge.margin(source.channels)
    down, across = _tile_size(source.size, tile, margin, core_count())
    lefts, padded = range(0, width, across), (down + 2 * margin, across + 2 * margin)

    def run_tile(rows: Pixels, top: int, left: int, target: Pixels) -> None:
        enlarge(region(rows, top - margin, left - margin, *padded), target)

    def start_strip(window: RowWindow, top: int) -> tuple[Pixels, list[Future[None]]]:
        first, bottom = max(top - margin, 0), min(top + down, height)
        rows = window.take(first, min(bottom + margin, height))
        if out is None:
            strip = np.empty(((bottom - top) * scale, width * scale, source.channels), source.dtype)
        else:
            strip = out[top * scale : bottom * scale]
        targets = (strip[:, left * scale : (left + across) * scale] for left in lefts)
        return strip, [
            tile_workers().submit(run_tile, rows, top - first, left, target)
            for left, target in zip(lefts, targets, strict=True)
        ]

    def strips() -> Iterator[Pixels]:
        window, tops = RowWindow(source), deque(range(0, height, down))
        ahead = 1 + -(-_TILES_AHEAD_PER_CORE * core_count() // len(lefts))
        running: deque[tuple[Pixels, list[Future[None]]]] = deque()
        try:
            while tops or running:
                while tops and len(running) < ahead:
                    running.append(start_strip(window, tops.popleft()))
                for future in reversed(running[0][1]):  # last first, to wake only once
                    future.result()
                yield running.popleft()[0]
        finally:
            for _, futures in running:
                for future in futures:
                    future.cancel()

    return source._replace(size=Size(height * scale, width * scale), rows=strips())
