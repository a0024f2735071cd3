"""Sample types and luma."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Pixels = NDArray[Any]
"""A picture or a strip of one: (height, width) or (height, width, channels)."""

LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)
"""BT.601. They sum to one, so a value added to R, G and B alike changes luma and not chroma."""


def white_level(dtype: DTypeLike) -> float:
    """The sample value of full brightness: the type's maximum, or 1 for floats."""
    return float(np.iinfo(np.dtype(dtype).name).max) if np.issubdtype(dtype, np.integer) else 1.0


def to_unit(pixels: Pixels) -> Pixels:
    """Samples as float32, with white at 1."""
    return np.divide(pixels, white_level(pixels.dtype), dtype=np.float32)


def from_unit(values: Pixels, dtype: DTypeLike) -> Pixels:
    """The inverse of `to_unit`."""
    return cast_samples(values * white_level(dtype), dtype)


def cast_samples(values: Pixels, dtype: DTypeLike, white: float | None = None) -> Pixels:
    """Store float `values` as `dtype`. Integer types round half up and saturate."""
    if not np.issubdtype(dtype, np.integer):
        return values.astype(dtype, copy=False)
    shifted = values + 0.5
    return np.clip(shifted, 0, white or white_level(dtype), out=shifted).astype(dtype)


def widened(pixels: Pixels, white: int) -> Pixels:
    """Integer samples whose brightest value is `white`, stretched over their type's range."""
    return from_unit(np.divide(pixels, white, dtype=np.float32), pixels.dtype)


def luma(pixels: Pixels) -> Pixels:
    """Full-range luma, white at 1, of a (height, width, 1 or 3) picture."""
    unit = to_unit(pixels)
    return unit[..., 0] if unit.shape[-1] == 1 else unit @ LUMA_WEIGHTS


def mirrored(indices: NDArray[np.int_], length: int) -> NDArray[np.int_]:
    """Fold indices into range(length) as a mirror at each border does: 1 0 | 0 1 2 | 2 1."""
    folded = indices % (2 * length)
    return np.minimum(folded, 2 * length - 1 - folded)


def region(pixels: Pixels, top: int, left: int, height: int, width: int) -> Pixels:
    """A rectangle of a picture, mirrored where it lies outside; a view if it lies inside."""
    for axis, start, length in ((1, left, width), (0, top, height)):
        runs = _runs(start, length, pixels.shape[axis])
        parts = [pixels[:, run] if axis else pixels[run] for run in runs]
        pixels = parts[0] if len(parts) == 1 else np.concatenate(parts, axis)
    return pixels


def _runs(start: int, length: int, size: int) -> list[slice]:
    """Slices, forwards and backwards in turn, that cover a span of a mirrored axis."""
    runs, stop = [], start + length
    while start < stop:
        copy, offset = divmod(start, size)
        end = min(size, offset + stop - start)
        backwards = slice(size - 1 - offset, size - 1 - end if end < size else None, -1)
        runs.append(backwards if copy % 2 else slice(offset, end))
        start += end - offset
    return runs
