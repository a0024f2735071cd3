"""Bicubic enlargement by a whole factor: the hot path beside the network.

Both passes are batches of small matrix products over overlapping views of interleaved
pixels. That is three times as fast as the same work as convolutions in the inference graph,
where three channels leave most of each vector idle, and small enough that BLAS adds no threads.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import as_strided

from acutance.imaging.pixels import Pixels
from acutance.imaging.resize import BICUBIC_RADIUS, bicubic_taps

BLOCK = 4
_SPAN = BLOCK + 2 * BICUBIC_RADIUS


@cache
def _block_matrix(scale: int, channels: int) -> Pixels:
    """From _SPAN interleaved pixels to the BLOCK·scale that they give, (inputs, outputs)."""
    matrix = np.zeros((_SPAN, BLOCK, scale))
    for pixel in range(BLOCK):
        matrix[pixel : pixel + 2 * BICUBIC_RADIUS + 1, pixel] = bicubic_taps(scale).T
    return np.kron(matrix.reshape(_SPAN, -1), np.eye(channels)).astype(np.float32)


def interpolate(padded: Pixels, scale: int) -> Pixels:
    """Enlarge float32 (height, width, channels), less a margin of BICUBIC_RADIUS.

    The sides without that margin are multiples of BLOCK.
    """
    rows, columns, channels = padded.shape
    height, width = rows - 2 * BICUBIC_RADIUS, columns - 2 * BICUBIC_RADIUS
    row_step, pixel_step, item = padded.strides
    if (pixel_step, item) != (channels * 4, 4):
        return interpolate(padded.copy(), scale)
    blocks = as_strided(
        padded, (width // BLOCK, rows, _SPAN * channels), (BLOCK * pixel_step, row_step, item)
    )
    wide = np.empty((rows, width // BLOCK, BLOCK * scale * channels), np.float32)
    np.matmul(blocks, _block_matrix(scale, channels), out=wide.swapaxes(0, 1))
    row_step = wide.strides[0]
    blocks = as_strided(
        wide, (height // BLOCK, _SPAN, wide[0].size), (BLOCK * row_step, row_step, item)
    )
    enlarged: Pixels = _block_matrix(scale, 1).T @ blocks
    return enlarged.reshape(height * scale, width * scale, channels)
