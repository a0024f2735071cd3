"""Self-ensemble: the mean of a network's answers for the eight flips and turns of its input."""

import itertools

import numpy as np

from acutance.imaging.pixels import Pixels, cast_samples
from acutance.runtime.tile import Engine


def ensembled(engine: Engine, scale: int, radius: int) -> Engine:
    def enlarge(padded: Pixels, out: Pixels) -> None:
        height, width = (scale * (side - 2 * radius) for side in padded.shape[:2])
        total = np.zeros((height, width, padded.shape[2]), np.float32)
        for axes, down, across in itertools.product(((0, 1), (1, 0)), (1, -1), (1, -1)):
            given, summed = (each[::down, ::across].transpose(*axes, 2) for each in (padded, total))
            answer = np.empty(summed.shape, np.float32)
            engine(np.ascontiguousarray(given), answer)
            summed += answer
        out[:] = cast_samples(total[: out.shape[0], : out.shape[1]] / 8, out.dtype)

    return enlarge
