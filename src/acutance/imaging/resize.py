"""Separable resampling with MATLAB's conventions, which super-resolution benchmarks assume."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from acutance.imaging.pixels import Pixels, cast_samples, mirrored

Kernel = Literal["bicubic", "lanczos", "bilinear", "box"]

BICUBIC_RADIUS = 2

# Outputs per matrix product: enough to keep BLAS busy, few enough that the band stays dense.
_BAND = 32


def _cubic(x: Pixels) -> Pixels:
    """Keys' kernel with a = -0.5."""
    x = np.abs(x)
    near = (1.5 * x - 2.5) * x * x + 1
    far = ((-0.5 * x + 2.5) * x - 4) * x + 2
    return np.where(x <= 1, near, np.where(x < 2, far, 0))


_KERNELS: dict[Kernel, tuple[float, Callable[[Pixels], Pixels]]] = {
    "bicubic": (BICUBIC_RADIUS, _cubic),
    "lanczos": (3, lambda x: np.sinc(x) * np.sinc(x / 3) * (np.abs(x) < 3)),
    "bilinear": (1, lambda x: np.maximum(1 - np.abs(x), 0)),
    "box": (0.5, lambda x: 1.0 * ((x >= -0.5) & (x < 0.5))),
}


class Band(NamedTuple):
    """A run of output samples along one axis: `weights @ input[start:stop]`."""

    start: int
    stop: int
    weights: Pixels


@lru_cache(maxsize=64)
def bands(
    length: int, new_length: int, kernel: Kernel = "bicubic", antialias: bool = True
) -> tuple[Band, ...]:
    """The resampling matrix of one axis, with mirrored borders, cut into dense bands."""
    support, shape = _KERNELS[kernel]
    step = length / new_length
    stretch = max(step, 1) if antialias else 1
    reach = int(np.ceil(support * stretch))
    result = []
    for first in range(0, new_length, _BAND):
        centres = (np.arange(first, min(first + _BAND, new_length))[:, None] + 0.5) * step - 0.5
        taps = np.floor(centres).astype(int) + np.arange(-reach, reach + 2)
        values = shape((centres - taps) / stretch)
        taps = mirrored(taps, length)
        start, stop = int(taps.min()), int(taps.max()) + 1
        weights = np.zeros((len(centres), stop - start))
        rows = np.arange(len(centres))[:, None]
        np.add.at(weights, (rows, taps - start), values / values.sum(axis=1, keepdims=True))
        result.append(Band(start, stop, weights.astype(np.float32)))
    return tuple(result)


def resample_rows(rows: Pixels, band: Band) -> Pixels:
    """The band's output rows, as floats, from input rows `band.start` to `band.stop`."""
    return (band.weights @ rows.reshape(len(rows), -1)).reshape(-1, *rows.shape[1:])


def resample_columns(pixels: Pixels, columns: Sequence[Band]) -> Pixels:
    """Resample along the width, giving floats."""
    return _resample_height(np.ascontiguousarray(pixels.swapaxes(0, 1)), columns).swapaxes(0, 1)


def _resample_height(pixels: Pixels, rows: Sequence[Band]) -> Pixels:
    return np.concatenate([resample_rows(pixels[band.start : band.stop], band) for band in rows])


def resize(
    pixels: Pixels, height: int, width: int, kernel: Kernel = "bicubic", antialias: bool = True
) -> Pixels:
    """Resize as MATLAB's `imresize` does: height first, integers rounded after each pass."""
    tall = _resample_height(pixels, bands(pixels.shape[0], height, kernel, antialias))
    columns = bands(pixels.shape[1], width, kernel, antialias)
    wide = resample_columns(cast_samples(tall, pixels.dtype), columns)
    return np.ascontiguousarray(cast_samples(wide, pixels.dtype))


def bicubic_taps(scale: int) -> Pixels:
    """Bicubic enlargement along one axis as (scale, 5) filters, one for each sub-pixel."""
    offsets = (np.arange(scale) + 0.5) / scale - 0.5
    return _cubic(offsets[:, None] - np.arange(-BICUBIC_RADIUS, BICUBIC_RADIUS + 1))


def bicubic_phases(scale: int) -> Pixels:
    """Bicubic enlargement as (scale², 5, 5) filters, one for each sub-pixel in reading order."""
    taps = bicubic_taps(scale)
    filters: Pixels = np.einsum("ay,bx->abyx", taps, taps)
    return filters.reshape(scale * scale, *filters.shape[2:]).astype(np.float32)


def gaussian_blur(pixels: Pixels, sigma: float) -> Pixels:
    """Blur with mirrored borders, giving floats on the input's own range."""
    reach = int(np.ceil(3 * sigma))
    padding = [(reach, reach)] * 2 + [(0, 0)] * (pixels.ndim - 2)
    return gaussian_window(np.pad(pixels.astype(np.float32), padding, "symmetric"), sigma, reach)


def gaussian_window(values: Pixels, sigma: float, reach: int) -> Pixels:
    """Gaussian-weighted means of every whole (2·reach + 1)² window."""
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    taps = (taps / taps.sum()).astype(values.dtype)
    for axis in (0, 1):
        windows = np.lib.stride_tricks.sliding_window_view(values, len(taps), axis)
        values = np.asarray(sum(tap * windows[..., index] for index, tap in enumerate(taps)))
    return values
